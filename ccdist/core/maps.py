"""Illuminant maps: resizing, averaging, scoring and smoothing them.

A map is (y, x, 3) and of any scale. A light that is black, negative or not finite is unknown.
"""

import numpy as np
from numpy.typing import ArrayLike

from ccdist.core import map_kernels as kernels
from ccdist.core.angles import unit
from ccdist.core.frame import Frame, read_only
from ccdist.core.guide import cell_centres, fill_nearest, make_guide
from ccdist.core.regions import Regions

SMOOTHING_SIZE = 384  # pixels along the longer side of the copy on which a map is smoothed
EDGE_CONTRAST = 0.6  # a step in the guide this high counts as much as a region's width


def resize_map(lights: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    """A map, or one light (3,), as unit float32 (*shape, 3), and NaN where unknown.

    Interpolation is bilinear between the known pixels, with pixel centres aligned.

    >>> resize_map([[[2, 0, 0], [0, 0, 0]]], (1, 4))[0, :, 0].tolist()
    [1.0, 1.0, 1.0, nan]
    """
    source = np.array(lights, copy=None, ndmin=3)
    if source.shape[:2] == tuple(shape):
        return _normalised(source, unknown=np.nan)
    rows = _widened(source, shape[1]).swapaxes(1, 2).copy()
    resized = np.empty((*shape, 3), np.float32)
    kernels.blend_rows(
        rows.reshape(len(rows), -1),
        kernels.neighbours(len(rows), shape[0]),
        resized.reshape(shape[0], -1),
    )
    return resized


def region_means(lights: np.ndarray, regions: Regions, valid: np.ndarray) -> np.ndarray:
    """The unit mean (region, 3) of the unit lights on each region's valid pixels, or NaN.

    A map of another size counts as `resize_map` would give it.
    """
    sums = np.zeros((regions.count, 3))
    shape = valid.shape
    counted = _labels(regions, shape), _flags(valid)
    if lights.shape[:2] == shape:
        kernels.sum_lights(_pixels(lights, shape), *counted, sums)
    else:
        rows = _widened(lights, shape[1])
        kernels.sum_blended_rows(rows, kernels.neighbours(len(rows), shape[0]), *counted, sums)
    return unit(sums)


def region_map_errors(
    estimates: np.ndarray, regions: Regions, truth_map: np.ndarray, scored: np.ndarray
) -> np.ndarray:
    """Each estimator's mean per-pixel angle, in degrees, from `estimates` (region, estimator, 3).

    It covers the `scored` (y, x) pixels of known truth, in the regions that have an estimate.

    >>> truth, scored = np.array([[[1, 0, 0], [1, 1, 0]]]), np.ones((1, 2), bool)
    >>> region_map_errors(np.array([[[1, 0, 0]]]), Regions(), truth, scored).round(4).tolist()
    [22.5]
    """
    if len(estimates) != regions.count:
        raise ValueError(f"{len(estimates)} rows of estimates for {regions.count} regions")
    lights = unit(estimates)
    sums, counts = np.zeros(lights.shape[:2]), np.zeros(regions.count)
    kernels.sum_region_angles(
        read_only(lights.swapaxes(1, 2), np.float32),
        _labels(regions, scored.shape),
        _pixels(truth_map, scored.shape),
        _flags(scored),
        sums,
        counts,
    )
    answered = (lights >= 0).all(axis=-1)
    with np.errstate(invalid="ignore"):
        return np.degrees(np.where(answered, sums, 0).sum(axis=0) / (counts @ answered))


def painted_map_error(lights: np.ndarray, truth_map: np.ndarray, scored: np.ndarray) -> float:
    """The mean angle, in degrees, over the `scored` (y, x) pixels where both maps are known."""
    maps = _pixels(lights, scored.shape), _pixels(truth_map, scored.shape)
    return float(np.degrees(kernels.mean_angle(*maps, _flags(scored))))


def smooth_map(frame: Frame, regions: Regions, estimates: np.ndarray) -> np.ndarray:
    """A unit map at the frame's size from `estimates` (region, 3), without the regions' seams.

    Lights spread over about a region's width, but less across the image's edges. Failed regions
    take their neighbours' lights; if all failed, the map is NaN.
    """
    lights = unit(estimates).astype(np.float32)
    answered = lights.min(axis=-1) >= 0
    if regions.labels is None or answered.sum() <= 1:
        return resize_map(lights[answered.argmax()], frame.shape)
    guide = make_guide(frame, SMOOTHING_SIZE).colours
    height, width = guide.shape[:2]
    labels = regions.labels[cell_centres((height, width), frame.shape)]
    if not answered[labels].any():  # the answers lie between the cells' centres
        return resize_map(lights[answered].mean(axis=0), frame.shape)
    patchwork = fill_nearest(lights[labels], answered[labels])
    reach = 0.5 * np.sqrt(height * width / regions.count)
    return resize_map(_smooth_along_edges(patchwork, guide, reach), frame.shape)


def _smooth_along_edges(values: np.ndarray, guide: np.ndarray, reach: float) -> np.ndarray:
    """The recursive domain transform filter of Gastal and Oliveira, SIGGRAPH 2011."""
    from scipy.ndimage import gaussian_filter

    # Noise and fine texture must not hold the light back as real edges do.
    guide = gaussian_filter(guide, (1, 1, 0))
    distances = [
        1 + reach / EDGE_CONTRAST * np.abs(np.diff(side, axis=0)).sum(axis=-1, keepdims=True)
        for side in (guide.swapaxes(0, 1), guide)
    ]
    for sigma in reach * np.array([4, 2, 1]) / np.sqrt(21):
        for distance in distances:
            values = values.swapaxes(0, 1).copy()
            carried = np.exp(np.float32(-np.sqrt(2) / sigma) * distance, dtype=np.float32)
            carried = carried.repeat(3, axis=-1)
            for lines, shares in ((values, carried), (values[::-1], carried[::-1])):
                for previous, line, share in zip(lines, lines[1:], shares, strict=False):
                    line += share * (previous - line)
    return values


def _normalised(lights: np.ndarray, unknown: float) -> np.ndarray:
    units = np.empty(lights.shape, np.float32)
    kernels.normalise(read_only(lights, np.float32).ravel(), np.float32(unknown), units.ravel())
    return units


def _widened(lights: np.ndarray, width: int) -> np.ndarray:
    """A map's rows (y, 3, `width`), still to be blended with each other and normalised."""
    # Unknown lights are black here, so they drop out when the blend is normalised.
    planes = _normalised(lights, unknown=0).swapaxes(1, 2)
    before, after, share = kernels.neighbours(lights.shape[1], width)
    return planes.take(before, axis=2) * (1 - share) + planes.take(after, axis=2) * share


def _pixels(lights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    fits = np.shape(lights) == (*shape, 3)
    lights = lights if fits else resize_map(lights, (shape[0], shape[1]))
    return read_only(lights, np.float32).reshape(-1, 3)


def _labels(regions: Regions, shape: tuple[int, ...]) -> np.ndarray:
    if regions.labels is None:
        return read_only(np.empty(0), np.int32)
    # The kernels do not check their indices, so a wrong size must fail here.
    return read_only(regions.labels, np.int32).reshape(shape[0] * shape[1])


def _flags(mask: np.ndarray) -> np.ndarray:
    return read_only(mask, bool).reshape(-1)
