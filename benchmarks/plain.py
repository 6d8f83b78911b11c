"""The untrained estimators' default forms, as a careful user of OpenCV and NumPy writes them.

Each takes a 16-bit image and gives ccdist's light, at any length.
"""

import math
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from benchmarks.baselines import opencv_sweep
from ccdist.core.angles import recovery_error
from ccdist.core.filters import gaussian_taps
from ccdist.estimators.families import grayness_index as thresholds

WHITE = 65535


def pca(image: np.ndarray) -> np.ndarray:
    pixels = np.compress(_unclipped(image).ravel(), image.reshape(-1, 3), 0).astype(np.float32)
    count = int(0.035 * len(pixels))
    brightness = pixels @ (np.ones(len(pixels), np.float32) @ pixels)
    order = np.argpartition(brightness, [count, len(pixels) - count])
    ends = pixels[np.r_[order[:count], order[-count:]]].astype(np.float64)
    return np.abs(np.linalg.eigh(ends.T @ ends).eigenvectors[:, -1])


def weighted_grey_edge(image: np.ndarray) -> np.ndarray:
    usable = cv2.erode(_unclipped(image), np.ones((3, 3), np.uint8))[2:-2, 2:-2].ravel()
    gradients = [
        [np.compress(usable, each[2:-2, 2:-2]) for each in _gradient(plane, 1)]
        for plane in cv2.split(image.astype(np.float32))
    ]
    light = np.ones(3, np.float32)
    for _ in range(10):
        x, y = ([pair[axis] / light[c] for c, pair in enumerate(gradients)] for axis in (0, 1))
        squares = [a * a + b * b for a, b in zip(x, y, strict=True)]
        weight = np.sqrt((sum(x) ** 2 + sum(y) ** 2) / (sum(squares) + 1e-20))
        change = np.array([weight @ np.sqrt(each) for each in squares])
        light *= change / change.max()
        if recovery_error(change, (1, 1, 1)) < 0.05:
            break
    return light


def grayness_index(image: np.ndarray) -> np.ndarray:
    planes = cv2.split(image.astype(np.float32) / WHITE)
    usable = np.maximum.reduce(planes) < thresholds.TOO_BRIGHT
    usable &= sum(planes) > thresholds.TOO_DARK
    red, _, blue = smooth = [_box(plane) + 1e-16 for plane in planes]
    texture = np.maximum.reduce([cv2.magnitude(*_gradient(plane, 0.5)) for plane in smooth])
    usable &= texture > thresholds.TOO_FLAT / thresholds.KERNEL_GAIN
    total = sum(smooth)
    index = cv2.magnitude(*(cv2.magnitude(*_gradient(np.log(c / total), 0.5)) for c in (red, blue)))
    index[~usable] = index.max()
    index = _box(index)
    rank = max(1, index.size // 1000) - 1
    return image[usable & (index <= np.partition(index[usable], rank)[rank])].sum(axis=0)


def _minkowski(member: tuple[int, float, float], image: np.ndarray) -> np.ndarray:
    return opencv_sweep(image, [member])[0]


def _unclipped(image: np.ndarray) -> np.ndarray:
    return cv2.inRange(image, (0, 0, 0), (WHITE - 1,) * 3)


def _box(plane: np.ndarray) -> np.ndarray:
    return cv2.blur(cv2.copyMakeBorder(plane, 3, 3, 3, 3, cv2.BORDER_WRAP), (7, 7))[3:-3, 3:-3]


def _gradient(plane: np.ndarray, sigma: float) -> list[np.ndarray]:
    taps = [gaussian_taps(sigma, order) for order in (0, 1)]
    return [
        cv2.sepFilter2D(plane, -1, *pair, borderType=cv2.BORDER_REPLICATE)
        for pair in (taps, taps[::-1])
    ]


PEERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "grey_world": partial(_minkowski, (0, 1, 0)),
    "white_patch": partial(_minkowski, (0, math.inf, 0)),
    "shades_of_grey": partial(_minkowski, (0, 6, 0)),
    "general_grey_world": partial(_minkowski, (0, 6, 2)),
    "grey_edge": partial(_minkowski, (1, 6, 2)),
    "weighted_grey_edge": weighted_grey_edge,
    "pca": pca,
    "grayness_index": grayness_index,
}
