"""Cutting an image into superpixels.

Segmenters work on a small guide image, and their borders are then redrawn at full size along the
image's own edges. Raise `VERSION` whenever labels change: that invalidates stored results.
"""

import math
from collections.abc import Callable

import numpy as np

from ccdist.core.frame import Frame, read_only
from ccdist.core.guide import cell_centres, make_guide
from ccdist.core.regions import Regions
from ccdist.exceptions import InputError, suggest

VERSION = 1


def segment(frame: Frame, count: int, segmenter: str = "slic") -> Regions:
    """About `count` regions that cover the frame, none of them empty."""
    if segmenter not in SEGMENTERS:
        raise InputError(f"Unknown segmenter {segmenter!r}. {suggest(segmenter, SEGMENTERS)}")
    if count < 1:
        raise InputError(f"superpixels={count} is too few. Ask for 1 or more.")
    divisible = 1 < count < math.prod(frame.shape)
    labels = SEGMENTERS[segmenter if divisible else "grid"](frame, count)
    return Regions(labels, int(labels.max()) + 1)


def grid_shape(shape: tuple[int, ...], count: int) -> tuple[int, int]:
    """The rows and columns of about `count` cells that are nearly square.

    >>> grid_shape((300, 400), 12), grid_shape((1, 400), 12)
    ((3, 4), (1, 12))
    """
    short, long = sorted(shape[:2])
    across = min(max(round(math.sqrt(count * short / long)), 1), short)
    along = min(max(round(count / across), 1), long)
    return (across, along) if shape[0] <= shape[1] else (along, across)


def _grid(frame: Frame, count: int) -> np.ndarray:
    (height, width), (rows, columns) = frame.shape, grid_shape(frame.shape, count)
    row = (np.arange(height) * rows // height).astype(np.int32)
    column = (np.arange(width) * columns // width).astype(np.int32)
    return row[:, None] * columns + column


def _slic(frame: Frame, count: int) -> np.ndarray:
    """Achanta et al., TPAMI 2012."""
    from skimage.segmentation import slic

    def cut(colours: np.ndarray) -> np.ndarray:
        return slic(colours, count, compactness=20, min_size_factor=0.25, start_label=0)

    return _on_guide(frame, cut, max(24_000, 64 * count))


def _veksler(frame: Frame, count: int) -> np.ndarray:
    """Veksler, Boykov and Mehrani, ECCV 2010."""
    from ccdist.core.veksler import graph_cut_superpixels

    def cut(colours: np.ndarray) -> np.ndarray:
        return graph_cut_superpixels(colours, grid_shape(colours.shape, count))

    return _on_guide(frame, cut, max(12_000, 25 * count))


def _on_guide(frame: Frame, cut: Callable[[np.ndarray], np.ndarray], area: int) -> np.ndarray:
    """Labels at the frame's size, from those that `cut` gives a guide of about `area` pixels."""
    guide = make_guide(frame, math.ceil(math.sqrt(area * max(frame.shape) / min(frame.shape))))
    coarse = _renumber(cut(guide.colours))
    if coarse.shape == frame.shape:
        return coarse
    from ccdist.core.map_kernels import enlarge_labels, neighbours

    labels = np.empty(frame.shape, np.int32)
    rows, columns = map(neighbours, coarse.shape, frame.shape)
    pixels = read_only(frame.linear, np.float32), read_only(frame.valid, bool)
    enlarge_labels(coarse, guide.colours, guide.gains, *pixels, rows, columns, labels)
    # Each cell keeps the pixel at its centre, so that no region can vanish.
    centres = cell_centres(coarse.shape, frame.shape)
    found = labels[centres]
    labels[centres] = np.where(np.isin(coarse, found), found, coarse)
    return labels


def _renumber(labels: np.ndarray) -> np.ndarray:
    return (np.cumsum(np.bincount(labels.ravel()) > 0) - 1).astype(np.int32)[labels]


# Each gives C-contiguous int32 labels that count from 0 without gaps.
SEGMENTERS: dict[str, Callable[[Frame, int], np.ndarray]] = {
    "slic": _slic,
    "veksler": _veksler,
    "grid": _grid,
}
