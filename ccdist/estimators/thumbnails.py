"""A small picture of each region, and statistics of its pixels' neighbourhoods."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ccdist.core.columns import Ragged
from ccdist.core.frame import Frame, read_only
from ccdist.core.regions import Regions
from ccdist.core.status import Status

SMALLEST_SIDE = 12


@dataclass(frozen=True)
class Thumbnails:
    """Pictures of several sizes, each a row of `pixels` (height * width, 3) in reading order.

    A picture's brightest value is 1. Pixels that are masked, clipped, outside the region or
    without light in some channel are zero.
    """

    pixels: Ragged
    widths: np.ndarray

    @property
    def usable(self) -> np.ndarray:
        return self.pixels.values[:, 0] > 0

    def differences(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean signed and absolute difference of `values` (pixel, k) from usable neighbours.

        A pixel has eight neighbours, the picture's border being replicated.
        """
        values = np.array(values, np.float32, order="C")
        signed, absolute = np.zeros_like(values), np.zeros_like(values)
        offsets, widths = self.pixels.offsets.astype(np.int64), self.widths.astype(np.int64)
        _differences(values, self.usable, offsets, widths, signed, absolute)
        return signed, absolute


def make_thumbnails(frame: Frame, regions: Regions, side: int) -> tuple[Thumbnails, np.ndarray]:
    """Each region's bounding box, averaged down to at most `side` pixels a side, and its status.

    With many regions the pictures are smaller, so that together they cost about four whole ones.
    """
    if regions.labels is None or regions.count == 1:
        small = frame.reduced(side)
        pixels = np.where(small.valid[..., None], small.linear, np.float32(0)).reshape(-1, 3)
        heights, widths = np.array(small.shape)[:, None]
        seen = small.valid.any().reshape(1)
    else:
        side = int(np.clip(2 * side / np.sqrt(regions.count), SMALLEST_SIDE, side))
        pixels, heights, widths, seen = _average_boxes(frame, regions.labels, regions.count, side)
    pictures = Ragged.from_lengths(pixels, heights * widths)
    red, green, blue = pixels.T
    pixels[~((red > 0) & (green > 0) & (blue > 0))] = 0
    peaks = np.maximum.reduceat(pixels.ravel(), 3 * pictures.offsets[:-1])
    pixels /= np.repeat(np.where(peaks > 0, peaks, 1), pictures.lengths)[:, None]
    status = np.select([~seen, peaks == 0], [Status.NO_PIXELS, Status.NO_SIGNAL], Status.OK)
    return Thumbnails(pictures, widths), status.astype(np.uint8)


def _average_boxes(
    frame: Frame, labels: np.ndarray, count: int, side: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """All pictures' pixels, their heights and widths, and whether each saw a valid pixel."""
    from scipy.ndimage import find_objects

    boxes = [box or (slice(0, 1),) * 2 for box in find_objects(labels + 1, count)]
    corners = np.array([[span.start for span in box] for box in boxes])
    sizes = np.array([[span.stop for span in box] for box in boxes]) - corners
    blocks = -(-sizes.max(axis=1) // side)
    heights, widths = (-(-sizes // blocks[:, None])).T
    starts = np.cumsum(heights * widths) - heights * widths
    sums = np.zeros(((heights * widths).sum(), 4))
    layout = np.column_stack([starts, widths, blocks, corners]).astype(np.int64)
    inside = np.where(frame.valid, labels, -1).astype(np.int32)
    _sum_blocks(read_only(frame.linear, np.float32), inside, layout, sums)
    pixels = (sums[:, :3] / np.maximum(sums[:, 3:], 1)).astype(np.float32)
    return pixels, heights, widths, np.add.reduceat(sums[:, 3], starts) > 0


@njit(cache=True, nogil=True, error_model="numpy")
def _sum_blocks(
    linear: np.ndarray, labels: np.ndarray, layout: np.ndarray, sums: np.ndarray
) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            region = labels[y, x]
            if region >= 0:
                block = layout[region, 2]
                row, column = (y - layout[region, 3]) // block, (x - layout[region, 4]) // block
                cell = layout[region, 0] + row * layout[region, 1] + column
                for channel in range(3):
                    sums[cell, channel] += linear[y, x, channel]
                sums[cell, 3] += 1


@njit(cache=True, nogil=True, error_model="numpy")
def _differences(
    values: np.ndarray,
    usable: np.ndarray,
    offsets: np.ndarray,
    widths: np.ndarray,
    signed: np.ndarray,
    absolute: np.ndarray,
) -> None:
    for picture in range(len(widths)):
        start, width = offsets[picture], widths[picture]
        end = offsets[picture + 1]
        for pixel in range(start, end):
            if not usable[pixel]:
                continue
            x = (pixel - start) % width
            up = -width if pixel - width >= start else 0
            down = width if pixel + width < end else 0
            left, right = -1 if x else 0, 1 if x + 1 < width else 0
            steps = (up + left, up, up + right, left, right, down + left, down, down + right)
            for k in range(values.shape[1]):
                count = total = size = np.float32(0)
                for step in steps:
                    weight = np.float32(usable[pixel + step])
                    difference = weight * (values[pixel, k] - values[pixel + step, k])
                    count += weight
                    total += difference
                    size += abs(difference)
                if count:
                    signed[pixel, k], absolute[pixel, k] = total / count, size / count
