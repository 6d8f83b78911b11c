"""The one-light recipe's first opinion: FFCC's sliding filters, over many weighted histograms.

The filters are smooth, so only their low frequencies exist, and two small matrix products take
the place of each Fourier transform. Histograms have half the resolution of the map of lights.
"""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from numba import njit

from ccdist.estimators.chroma import BIN_WIDTH, BINS, softmax, window_shifts
from ccdist.estimators.families.auto.one_light.pixels import (
    BATCH,
    HISTOGRAM_COLOURS,
    Pixels,
    Views,
    examples,
)
from ccdist.estimators.network import Adam

CELLS = BINS // 2  # a side of a histogram
HISTOGRAMS = len(HISTOGRAM_COLOURS)
FIRST_HISTOGRAMS = np.searchsorted(HISTOGRAM_COLOURS, np.arange(HISTOGRAM_COLOURS[-1] + 2))
POSITIONS = np.arange(BINS, dtype=np.float32)
SHARPNESS = 0.85  # below 1, since filters are surer of their training images than of new ones

U_FREQUENCIES, V_FREQUENCIES = np.arange(-9, 10), np.arange(10)  # the maps are real: v needs half
U_WAVES = np.exp(-2j * np.pi / BINS * np.outer(U_FREQUENCIES, POSITIONS)).astype(np.complex64)
V_WAVES = np.exp(-2j * np.pi / BINS * np.outer(POSITIONS, V_FREQUENCIES)).astype(np.complex64)
V_PARTS = V_WAVES.view(np.float32)  # real and imaginary parts side by side, for real products


@dataclass(frozen=True)
class Grid:
    """The 64 x 64 candidate lights: `corner` in uv, and the `step` between neighbours."""

    corner: np.ndarray
    step: float

    @classmethod
    def around(cls, span: np.ndarray) -> "Grid":
        """Centred on the lights' lowest and highest uv, and coarser if they would not fit."""
        step = max(BIN_WIDTH, float(np.ptp(span, axis=0).max()) / (BINS - 8))
        return cls(span.mean(axis=0) - step * (BINS - 1) / 2, step)


def fit_filters(
    pixels: Pixels, lights: np.ndarray, grid: Grid, steps: int, rng: np.random.Generator
) -> np.ndarray:
    """The spectra (u, histogram + 1, v) of the filters and the bias, as pairs of float32."""
    # Adam moves every variable alike, so scaling them makes low frequencies learn first.
    radii = np.hypot(U_FREQUENCIES[:, None, None], V_FREQUENCIES)
    gains = np.array([0.025] * HISTOGRAMS + [0.25])[:, None] * np.where(V_FREQUENCIES, 2, 1)
    scale = (gains * (radii > 0) / (1 + (radii / 3) ** 2)).repeat(2, axis=-1).astype(np.float32)
    variables = np.zeros_like(scale)
    optimiser = Adam([variables], steps=steps, rate=0.2, decay=0.05)
    for views, targets in islice(examples(pixels, lights, rng, BATCH), steps):
        spectra = _spectra(pixels, views, grid)
        probabilities = softmax(_logits(variables * scale, spectra))
        slopes = _loss_slopes(probabilities, (targets - grid.corner) / grid.step)
        slopes = (U_WAVES @ (slopes @ V_PARTS).view(np.complex64))[:, :, None]
        gradient = np.concatenate([(spectra.conj() * slopes).sum(axis=0), slopes.sum(axis=0)], 1)
        optimiser.step([gradient.view(np.float32) * scale])
    return variables * scale


def apply_filters(
    filters: np.ndarray, pixels: Pixels, span: np.ndarray, guesses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each picture's light in uv, and the distance from it at which the truth is expected.

    The light is a softened geometric median, which a second, lesser mode drags less than a mean.
    The `guesses` in uv only settle where the wrapped map of lights is cut open.
    """
    grid = Grid.around(span)
    probabilities = softmax(_logits(SHARPNESS * filters, _spectra(pixels, pixels.whole(), grid)))
    shifts = np.rint(window_shifts(span / grid.step, guesses / grid.step)).astype(int)
    for each, shift in zip(probabilities, shifts, strict=True):
        each[:] = np.roll(each, -shift, axis=(0, 1))
    centres = _centroids(probabilities)
    for _ in range(4):
        centres = _centroids(probabilities / _distances(centres, softness=1.6))
    spreads = (probabilities * _distances(centres, softness=0)).sum(axis=(1, 2))
    return grid.corner + grid.step * (centres + shifts), grid.step * spreads


def _loss_slopes(probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """At the logits: of the expected distance, plus cross-entropy to a narrow Gaussian."""
    risks = _distances(targets, softness=0.55)
    risks += 1 - (risks * probabilities).sum(axis=(1, 2), keepdims=True)
    bells = np.exp(-((POSITIONS - targets.astype(np.float32)[..., None]) ** 2).clip(0, 20))
    bells /= bells.sum(axis=-1, keepdims=True)
    return probabilities * risks - bells[:, 0, :, None] * bells[:, 1, None]


def _distances(centres: np.ndarray, softness: float) -> np.ndarray:
    squares = (POSITIONS - centres.astype(np.float32)[..., None]) ** 2
    return np.sqrt((squares[:, 0, :, None] + softness**2) + squares[:, 1, None])


def _centroids(masses: np.ndarray) -> np.ndarray:
    marginals = np.stack([masses.sum(axis=2), masses.sum(axis=1)], axis=1)
    return np.vecdot(marginals, POSITIONS) / marginals.sum(axis=-1)


def _logits(filters: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    waves = np.ascontiguousarray(filters).view(np.complex64)
    response = (spectra * waves[:, :-1]).sum(axis=2) + waves[:, -1]
    return (U_WAVES.conj().T @ response).view(np.float32) @ V_PARTS.T


def _spectra(pixels: Pixels, views: Views, grid: Grid) -> np.ndarray:
    """Low frequencies (example, u, histogram, v) of the square roots of normalised histograms."""
    count, width = len(views.boxes), grid.step * BINS / CELLS
    votes = np.zeros((count, CELLS, CELLS, HISTOGRAMS), np.float32)
    gains, shifts = views.gains / width, (views.shifts - grid.corner) / width
    boxes = np.ascontiguousarray(views.boxes)
    _vote(pixels.colours, pixels.weights, FIRST_HISTOGRAMS, boxes, gains, shifts, votes)
    totals = np.ones(CELLS * CELLS, np.float32) @ votes.reshape(count, -1, HISTOGRAMS)
    roots = np.sqrt(votes, out=votes).reshape(count, CELLS, -1)
    # Votes are laid out (v, u, histogram), so v is transformed first and nothing is copied.
    half = (roots.mT @ V_PARTS[::2]).view(np.complex64).reshape(count, CELLS, -1)
    spectra = (U_WAVES[:, ::2].copy() @ half).reshape(count, len(U_WAVES), HISTOGRAMS, -1)
    spectra *= 1 / np.sqrt(totals + 1e-20)[:, None, :, None]
    return spectra


@njit(cache=True, nogil=True, error_model="numpy")
def _vote(
    colours: np.ndarray,
    weights: np.ndarray,
    first_histograms: np.ndarray,
    boxes: np.ndarray,
    gains: np.ndarray,
    shifts: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Add each crop's weights to wrapped histograms, shared bilinearly among four cells."""
    one, last = np.float32(1), votes.shape[1] - 1
    for example in range(boxes.shape[0]):
        cells = votes[example]
        for crop in range(boxes.shape[1]):
            corner, stride = boxes[example, crop, 0], boxes[example, crop, 1]
            gain = gains[example, crop]
            for y in range(boxes[example, crop, 2]):
                start = corner + y * stride
                # Unsigned indices spare Numba's checks for negative ones.
                for pixel in range(np.uint64(start), np.uint64(start + boxes[example, crop, 3])):
                    for colour in range(len(first_histograms) - 1):
                        u = gain * colours[pixel, colour, 0] + shifts[example, crop, 0]
                        v = gain * colours[pixel, colour, 1] + shifts[example, crop, 1]
                        low_u, low_v = np.floor(u), np.floor(v)
                        a, b = np.float32(u - low_u), np.float32(v - low_v)
                        u0, u1 = np.uint64(int(low_u) & last), np.uint64(int(low_u) + 1 & last)
                        v0, v1 = np.uint64(int(low_v) & last), np.uint64(int(low_v) + 1 & last)
                        first, end = first_histograms[colour], first_histograms[colour + 1]
                        for k in range(np.uint64(first), np.uint64(end)):
                            weight = weights[pixel, k]
                            cells[v0, u0, k] += weight * ((one - a) * (one - b))
                            cells[v0, u1, k] += weight * (a * (one - b))
                            cells[v1, u0, k] += weight * ((one - a) * b)
                            cells[v1, u1, k] += weight * (a * b)
