"""Turning a model's own doubt into a bound in degrees that holds for 90% of new images.

The bound is `scale * doubt ** power`. The power comes from a regression on held-out errors, and
the scale is their split-conformal quantile (Lei et al., JASA 2018).
"""

import math

import numpy as np
from numpy.typing import ArrayLike

COVERAGE = 0.9
TINY = 1e-3  # doubts and errors below this count as equal, which keeps logarithms finite
PRIOR_POWER, PRIOR_WEIGHT = 0.7, 2.0  # what a handful of images cannot overrule


def calibrate(doubts: ArrayLike, errors: ArrayLike) -> np.ndarray:
    """The `(scale, power)` for `bound`, from doubts and errors on images that were held out.

    A doubt is any positive number that tends to grow with the error. With fewer than nine
    errors the bound covers them all, and with none it is NaN.

    >>> doubts = np.arange(1, 100) / 10
    >>> calibration = calibrate(doubts, 2 * doubts)
    >>> float(np.mean(2 * doubts <= bound(calibration, doubts) + 1e-9).round(2))
    0.91
    """
    pairs = np.log(np.maximum([np.ravel(doubts), np.ravel(errors)], TINY, dtype=np.float64))
    doubt, error = pairs[:, np.isfinite(pairs).all(axis=0)]
    if not len(doubt):
        return np.array([np.nan, PRIOR_POWER])
    centred = doubt - doubt.mean()
    slope = (centred @ error + PRIOR_WEIGHT * PRIOR_POWER) / (centred @ centred + PRIOR_WEIGHT)
    power = np.clip(slope, 0.25, 1.5)
    rank = min(math.ceil(COVERAGE * (len(doubt) + 1)), len(doubt))
    return np.array([np.exp(np.sort(error - power * doubt)[rank - 1]), power])


def bound(calibration: np.ndarray, doubts: ArrayLike) -> np.ndarray:
    """The uncertainty in degrees. No two lights are more than 90° apart."""
    scale, power = calibration
    return np.minimum(scale * np.maximum(doubts, TINY) ** power, 90.0)
