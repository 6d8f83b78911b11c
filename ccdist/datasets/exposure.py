"""A few numbers from a sample of an image's pixels, which betray wrong black and white levels."""

import math
from typing import Any

import numpy as np

_SAMPLE_PIXELS = 8192
_TEXTURE_VALUES = 24
_PILE_PIXELS = 8
PILE_WIDTH = 0.001  # of the peak: sensors clip with a little noise


def measure_exposure(pixels: np.ndarray, exclude: np.ndarray | None) -> dict[str, Any]:
    """JSON values, in the file's units.

    `peak` is the largest finite value. Images deeper than 8 bits add `shadow`, `middle` and
    `bright` (each channel's percentiles 0.2, 50 and 95), the `least` value, the smallest `step`
    between two, `textured`, and `piled`: the share of pixels that look clipped at `ceiling`.
    """
    peak = pixels.max()
    if not np.isfinite(peak):
        peak = pixels.max(where=np.isfinite(pixels), initial=0)
    facts: dict[str, Any] = {"peak": float(peak)}
    if not 255 < peak < 2**32:
        return facts

    step = math.ceil(math.sqrt(pixels.size / 3 / _SAMPLE_PIXELS))
    sample = np.moveaxis(pixels[::step, ::step], -1, 0).astype(np.float32, order="C").reshape(3, -1)
    brightest = sample.max(axis=0)
    used = (brightest > 0) & (sample.min(axis=0) > -np.inf) & (brightest < np.inf)  # 0 is a mask
    if exclude is not None:
        used &= ~exclude[::step, ::step].ravel()
    if not used.all():
        sample, brightest = sample.compress(used, axis=1), brightest[used]
    count = len(brightest)
    if not count:
        return facts

    ordered = np.sort(sample)
    shadow, middle, bright = ordered[:, [count // 500, count // 2, count * 19 // 20]].T.tolist()
    gaps = np.diff(ordered[1])
    return facts | {
        "least": float(ordered[:, 0].min()),
        "shadow": shadow,
        "middle": middle,
        "bright": bright,
        "textured": bool(np.count_nonzero(gaps) >= _TEXTURE_VALUES),
        "step": float(gaps.min(where=gaps > 0, initial=peak)),
        "ceiling": (ceiling := float(ordered[:, -1].max())),
        "piled": _piled_share(sample, brightest, ceiling),
    }


def _piled_share(sample: np.ndarray, brightest: np.ndarray, ceiling: float) -> float:
    width = max(ceiling * PILE_WIDTH, 2)
    in_pile = brightest > ceiling - width
    piled = int(np.count_nonzero(in_pile))
    if piled < _PILE_PIXELS:
        return 0.0
    below = np.bincount(((ceiling - brightest[brightest > 0.8 * ceiling]) / width).astype(int))[2:]
    if piled < 3 * below.max(initial=0):
        return 0.0
    # A sensor clips all channels at one level. A bright, even surface stops each at its own.
    for channel in sample[:, in_pile]:
        top = channel.max()
        exactly, nearly = (np.count_nonzero(channel >= top - slack) for slack in (0, width))
        if top < ceiling - width and (exactly > max(3, 0.15 * piled) or nearly > 0.6 * piled):
            return 0.0
    return round(piled / len(brightest), 5)
