"""FFCC's two losses.

Each takes float32 logits (n, u, v), which it overwrites, and the true lights (n, 2) in bins. It
returns the sum over rows and the gradient at the logits.
"""

import numpy as np

from ccdist.estimators.chroma import BINS, softmax

PHASES = np.exp(2j * np.pi * np.arange(BINS) / BINS)
ONES = np.ones(BINS, np.float32)


class VonMises:
    """The circular `mean` (n, 2) and padded `covariance` (n, 2, 2) of distributions on a torus."""

    def __init__(self, probabilities: np.ndarray) -> None:
        marginals = np.stack([probabilities @ ONES, ONES @ probabilities], axis=1)
        self.moments = marginals @ PHASES
        self.mean = np.angle(self.moments) * BINS / (2 * np.pi) % BINS
        offsets = _wrap(np.arange(BINS) - np.rint(self.mean)[..., None])
        self.offsets = offsets - np.vecdot(marginals, offsets)[..., None]
        u, v = self.offsets.astype(np.float32).transpose(1, 0, 2)
        variances = np.vecdot(marginals, self.offsets**2) + 1
        shared = np.vecdot(u, np.matvec(probabilities, v))
        self.covariance = np.stack([variances[:, 0], shared, shared, variances[:, 1]], axis=1)
        self.covariance = self.covariance.reshape(-1, 2, 2)


def cross_entropy(logits: np.ndarray, lights: np.ndarray) -> tuple[float, np.ndarray]:
    """The negative log-probability of the bin nearest to the truth."""
    nearest = (np.arange(len(lights)), *(np.rint(lights).astype(np.int64).T % BINS))
    # Measured from the peak, the loss is exact even where the true bin's probability underflows.
    gaps = logits.max(axis=(1, 2)) - logits[nearest]
    slopes = softmax(logits)
    loss = (gaps - np.log(slopes.max(axis=(1, 2)))).sum(dtype=np.float64)
    slopes[nearest] -= 1
    return float(loss), slopes


def von_mises_loss(logits: np.ndarray, lights: np.ndarray) -> tuple[float, np.ndarray]:
    """The truth's negative log-likelihood under a Gaussian with the fitted mean and covariance."""
    probabilities = softmax(logits)
    fitted = VonMises(probabilities)
    misses = _wrap(lights - fitted.mean)
    precision = np.linalg.inv(fitted.covariance)
    pulls = np.matvec(precision, misses)
    loss = (np.vecdot(misses, pulls) + np.log(np.linalg.det(fitted.covariance))).sum() / 2

    # The gradient at the probabilities is a(u) + b(v) + c·u·v, so one thin product builds it.
    at_covariance = (precision - pulls[:, :, None] * pulls[:, None, :]) / 2
    turns = (PHASES * fitted.moments.conj()[..., None]).imag
    turns *= (BINS / (2 * np.pi) / (np.abs(fitted.moments) ** 2 + 1e-12))[..., None]
    along = at_covariance.diagonal(0, 1, 2)[..., None] * fitted.offsets**2
    along -= pulls[..., None] * turns
    # The softmax subtracts that gradient's expectation, to which the turns add nothing.
    along[:, 0] -= (at_covariance * (fitted.covariance - np.eye(2))).sum(axis=(1, 2))[:, None]
    across, ones = 2 * at_covariance[:, 0, 1:] * fitted.offsets[:, 0], np.ones_like(along[:, 0])
    left = np.stack([along[:, 0], ones, across], axis=2, dtype=np.float32)
    right = np.stack([ones, along[:, 1], fitted.offsets[:, 1]], axis=1, dtype=np.float32)
    probabilities *= left @ right
    return float(loss), probabilities


def _wrap(bins: np.ndarray) -> np.ndarray:
    """Offsets brought into (-32, 32]."""
    return bins - BINS * np.ceil(bins / BINS - 0.5)
