"""The pixels of each region, as the learned families describe them."""

import numpy as np

from ccdist.core.columns import Ragged
from ccdist.core.filters import derivative, dilate
from ccdist.core.frame import Frame
from ccdist.core.ragged import thin
from ccdist.core.regions import Regions
from ccdist.core.runs import region_positions
from ccdist.core.status import Status

MIN_SAMPLE = 256
PLAIN_DIFFERENCE_SIGMA = 0.2  # its taps are (-1/2, 0, 1/2), with next to no smoothing

_BAND_ROWS = 16


def region_pixels(frame: Frame, regions: Regions, margin: int = 0) -> tuple[Ragged, np.ndarray]:
    """The flat positions of each region's valid pixels, and a status that marks black regions.

    Pixels within `margin` of a clipped one are left out, unless a region has no others.
    """
    beside_clipping = margin and frame.clipped.any()
    kept = frame.valid & ~dilate(frame.clipped, margin) if beside_clipping else frame.valid
    pixels = region_positions(kept, regions)
    emptied = pixels.lengths == 0
    if beside_clipping and emptied.any():
        restored = emptied[0 if regions.labels is None else regions.labels]
        pixels = region_positions(kept | (frame.valid & restored), regions)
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


def values_at(image: np.ndarray, pixels: Ragged) -> Ragged:
    """Each region's colours (n, 3) in an image (y, x, 3)."""
    return Ragged(image.reshape(-1, 3).take(pixels.values, axis=0), pixels.offsets)


def gradients(image: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The derivatives across and down, and their magnitude. Sigma 0 means plain differences."""
    sigma = max(sigma, PLAIN_DIFFERENCE_SIGMA)
    across, down = derivative(image, sigma, x_order=1), derivative(image, sigma, y_order=1)
    magnitude = np.empty_like(across)
    for top in range(0, len(image), _BAND_ROWS):  # several times faster than np.hypot
        band = slice(top, top + _BAND_ROWS)
        np.sqrt(across[band] ** 2 + down[band] ** 2, out=magnitude[band])
    return across, down, magnitude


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
