"""The lights that a dataset can be relit with."""

import re
from pathlib import Path

import numpy as np

from ccdist.datasets import spectra
from ccdist.datasets.tables import read_table
from ccdist.exceptions import InputError, suggest

STANDARD = ("A", "D50", "D65", "D75", "FL2", "FL11", "LED-B2", "LED-B4")
NEUTRAL = "D65"  # the standard illuminant that leaves an image as it is
NAME_COLUMNS = ("name", "illuminant", "light")
WEAKEST_GAIN = 1e-6


def read_lights(spec: str) -> dict[str, tuple[float, float, float]]:
    """Per-channel gains by the light's name, each scaled so that the largest is 1.

    `spec` is a CSV file with the columns `name`, `r`, `g` and `b`; or standard illuminants joined
    by `+` or commas, as a camera balanced for D65 sees them; or `standard`, for a set of those.

    >>> {name: np.round(gains, 2).tolist() for name, gains in read_lights("A+D65").items()}
    {'A': [1.0, 0.55, 0.29], 'D65': [1.0, 1.0, 1.0]}
    """
    path = Path(spec).expanduser()
    if spec.strip().lower() == "standard":
        lights = _standard(",".join(STANDARD))
    elif path.suffix.lower() in {".csv", ".tsv", ".txt"} or "/" in spec:
        lights = _from_file(path)
    else:
        lights = _standard(spec)
    return {name: tuple((rgb / rgb.max()).tolist()) for name, rgb in lights.items()}


def _standard(spec: str) -> dict[str, np.ndarray]:
    known = {name.upper(): name for name in spectra.illuminant_names()}
    lights = {}
    for word in map(str.strip, re.split("[+,]", spec)):
        # The CIE's fluorescent lamps go by both F2 and FL2.
        name = known.get(re.sub(r"^F(?=\d)", "FL", word.upper()))
        if name is None:
            raise InputError(
                f"relight={spec!r}: {word!r} is not a standard illuminant or a .csv file. "
                f"{suggest(word.upper(), known.values())}"
            )
        lights[name] = spectra.light_rgb(name) / spectra.light_rgb(NEUTRAL)
    return lights


def _from_file(path: Path) -> dict[str, np.ndarray]:
    try:
        table = read_table(path.read_bytes(), str(path), [*NAME_COLUMNS, *"rgb"])
    except OSError as error:
        raise InputError(f"relight={path}: {error.strerror}. Check the path.") from error
    column = table.find(*NAME_COLUMNS)
    if column is None or not len(table):
        raise InputError(f"{path} names no lights. Write one a row, under the header name,r,g,b.")
    lights: dict[str, np.ndarray] = {}
    for row, (name, rgb) in enumerate(
        zip(table.columns[column], table.numbers(*"rgb"), strict=True)
    ):
        if not name or name in lights:
            raise InputError(
                f"{table.where(row)}: the name {name!r} is blank or taken. Give each light its own."
            )
        if not (np.isfinite(rgb).all() and rgb.min() > WEAKEST_GAIN * abs(rgb.max())):
            raise InputError(
                f"{table.where(row)}: {name} is {tuple(rgb.tolist())}. Give three positive "
                f"numbers, none below {WEAKEST_GAIN:g} of the largest."
            )
        lights[name] = rgb
    return lights
