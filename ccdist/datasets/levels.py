"""Which black level, white level and encoding hold for an image."""

import math
from collections.abc import Mapping
from typing import Any

from ccdist.core.frame import Encoding, Preprocessing
from ccdist.datasets.catalogue import Entry
from ccdist.exceptions import InputError


def declared_levels(entry: Entry, facts: Mapping[str, Any]) -> tuple[float | None, float | None]:
    """The black and white level that the manifest or the layout gives this file, if any."""
    if entry.levels_dtype not in (None, facts["dtype"]):
        return None, None
    if entry.white_below_peak is None:
        return entry.black_level, entry.white_level
    # A frame that is all black has no highlights to clip.
    white = facts["peak"] - entry.white_below_peak
    return entry.black_level, white if white > (entry.black_level or 0) else None


def preprocessing_for(
    entry: Entry,
    facts: Mapping[str, Any],
    *,
    black_level: float | None = None,
    white_level: float | None = None,
    encoding: Encoding | None = None,
    exclude_zeros: bool | None = None,
) -> Preprocessing:
    """Each setting is the user's, else the manifest's or the layout's, else the file's own."""
    declared_black, declared_white = declared_levels(entry, facts)
    black = _first(black_level, declared_black, facts["black_level"], default=0.0)
    white = _first(white_level, declared_white, facts["white_level"], default=math.inf)
    if not 0 <= black < math.inf:
        raise InputError(
            f"{entry.file.path}: the black level is {black:g}. Set --black-level to 0 or more."
        )
    if not white > black:
        raise InputError(
            f"{entry.file.path}: the black level {black:g} is not below the white level {white:g}, "
            f"which leaves no pixels. Give --black-level and --white-level in the units of this "
            f"{facts['dtype']} file, whose brightest value is {facts['peak']:g}."
        )
    return Preprocessing(
        black_level=black,
        white_level=white if white < math.inf else None,
        encoding=encoding or entry.encoding or facts["encoding"],
        exclude_zeros=entry.exclude_zeros if exclude_zeros is None else exclude_zeros,
    )


def _first(*levels: float | None, default: float) -> float:
    return next((float(level) for level in levels if level is not None), default)
