"""Spatio-spectral statistics, after Chakrabarti, Hirakawa and Zickler (PAMI 2012).

There are six sub-bands: second Gaussian derivatives across and down, at sigma 1, 2 and 4. In band
k, white-balanced coefficients x have a density proportional to exp(-4 sqrt(x' S_k^-1 x)), and
training finds each S_k by maximum likelihood. The light is 1/w for the gains w that make the
region's N coefficients y most likely:

    minimise  4/N sum sqrt((w y)' S_k^-1 (w y)) - (1 + alpha) sum_c log w_c + alpha/2 w' Q^-1 w,

where Q is the mean of w w' over the training regions. Each region's coefficients are scaled to a
mean length of 1, so that exposure plays no part.

`prior`: `general` (default), or `none` for plain maximum likelihood.
`alpha`: the prior's weight beside the data's, tuned among 0.01, 0.1 and 0.4.

Images are reduced to 256 pixels a side, and at most 1,000 regions train the bands. Parallel
coefficients add up exactly in the formula, so a description holds each band's sums over 11 x 11
directions (9 KB).
"""

import numpy as np

from ccdist.core.columns import Columns
from ccdist.core.filters import derivative
from ccdist.core.frame import Frame
from ccdist.core.ragged import owners, sample
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.families.region_pixels import reduced_pixels, values_at
from ccdist.estimators.method import Learned, Model, Training
from ccdist.estimators.parameters import Parameter, Params, number, one_of
from ccdist.estimators.usability import signal_status, usable

MAX_SIZE = 256
MAX_TRAINING_ROWS = 1000
BANDS = [(sigma, *orders) for sigma in (1, 2, 4) for orders in ((0, 2), (2, 0))]
DIRECTIONS = 11  # bins along each of two opponent axes
ITERATIONS = 10
BLOCK_ROWS = 128

_PAIRS = np.triu_indices(3)
_SYMMETRIC = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])  # a matrix from its upper triangle
_TINY = 1e-20


def _describe(frame: Frame, regions: Regions, params: Params) -> Columns:
    image, pixels, status = reduced_pixels(frame, regions, MAX_SIZE, margin=1)
    region = owners(pixels)
    bands = [values_at(derivative(image, *band), pixels).values for band in BANDS]
    sums = np.stack([_direction_sums(band.T, region, regions.count) for band in bands], axis=1)
    has_signal = np.einsum("nkdc,nkdc->nc", sums, sums).min(axis=1) > 0
    sums[has_signal] /= _length(sums[has_signal])[:, None, None, None]
    return {"status": signal_status(status, has_signal), "sums": sums.astype(np.float32)}


def _direction_sums(channels: np.ndarray, region: np.ndarray, count: int) -> np.ndarray:
    """Coefficients (3, n) summed by region and direction, up to sign: (region, direction, 3)."""
    channels = channels.astype(np.float64, order="C")
    # Most directions lie near the region's mean one, so the bins are finest there.
    spreads = np.stack([np.bincount(region, np.abs(channel), count) for channel in channels])
    red, green, blue = channels / np.where(spreads > 0, spreads, 1)[:, region]
    grey = red + green + blue
    sign, cell = np.where(grey < 0, -1.0, 1.0), region
    for opponent in (red - blue, (red + blue - 2 * green) / 1.7):
        size = np.abs(opponent) + 0.15 * np.abs(grey)
        offset = sign * opponent / np.where(size > 0, size, 1)
        cell = cell * DIRECTIONS + np.rint(offset * (DIRECTIONS / 2 - 1e-3)).astype(np.int64)
        cell += DIRECTIONS // 2
    sums = [np.bincount(cell, sign * channel, count * DIRECTIONS**2) for channel in channels]
    return np.stack(sums, axis=-1, dtype=np.float64).reshape(count, -1, 3)


def _length(sums: np.ndarray) -> np.ndarray:
    """Each region's summed coefficient length, per band."""
    return np.sqrt(np.einsum("nkdc,nkdc->nkd", sums, sums)).sum(axis=(1, 2)) / len(BANDS)


def _products(vectors: np.ndarray) -> np.ndarray:
    """The upper triangles (..., 6, n) of the outer products of vectors (..., n, 3)."""
    channels = vectors.swapaxes(-1, -2).astype(np.float64, order="C")
    return channels[..., _PAIRS[0], :] * channels[..., _PAIRS[1], :]


def _scatter(products: np.ndarray, form: np.ndarray) -> np.ndarray:
    """The sum (..., 3, 3) of 4 y y' / sqrt(y' form y), over the vectors y behind `products`."""
    triangle = (form * (2 - np.eye(3)))[..., _PAIRS[0], _PAIRS[1]]
    weights = 4 / np.sqrt(np.maximum(triangle[..., None, :] @ products, _TINY))
    return (products @ weights.swapaxes(-1, -2))[..., _SYMMETRIC, 0]


def _inverse(covariance: np.ndarray) -> np.ndarray:
    """A ridge keeps this finite after training on grey scenes, or under a single light."""
    ridge = 1e-5 * np.trace(covariance, axis1=-2, axis2=-1) + 1e-12
    return np.linalg.inv(covariance + ridge[..., None, None] * np.eye(3))


def _fit(training: Training, params: Params) -> Model:
    descriptions, lights = usable(training)
    rows = sample(np.arange(len(lights)), MAX_TRAINING_ROWS)
    gains = 1 / lights[rows]
    balanced = descriptions["sums"][rows] * gains[:, None, None]
    lengths = _length(balanced)
    balanced /= lengths[:, None, None, None]
    gains /= lengths[:, None]
    products = _products(balanced.swapaxes(0, 1).reshape(len(BANDS), -1, 3))
    precisions = np.tile(np.eye(3), (len(BANDS), 1, 1))
    for _ in range(ITERATIONS):
        precisions = _inverse(_scatter(products, precisions) / len(rows))
    return {"precisions": precisions, "prior": _inverse(gains.T @ gains / len(rows))}


def _predict(model: Model, descriptions: Columns, params: Params) -> Estimates:
    status = descriptions["status"]
    answerable, lights = np.flatnonzero(status == Status.OK), np.zeros((len(status), 3))
    for start in range(0, len(answerable), BLOCK_ROWS):
        rows = answerable[start : start + BLOCK_ROWS]
        lights[rows] = 1 / _best_gains(model, descriptions["sums"][rows], params["alpha"])
    return Estimates.of(lights, status)


def _best_gains(model: Model, sums: np.ndarray, alpha: float) -> np.ndarray:
    """Reweighted least squares, with one Newton step on each quadratic bound."""
    products, precisions = _products(sums), model["precisions"]
    spreads = np.sqrt(products[:, :, np.diag(_SYMMETRIC)]).sum(axis=(1, 3))
    gains = len(BANDS) / (np.sqrt(3) * spreads)
    for _ in range(ITERATIONS):
        forms = precisions * (gains[:, :, None] * gains[:, None])[:, None]
        bound = (_scatter(products, forms) * precisions).mean(axis=1) + alpha * model["prior"]
        slope = np.einsum("nij,nj->ni", bound, gains) - (1 + alpha) / gains
        curvature = bound + (1 + alpha) / gains[..., None] ** 2 * np.eye(3)
        gains = np.maximum(gains - np.linalg.solve(curvature, slope[..., None])[..., 0], gains / 4)
    return gains


def _canonical(params: Params) -> Params:
    return {**params, "alpha": 0} if params["prior"] == "none" else params


SPATIO_SPECTRAL = Learned(
    family="spatio_spectral",
    version=1,
    summary="The light under which the band-pass colour statistics are most likely",
    parameters=(
        Parameter("prior", "general", one_of("general", "none")),
        Parameter("alpha", 0.01, number(0, 1000), candidates=(0.01, 0.1, 0.4)),
    ),
    canonical=_canonical,
    describe=_describe,
    fit=_fit,
    predict=_predict,
)
