"""The pixels of each region, as the learned families describe them."""

import numba
import numpy as np

from ccdist.core.columns import Columns, Ragged, ranges
from ccdist.core.filters import derivative, dilate
from ccdist.core.frame import Frame, read_only
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.estimators.method import NothingToLearnError, Training

MIN_SAMPLE = 256
PLAIN_DIFFERENCE_SIGMA = 0.2  # its taps are (-1/2, 0, 1/2), with next to no smoothing

_BAND_ROWS = 16
_GOLDEN_RATIO = 0.6180339887498949


def region_pixels(frame: Frame, regions: Regions, margin: int = 0) -> tuple[Ragged, np.ndarray]:
    """The flat positions of each region's valid pixels, and a status that marks black regions.

    Pixels within `margin` of a clipped one are left out, unless a region has no others.
    """
    beside_clipping = margin and frame.clipped.any()
    kept = frame.valid & ~dilate(frame.clipped, margin) if beside_clipping else frame.valid
    pixels = _group(kept, regions)
    emptied = pixels.lengths == 0
    if beside_clipping and emptied.any():
        restored = emptied[0 if regions.labels is None else regions.labels]
        pixels = _group(kept | (frame.valid & restored), regions)
    return pixels, _status(frame, pixels)


def reduced_pixels(
    frame: Frame, regions: Regions, max_size: int, margin: int = 0
) -> tuple[np.ndarray, Ragged, np.ndarray]:
    """The linear image reduced to `max_size`, each region's flat positions in it, and its status.

    Positions are sampled at full size, so that no region is lost however small it is.
    """
    (pixels, status), small = region_pixels(frame, regions, margin), frame.reduced(max_size)
    if small.shape == frame.shape:
        return frame.linear, pixels, status
    (height, width), (small_height, small_width) = frame.shape, small.shape
    quota = pixels.lengths * small_height * small_width // (height * width)
    pixels = thin(pixels, np.maximum(quota, MIN_SAMPLE))
    y, x = np.divmod(pixels.values.astype(np.int64), width)
    y, x = (2 * y + 1) * small_height // (2 * height), (2 * x + 1) * small_width // (2 * width)
    return small.linear, Ragged((y * small_width + x).astype(np.int32), pixels.offsets), status


def thin(rows: Ragged, limit: int | np.ndarray) -> Ragged:
    """At most `limit` values of each row: one from each equal stretch, at no regular stride.

    >>> thin(Ragged.from_rows([np.arange(2), np.arange(30)]), 3).values.tolist()
    [0, 1, 0, 16, 22]
    """
    lengths = np.minimum(rows.lengths, limit)
    if (lengths == rows.lengths).all():
        return rows
    place = ranges(np.zeros_like(lengths), lengths)
    stretch = np.repeat(rows.lengths / np.maximum(lengths, 1), lengths)
    start, end = (place * stretch).astype(np.int64), ((place + 1) * stretch).astype(np.int64)
    jitter = place * _GOLDEN_RATIO
    picks = start + ((jitter - np.floor(jitter)) * (end - start)).astype(np.int64)
    return Ragged.from_lengths(rows.values[np.repeat(rows.offsets[:-1], lengths) + picks], lengths)


def values_at(image: np.ndarray, pixels: Ragged) -> Ragged:
    """Each region's colours (n, 3) in an image (y, x, 3)."""
    return Ragged(image.reshape(-1, 3).take(pixels.values, axis=0), pixels.offsets)


def owners(rows: Ragged) -> np.ndarray:
    """The row that each value belongs to."""
    return np.repeat(np.arange(len(rows)), rows.lengths)


def reduce_rows(operation: np.ufunc, rows: Ragged) -> np.ndarray:
    """Each row reduced along its first axis. An empty row gives zeros.

    >>> reduce_rows(np.add, Ragged.from_lengths(np.array([1, 2, 4]), [2, 0, 1, 0])).tolist()
    [3, 0, 4, 0]
    """
    filled = rows.lengths > 0
    reduced = np.zeros((len(rows), *rows.values.shape[1:]), rows.values.dtype)
    reduced[filled] = operation.reduceat(rows.values, rows.offsets[:-1][filled])
    return reduced


def gradients(image: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The derivatives across and down, and their magnitude. Sigma 0 means plain differences."""
    sigma = max(sigma, PLAIN_DIFFERENCE_SIGMA)
    across, down = derivative(image, sigma, x_order=1), derivative(image, sigma, y_order=1)
    magnitude = np.empty_like(across)
    for top in range(0, len(image), _BAND_ROWS):  # several times faster than np.hypot
        band = slice(top, top + _BAND_ROWS)
        np.sqrt(across[band] ** 2 + down[band] ** 2, out=magnitude[band])
    return across, down, magnitude


def signal_status(status: np.ndarray, has_signal: np.ndarray) -> np.ndarray:
    """A description's `status` column, given where the method found something to work with."""
    return np.where((status == Status.OK) & ~has_signal, Status.NO_SIGNAL, status).astype(np.uint8)


def usable(training: Training) -> tuple[Columns, np.ndarray]:
    """The descriptions and lights of the rows with a signal and a light that can be divided by."""
    good = (training.descriptions["status"] == Status.OK) & (training.truth > 0).all(axis=1)
    if not good.any():
        raise NothingToLearnError
    kept = training if good.all() else training.take(np.flatnonzero(good))
    return kept.descriptions, kept.truth


def _status(frame: Frame, pixels: Ragged) -> np.ndarray:
    """Black is judged before filtering, which would lend a region its neighbours' light."""
    status = np.where(pixels.lengths > 0, Status.OK, Status.NO_PIXELS).astype(np.uint8)
    colours, black = frame.pixels.reshape(-1, 3), frame.preprocessing.black_level
    filled = np.flatnonzero(pixels.lengths)
    # One pixel settles most regions.
    middles = pixels.values[pixels.offsets[filled] + pixels.lengths[filled] // 2]
    for region in filled[colours[middles].max(axis=1) <= black]:
        if colours.take(pixels[region], axis=0).max() <= black:
            status[region] = Status.NO_SIGNAL
    return status


def _group(kept: np.ndarray, regions: Regions) -> Ragged:
    labels = read_only(np.empty(0) if regions.labels is None else regions.labels.ravel(), np.int32)
    positions = np.empty(np.count_nonzero(kept) + 1, np.int32)
    offsets = np.zeros(regions.count + 2, np.int64)
    _counting_sort(read_only(kept.ravel(), bool), labels, positions, offsets)
    return Ragged(positions[:-1], offsets[:-1])


@numba.njit(cache=True, nogil=True)
def _counting_sort(
    kept: np.ndarray, labels: np.ndarray, positions: np.ndarray, offsets: np.ndarray
) -> None:
    """Without labels there is one region. Both outputs have a spare last element."""
    if not len(labels):
        end = 0
        for position in range(len(kept)):
            positions[np.uint32(end)] = position
            end += kept[position]
        offsets[1] = end
        return
    for position in range(len(kept)):
        offsets[np.uint32(labels[position] + 2)] += kept[position]
    for region in range(2, len(offsets)):
        offsets[region] += offsets[region - 1]
    for position in range(len(kept)):
        if kept[position]:
            cursor = np.uint32(labels[position] + 1)
            positions[np.uint32(offsets[cursor])] = position
            offsets[cursor] += 1
