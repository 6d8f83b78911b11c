"""The Minkowski family as other libraries compute it, for comparison.

Each function gives ccdist's answer for an image whose white level is its type's maximum, or 1.
None of them fills a mask.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from ccdist.core.filters import gaussian_taps

SWEEP = "grey_edge:order=0..2,p=1..10+inf,sigma=0..4"
MEMBERS = [
    (order, p, sigma)
    for order in range(3)
    for p in (*range(1, 11), math.inf)
    for sigma in range(5)
    if sigma or not order
]
# Three multiplied images give every power up to 10 as a product of two.
_FACTORS = {a + b: (a, b) for b in (5, 4, 2, 1) for a in (1, 2, 4, 5) if a <= b}

cv2.setNumThreads(1)


def opencv_sweep(
    image: np.ndarray,
    members: Sequence[tuple[int, float, float]] = MEMBERS,
    exclude: np.ndarray | None = None,
) -> np.ndarray:
    """Unit lights (member, 3) for (order, p, sigma) with p from 1 to 10 or infinite.

    Each derivative is filtered once, in float32. Powers are built up by multiplication, on values
    scaled and floored so that no denormals arise, and all buffers are reused.
    """
    white = _white(image)
    below = np.nextafter(np.float32(white), 0) if image.dtype.kind == "f" else white - 1
    usable = cv2.erode(
        cv2.inRange(image, (0, 0, 0), (float(below),) * 3), np.ones((3, 3), np.uint8)
    )
    if exclude is not None:
        usable[exclude] = 0
    buffers = np.empty((4, *usable.shape), np.float32)
    size, other = buffers[:2]
    sums = {member: np.zeros(3) for member in members}
    for channel, plane in enumerate(cv2.split(image)):
        plane = plane.astype(np.float32, copy=False)
        for order, sigma in sorted({(order, sigma) for order, _, sigma in members}):
            _opencv_magnitude(plane, order, sigma, size, other)
            border = int(sigma + 1)
            size[:border] = size[-border:] = size[:, :border] = size[:, -border:] = 0
            cv2.multiply(size, usable, size, 1 / 255, cv2.CV_32F)
            peak = float(size.max())
            wanted = {p for each, p, scale in members if (each, scale) == (order, sigma)}
            norms = _opencv_norms(size, peak, wanted, buffers[1:])
            for p in wanted:
                sums[order, p, sigma][channel] = norms[p]
    lights = np.array([sums[member] for member in members])
    return lights / np.linalg.norm(lights, axis=1, keepdims=True)


def _opencv_magnitude(
    plane: np.ndarray, order: int, sigma: float, size: np.ndarray, other: np.ndarray
) -> None:
    def derivative(y_order: int, x_order: int, out: np.ndarray, weight: int = 1) -> np.ndarray:
        across, down = gaussian_taps(sigma, x_order) * weight, gaussian_taps(sigma, y_order)
        return cv2.sepFilter2D(
            plane, cv2.CV_32F, across, down, out, borderType=cv2.BORDER_REPLICATE
        )

    if not sigma:
        np.copyto(size, plane)
        return
    derivative(0, order, size)
    if order:
        cv2.magnitude(size, derivative(order, 0, other), size)
    if order == 2:
        cv2.magnitude(size, derivative(1, 1, other, weight=2), size)


def _opencv_norms(
    size: np.ndarray, peak: float, wanted: set[float], buffers: np.ndarray
) -> dict[float, float]:
    norms = {math.inf: peak}
    if 1 in wanted:
        norms[1] = cv2.sumElems(size)[0]
    higher = wanted - {1, math.inf}
    if not higher:
        return norms
    size *= np.float32(256 / peak)
    powers = {1: cv2.max(size, 2.0**-12, size)}
    needed = max(max(_FACTORS[p]) for p in higher)
    for p, buffer in zip((2, 4, 5), buffers, strict=True):
        if p <= needed:
            powers[p] = cv2.multiply(*(powers[factor] for factor in _FACTORS[p]), buffer)
    for p in higher:
        # A dot product makes the last multiplication and the sum in one pass.
        rows = np.vecdot(*(powers[factor] for factor in _FACTORS[p]))
        norms[p] = rows.sum(dtype=np.float64) ** (1 / p) * peak / 256
    return norms


def scipy_loop(
    image: np.ndarray, members: Sequence[tuple[int, float, float]] = MEMBERS
) -> np.ndarray:
    """Unit lights (member, 3), one estimator after another in float64, as people write it."""
    lights = []
    for order, p, sigma in members:
        pixels = image.astype(np.float64)
        valid = ~ndimage.binary_dilation((image >= _white(image)).any(axis=2), np.ones((3, 3)))
        border = int(sigma + 1)
        valid[:border] = valid[-border:] = valid[:, :border] = valid[:, -border:] = False
        size = scipy_magnitude(pixels, order, sigma)[valid]
        light = np.linalg.norm(size, p, axis=0)
        lights.append(light / np.linalg.norm(light))
    return np.array(lights)


def scipy_magnitude(pixels: np.ndarray, order: int, sigma: float) -> np.ndarray:
    """The size of each channel's Gaussian derivative, shaped like float64 `pixels`."""

    def derivative(y_order: int, x_order: int) -> np.ndarray:
        down = ndimage.correlate1d(pixels, gaussian_taps(sigma, y_order), 0, mode="nearest")
        return ndimage.correlate1d(down, gaussian_taps(sigma, x_order), 1, mode="nearest")

    if order == 0:
        return derivative(0, 0) if sigma else pixels
    squares = derivative(0, order) ** 2 + derivative(order, 0) ** 2
    return np.sqrt(squares + 4 * derivative(1, 1) ** 2 if order == 2 else squares)


def _white(image: np.ndarray) -> int:
    return 1 if image.dtype.kind == "f" else np.iinfo(image.dtype).max
