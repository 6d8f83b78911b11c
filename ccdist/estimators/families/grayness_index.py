"""The Grayness Index: Qian, Kämäräinen, Nikkanen and Matas, CVPR 2019.

On a grey surface, shading changes every channel by one factor, so log chromaticity has no
gradient there. The light is the mean of the textured pixels where that gradient is least.
"""

from collections.abc import Sequence

import numpy as np

from ccdist.core.filters import derivative
from ccdist.core.frame import Frame
from ccdist.core.regions import Regions
from ccdist.core.runs import region_positions, region_runs
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.method import Untrained
from ccdist.estimators.parameters import Parameter, Params, number

# The authors' thresholds, as shares of full scale.
TOO_BRIGHT, TOO_DARK, TOO_FLAT = 0.95, 0.0315, 1e-4
GLARE = 1e12  # what lies under an unfilled mask counts as this at most, so that squares stay finite
SIGMA, GRADIENT_REACH, BOX_REACH = 0.5, 2, 3
# Their 5x5 kernel is the Gaussian derivative at SIGMA, times this.
_BELL = np.exp(-2 * np.arange(-2, 3) ** 2)
KERNEL_GAIN = float(4 / np.pi * _BELL.sum() * (_BELL @ np.arange(-2, 3) ** 2))
STRIP_PIXELS = 100_000  # a strip's intermediate images stay in cache


def estimate(frame: Frame, regions: Regions, sweep: Sequence[Params]) -> Estimates:
    index, usable = _grayness(frame)
    colours = frame.linear.reshape(-1, 3)
    areas = [runs[:, 1].sum() for runs in region_runs(np.ones(frame.shape, bool), regions)]
    lights = np.zeros((regions.count, len(sweep), 3))
    for region, positions in enumerate(region_positions(usable, regions)):
        values = index.take(positions)
        for member, params in enumerate(sweep if len(values) else ()):
            rank = min(max(1, int(areas[region] * params["percent"] / 100)), len(values)) - 1
            greyest = positions[values <= np.partition(values, rank)[rank]]
            lights[region, member] = colours.take(greyest, axis=0).sum(axis=0, dtype=np.float64)
    empty = region_runs(frame.valid, regions).lengths == 0
    return Estimates.of(lights, np.where(empty, Status.NO_PIXELS, Status.OK)[:, None])


def _grayness(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's index, lowest where greyest, and whether the pixel may be chosen."""
    height, width = frame.shape
    step = max(32, STRIP_PIXELS // width)
    strips = [(top, min(top + step, height)) for top in range(0, height, step)]
    raw, usable = np.empty(frame.shape, np.float32), frame.valid.copy()
    scale = frame.full_scale or 1
    for top, bottom in strips:
        first, last = max(top - GRADIENT_REACH, 0), min(bottom + GRADIENT_REACH, height)
        planes = _wrapped(frame.linear.transpose(2, 0, 1), first, last)
        np.minimum(planes, np.float32(min(GLARE * scale, 1e38)), out=planes)
        planes /= np.float32(scale)
        strip, good = _measure(planes)
        raw[top:bottom] = strip[top - first : bottom - first]
        usable[top:bottom] &= good[top - first : bottom - first]
    np.copyto(raw, raw.max(), where=~usable)
    index = np.empty_like(raw)
    for top, bottom in strips:
        index[top:bottom] = _box_sum(_wrapped(raw, top, bottom))
    return index, usable


def _measure(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log-chromaticity gradient of padded (3, y, x) planes, and where it can be trusted."""
    pixels = planes[:, BOX_REACH:-BOX_REACH, BOX_REACH:-BOX_REACH]
    good = (pixels.max(axis=0) < TOO_BRIGHT) & (pixels.sum(axis=0) > TOO_DARK)
    area = (2 * BOX_REACH + 1) ** 2
    boxes = [_box_sum(plane) for plane in planes]
    textured = np.zeros_like(good)
    for box in boxes:
        black = box == 0
        good &= ~black
        box[black] = area * 2.0**-52
        textured |= _squared_gradient(box) > (area * TOO_FLAT / KERNEL_GAIN) ** 2
    red, green, blue = boxes
    total = red + green + blue
    squares = _squared_gradient(np.log(red / total)) + _squared_gradient(np.log(blue / total))
    return np.sqrt(squares), good & textured


def _squared_gradient(plane: np.ndarray) -> np.ndarray:
    return derivative(plane, SIGMA, 0, 1) ** 2 + derivative(plane, SIGMA, 1, 0) ** 2


def _wrapped(image: np.ndarray, top: int, bottom: int) -> np.ndarray:
    """Rows of (..., y, x), with a margin for the box that wraps around as the authors' does."""
    height, width = image.shape[-2:]
    rows = np.arange(top - BOX_REACH, bottom + BOX_REACH) % height
    padded = np.empty((*image.shape[:-2], len(rows), width + 2 * BOX_REACH), np.float32)
    inside = padded[..., BOX_REACH:-BOX_REACH]
    wraps = top < BOX_REACH or bottom + BOX_REACH > height
    inside[...] = image[..., rows if wraps else slice(rows[0], rows[-1] + 1), :]
    margin = np.r_[-BOX_REACH:0, width : width + BOX_REACH]
    padded[..., margin + BOX_REACH] = inside[..., margin % width]
    return padded


def _box_sum(padded: np.ndarray) -> np.ndarray:
    """Sums over 7x7, as 4 + 2 + 1 along each axis. Running sums would lose the flat areas."""
    for _ in range(2):
        pairs = padded[:-1] + padded[1:]
        sevens = pairs[:-5] + pairs[2:-3]
        sevens += pairs[4:-1]
        sevens += padded[6:]
        padded = sevens.T
    return padded


GRAYNESS_INDEX = Untrained(
    family="grayness_index",
    version=2,
    summary="Mean of the pixels most likely to be grey (Qian et al.)",
    parameters=(Parameter("percent", 0.1, number(0, 100, above=True)),),
    estimate=estimate,
)
