"""Gaussian derivatives and mask dilation, as van de Weijer, Gevers and Gijsenij (2007) use them."""

from functools import lru_cache

import numba
import numpy as np

from ccdist.core.frame import Frame, read_only

MIN_DERIVATIVE_SIGMA = 1 / 6  # below this a filter has one tap
MAX_SIGMA = 50


@lru_cache(maxsize=256)
def gaussian_taps(sigma: float, order: int) -> np.ndarray:
    """Read-only float64 correlation taps for offsets -r..r, where r = floor(3 sigma + 0.5).

    They are scaled to give a polynomial's exact derivative, which SciPy's are not.

    >>> gaussian_taps(1, 1)[3:].round(5).tolist()
    [0.0, 0.24303, 0.10845, 0.01335]
    """
    radius = int(3 * sigma + 0.5)
    x = np.arange(-radius, radius + 1.0)
    bell = np.exp(-(x**2) / (2 * sigma**2)) if radius else np.ones(1)
    if order == 0:
        taps = bell / bell.sum()
    elif order == 1:
        taps = x * bell / (x**2 * bell).sum()
    else:
        taps = (x**2 - sigma**2) * bell
        taps -= taps.mean()
        taps /= (x**2 * taps).sum() / 2
    return read_only(taps, np.float64)


def derivative(image: np.ndarray, sigma: float, y_order: int = 0, x_order: int = 0) -> np.ndarray:
    """A Gaussian derivative of a (y, x) or (y, x, channel) image, as float32 of the same shape.

    Edge pixels are replicated. Any derivative of a flat area is exactly zero.

    >>> ramp = np.tile(np.arange(9.0), (9, 1))
    >>> round(float(derivative(ramp, 1, x_order=1)[4, 4]), 5)
    1.0
    """
    rows = read_only(image, np.float32).reshape(len(image), -1)
    down, across = (
        np.split(gaussian_taps(sigma, order), [int(3 * sigma + 0.5)])[1].astype(np.float32)
        for order in (y_order, x_order)
    )
    filtered = np.empty(rows.shape, np.float32)
    _correlate(rows, rows.shape[1] // image.shape[1], down, y_order, across, x_order, filtered)
    return filtered.reshape(image.shape)


def dilate(mask: np.ndarray, times: int = 1) -> np.ndarray:
    """A new bool mask (y, x), grown `times` times by a 3x3 square.

    >>> dilate(np.array([[0, 0, 1, 0, 0, 0]], bool)).astype(int).tolist()
    [[0, 1, 1, 1, 0, 0]]
    """
    grown = mask.copy()
    for lines in (grown, grown.T):
        reach = 0
        while reach < times:
            step = min(reach + 1, times - reach)
            lines[step:] |= lines[:-step]
            lines[:-step] |= lines[step:]
            reach += step
    return grown


def minkowski_valid(frame: Frame, sigma: float) -> np.ndarray:
    """bool (y, x): not excluded, not beside a clipped pixel, and floor(sigma + 1) from the edge."""
    valid = frame.unpack(counted_bits(frame))
    border = border_width(sigma)
    valid[:border] = valid[-border:] = valid[:, :border] = valid[:, -border:] = False
    return valid


def border_width(sigma: float) -> int:
    """How many pixels along each edge of the image never count."""
    return int(sigma + 1)


def counted_bits(frame: Frame) -> np.ndarray:
    """The pixels that count at sigma 0, packed as `Frame.bits` are."""
    excluded, clipped = frame.bits
    counted = np.zeros_like(excluded)
    _clear_of_clipping(excluded, clipped, np.zeros(counted.shape[1] + 2, np.uint16), counted)
    counted[:, 0] &= 0xFFFE
    counted[:, -1] &= (1 << (frame.shape[1] - 1) % 16) - 1
    return counted


@numba.njit(cache=True, nogil=True)
def _clear_of_clipping(
    excluded: np.ndarray, clipped: np.ndarray, near: np.ndarray, counted: np.ndarray
) -> None:
    """Set the inner rows of `counted`. `near` is a row of scratch with a zero word at each end."""
    for y in range(1, len(counted) - 1):
        for word in range(counted.shape[1]):
            near[word + 1] = clipped[y - 1, word] | clipped[y, word] | clipped[y + 1, word]
        for word in range(counted.shape[1]):
            own = near[word + 1]
            beside = own << 1 | own >> 1 | near[word] >> 15 | near[word + 2] << 15
            counted[y, word] = ~(excluded[y, word] | own | beside)


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _add_tap(
    total: np.ndarray, before: np.ndarray, centre: np.ndarray, after: np.ndarray,
    tap: float, order: int,
) -> None:  # fmt: skip
    if order == 0:
        for i in range(len(total)):
            total[i] += tap * (after[i] + before[i])
    elif order == 1:
        for i in range(len(total)):
            total[i] += tap * (after[i] - before[i])
    else:
        for i in range(len(total)):
            total[i] += tap * ((after[i] - centre[i]) + (before[i] - centre[i]))


@numba.njit(cache=True, nogil=True)
def _correlate(
    rows: np.ndarray, channels: int, down: np.ndarray, y_order: int,
    across: np.ndarray, x_order: int, filtered: np.ndarray,
) -> None:  # fmt: skip
    height, length = rows.shape
    pad = (len(across) - 1) * channels
    padded = np.empty(length + 2 * pad, np.float32)
    middle = padded[pad : pad + length]
    for y in range(height):
        row, out = rows[y], filtered[y]
        first = np.float32(down[0] if y_order == 0 else 0)
        for i in range(length):
            middle[i] = first * row[i]
        for k in range(1, len(down)):
            _add_tap(
                middle, rows[max(y - k, 0)], row, rows[min(y + k, height - 1)], down[k], y_order
            )
        for i in range(pad):
            padded[i] = middle[i % channels]
            padded[pad + length + i] = middle[length - channels + i % channels]
        first = np.float32(across[0] if x_order == 0 else 0)
        for i in range(length):
            out[i] = first * middle[i]
        for k in range(1, len(across)):
            before, after = padded[pad - k * channels :], padded[pad + k * channels :]
            _add_tap(out, before, middle, after, across[k], x_order)
