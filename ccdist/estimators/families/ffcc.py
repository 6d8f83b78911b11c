"""Fast Fourier Color Constancy (Barron and Tsai, CVPR 2017).

Learned filters slide over wrapped log-chroma histograms of an image's pixels and edges. The softmax
of their response is a distribution over lights, whose circular mean is the estimate. The extra
`confidence`, in (0, 1], is det(Σ)^-½ of that distribution, with Σ in bins.

The hyper-parameters are the published ones, which the authors tuned on Gehler-Shi, so results on
that set are a little optimistic. They give one set for 48 x 32 thumbnails and one for 384 x 256
images; training takes whichever is nearer to the size of its images.

So that exposure does not matter, the darkness threshold follows the region's brightest value and
edges are not rounded to integers. A description is the two histograms' occupied bins, from a
picture of at most 384 pixels a side: under 32 KB.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ccdist.core.columns import Columns, Ragged
from ccdist.core.frame import Frame
from ccdist.core.ragged import owners
from ccdist.core.regions import Regions
from ccdist.estimators.chroma import BIN_WIDTH, BINS, softmax, to_rgb, to_uv, window_shifts
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.families.ffcc_losses import VonMises, cross_entropy, von_mises_loss
from ccdist.estimators.method import Learned, Model, Training
from ccdist.estimators.parameters import Params
from ccdist.estimators.thumbnails import make_thumbnails
from ccdist.estimators.usability import signal_status, usable_rows

SIDE = 384
DARKEST = 1 / 256
BATCH = 32  # rows whose maps fit in a core's cache together
KEPT_SPECTRA = 6144  # rows, at 34 KB each; those beyond are transformed anew in every pass


@dataclass(frozen=True)
class Tuning:
    """Base-2 logarithms: each stage's weight, and the penalties on two filters and the bias."""

    weights: tuple[float, float]
    roughness: tuple[float, float, float]
    size: tuple[float, float, float]

    def preconditioner(self) -> np.ndarray:
        """The spectra (3, u, v) that turn variables with a plain L2 penalty into filters."""
        waves = np.sin(np.pi * np.arange(BINS) / BINS) ** 2
        variation = (waves[:, None] + waves[: BINS // 2 + 1]) / 2
        roughness, size = np.exp2([self.roughness, self.size])[..., None, None]
        scale = 1 / (BINS * np.sqrt(roughness * variation + size))
        scale[:, 0, 0] = 0  # a constant does not change a softmax
        return scale


FOR_THUMBNAILS = Tuning((-8.25, 1.75), (-26.25, -23.5, -23), (-60, -71.75, -93))
FOR_PHOTOS = Tuning((-15.5, 2.5), (-23.5, -25, -23), (-39.5, -40, -40.25))
THUMBNAIL_PIXELS = 128 * 96  # the geometric mean of the two published sizes
STAGES = ((cross_entropy, 16), (von_mises_loss, 64))  # each with its L-BFGS steps


def describe(frame: Frame, regions: Regions, params: Params) -> Columns:
    """Sparse histograms: `bins` index (pixels or edges, u, v), and `mass` sums to 1 in each."""
    thumbnails, status = make_thumbnails(frame, regions, SIDE)
    pixels, count, cells = thumbnails.pixels.values, regions.count, BINS * BINS
    colours = np.concatenate([pixels, thumbnails.differences(pixels)[1]])
    histograms = (2 * owners(thumbnails.pixels) + [[0], [1]]).ravel()
    red, green, blue = (colours >= DARKEST).T
    kept = np.flatnonzero(red & green & blue)
    uv, histograms = to_uv(colours.take(kept, axis=0)) / BIN_WIDTH, histograms[kept]
    u, v = np.rint(uv).astype(np.int64).T % BINS
    keys, votes = np.unique(histograms * cells + u * BINS + v, return_counts=True)
    totals = np.bincount(histograms, minlength=2 * count)
    lengths = np.bincount(keys // (2 * cells), minlength=count)
    sums = np.stack([np.bincount(histograms, axis, 2 * count)[::2] for axis in uv.T], axis=1)
    return {
        "bins": Ragged.from_lengths((keys % (2 * cells)).astype(np.uint16), lengths),
        "mass": Ragged.from_lengths((votes / totals[keys // cells]).astype(np.float16), lengths),
        "grey": (sums / np.maximum(totals[::2, None], 1)).astype(np.float32),
        "pixels": thumbnails.pixels.lengths,
        "status": signal_status(status, totals[::2] > 0),
    }


def fit(training: Training, params: Params) -> Model:
    from scipy.optimize import minimize

    objective = Objective(training)
    variables = np.zeros(3 * BINS * BINS)
    for stage, (_, steps) in enumerate(STAGES):
        options = {"maxiter": steps, "maxfun": 2 * steps, "maxcor": 16, "ftol": 1e-6, "gtol": 0}
        found = minimize(objective, variables, (stage,), "L-BFGS-B", jac=True, options=options)
        variables = found.x
    return {"filters": objective.filters(variables).view(np.float32), "span": objective.span}


def predict(model: Model, descriptions: Columns, params: Params) -> Estimates:
    filters = np.ascontiguousarray(model["filters"]).view(np.complex64)
    # Guessing by the mean colour is the paper's grey-world de-aliasing.
    centres = model["span"].mean(axis=0) + window_shifts(model["span"], descriptions["grey"])
    means, confidence = np.empty((len(centres), 2)), np.empty(len(centres))
    for rows in _batches(np.arange(len(centres))):
        fitted = VonMises(softmax(_logits(filters, _spectra(descriptions, rows))))
        means[rows], confidence[rows] = fitted.mean, np.linalg.det(fitted.covariance) ** -0.5
    uv = BIN_WIDTH * (centres + (means - centres + BINS / 2) % BINS - BINS / 2)
    return Estimates.of(to_rgb(uv), descriptions["status"], confidence=confidence)


class Objective:
    """A stage's loss and gradient, as a function of the preconditioned variables."""

    def __init__(self, training: Training) -> None:
        self._rows, self._descriptions = usable_rows(training), training.descriptions
        self._lights = to_uv(training.truth) / BIN_WIDTH
        self.span = np.quantile(self._lights[self._rows], [0, 1], axis=0)
        small = np.median(self._descriptions["pixels"][self._rows]) <= THUMBNAIL_PIXELS
        self._tuning = FOR_THUMBNAILS if small else FOR_PHOTOS
        self._scale = self._tuning.preconditioner()
        kept = _batches(self._rows[:KEPT_SPECTRA])
        self._kept = [_spectra(self._descriptions, rows) for rows in kept]

    def filters(self, variables: np.ndarray) -> np.ndarray:
        """The spectra of the two filters and the bias."""
        return (np.fft.rfft2(variables.reshape(3, BINS, BINS)) * self._scale).astype(np.complex64)

    def __call__(self, variables: np.ndarray, stage: int) -> tuple[float, np.ndarray]:
        from scipy.fft import rfft2

        filters = self.filters(variables)
        total, gradient = 0.0, np.zeros(filters.shape, np.complex128)
        for index, rows in enumerate(_batches(self._rows)):
            is_kept = index < len(self._kept)
            spectra = self._kept[index] if is_kept else _spectra(self._descriptions, rows)
            loss, slopes = STAGES[stage][0](_logits(filters, spectra), self._lights[rows])
            total += loss
            # Conjugating the sums instead of the spectra spares a pass over the larger array.
            conjugates = rfft2(slopes)
            np.conjugate(conjugates, out=conjugates)
            gradient[2] += conjugates.sum(axis=0)
            for channel in range(2):
                gradient[channel] += (spectra[channel] * conjugates).sum(axis=0)
        weight, count = 2 ** self._tuning.weights[stage], len(self._rows)
        slope = np.fft.irfft2(gradient.conj() * self._scale).ravel()
        penalty = count * (variables @ variables) / 2
        return weight * total + penalty, weight * slope + count * variables


def _batches(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + BATCH] for start in range(0, len(rows), BATCH))


def _spectra(descriptions: Columns, rows: np.ndarray) -> np.ndarray:
    """The Fourier transforms (2, row, u, v) of some rows' histograms."""
    from scipy.fft import rfft2

    histograms = np.zeros((len(rows), 2 * BINS * BINS), np.float32)
    for histogram, row in zip(histograms, rows, strict=True):
        histogram.put(descriptions["bins"][row], descriptions["mass"][row])
    return rfft2(histograms.reshape(-1, 2, BINS, BINS).swapaxes(0, 1))


def _logits(filters: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    from scipy.fft import irfft2

    response = spectra[0] * filters[0]
    response += spectra[1] * filters[1]
    response += filters[2]
    return irfft2(response, overwrite_x=True)


FFCC = Learned(
    family="ffcc",
    version=2,
    summary="Learned filters on wrapped log-chroma histograms (Barron and Tsai)",
    describe=describe,
    fit=fit,
    predict=predict,
)
