"""Angular errors between illuminants, in degrees. Inputs are linear RGB of shape (..., 3)."""

import numpy as np
from numpy.typing import ArrayLike


def unit(rgb: ArrayLike) -> np.ndarray:
    """Colours scaled to length 1, in float64. Black becomes NaN."""
    colours = np.asarray(rgb, np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        # Dividing by the peak first keeps the squares in range.
        colours = colours / np.abs(colours).max(axis=-1, keepdims=True)
        return colours / np.sqrt(np.vecdot(colours, colours))[..., None]


def recovery_error(estimate: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """The angle between the estimated and the true light.

    >>> float(recovery_error([1, 0, 0], [0, 2, 0]))
    90.0
    """
    a, b = (np.moveaxis(np.asarray(rgb, np.float64), -1, 0) for rgb in (estimate, truth))
    # arccos loses precision near zero, where good estimates lie.
    sine = np.sqrt(sum((a[i - 1] * b[i] - a[i] * b[i - 1]) ** 2 for i in range(3)))
    cosine = a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    return np.where((sine == 0) & (cosine == 0), np.nan, np.degrees(np.arctan2(sine, cosine)))


def reproduction_error(estimate: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """The angle between true white and a white surface corrected by the estimate.

    Finlayson and Zakizadeh, BMVC 2014. An estimate with a zero channel gets the limiting angle.

    >>> round(float(reproduction_error([1, 1, 1], [0.5, 1, 0.8])), 3)
    15.004
    """
    return recovery_error(np.asarray(truth) / np.maximum(unit(estimate), 1e-30), (1, 1, 1))
