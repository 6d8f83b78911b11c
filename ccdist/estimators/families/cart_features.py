"""The 87 low-level image features that guide CART, after Bianco et al. (2010).

In order: a 27-bin colour histogram; 18 edge directions; 5 edge strengths; the mean and deviation
of 10 sub-bands of an undecimated three-level Haar transform; the mean and deviation of Y, Cb and
Cr; the number of distinct colours; the shares of the 8 patterns of nearly full channels; and 2
colour-cast indices. Colours are relative to the region's brightest value, and square-rooted.
"""

from collections.abc import Iterator

import numpy as np

from ccdist.core.columns import Columns, Ragged
from ccdist.core.frame import Frame
from ccdist.core.ragged import owners, reduce_rows
from ccdist.core.regions import Regions
from ccdist.estimators.families.region_pixels import gradients, reduced_pixels, values_at
from ccdist.estimators.parameters import Params
from ccdist.estimators.usability import signal_status

MAX_SIZE = 256
YCBCR = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)
EDGE_STRENGTHS = (0.002, 0.005, 0.015, 0.04)

_OFF_TIES = 0.99993  # keeps ratios of integer pixels off the bins' boundaries


def describe(frame: Frame, regions: Regions, params: Params) -> Columns:
    image, pixels, status = reduced_pixels(frame, regions, MAX_SIZE)
    region, colours = owners(pixels), values_at(image, pixels)
    peaks = reduce_rows(np.maximum, colours).max(axis=1).astype(np.float64)
    scale = _OFF_TIES / np.sqrt(np.where(peaks > 0, peaks, 1))[region]
    display = np.sqrt(colours.values) * scale[:, None]
    sizes = np.maximum(pixels.lengths, 1)[:, None]

    def histogram(bins: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
        totals = np.bincount(region * count + bins, weights, regions.count * count)
        return totals.reshape(-1, count) / sizes

    def moments(values: np.ndarray) -> np.ndarray:
        powers = [reduce_rows(np.add, Ragged(x, pixels.offsets)) for x in (values, values**2)]
        mean, square = (np.stack(powers, axis=1) / sizes).T
        return np.stack([mean, np.sqrt(np.maximum(square - mean**2, 0))], axis=1)

    def at(plane: np.ndarray) -> np.ndarray:
        return plane.ravel()[pixels.values] * scale

    luma = np.sqrt(np.maximum(image, 0)) @ YCBCR[0]
    across, down, strength = map(at, gradients(luma, 1))
    # The bins are centred on the axes and clear of the diagonals, where drawn edges lie.
    direction = np.rint(np.arctan2(down, across) * (18 / np.pi) * _OFF_TIES).astype(int) % 18
    y, cb, cr = (moments(channel) for channel in YCBCR @ display.T)
    distinct = np.unique(region * 16**3 + (display * 16).astype(int) @ (256, 16, 1)) // 16**3
    cast, spread = np.hypot(cb, cr).T
    features = [
        histogram((display * 3).astype(int) @ (9, 3, 1), 27),
        histogram(direction, 18, strength),
        histogram(np.searchsorted(EDGE_STRENGTHS, strength), 5),
        *(moments(np.abs(at(band))) for band in _haar_bands(luma)),
        *(y, cb, cr),
        np.bincount(distinct, minlength=regions.count),
        histogram((display > 0.95) @ (4, 2, 1), 8),
        *(cast - spread, (cast - spread) / (spread + 0.01)),
    ]
    return {
        "status": signal_status(status, peaks > 0),
        "features": np.column_stack(features).astype(np.float32),
    }


def _haar_bands(plane: np.ndarray) -> Iterator[np.ndarray]:
    for step in (1, 2, 4):
        padded = np.pad(plane, (0, step), mode="edge")
        above, below = padded[:-step], padded[step:]
        halves = (above + below) / 2, (above - below) / 2
        plane, *details = (
            (half[:, :-step] + sign * half[:, step:]) / 2 for half in halves for sign in (1, -1)
        )
        yield from details
    yield plane
