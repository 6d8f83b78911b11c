"""FFCC beside a plain NumPy and SciPy version, and the cost of `auto` under one light.

Training runs on the Gehler-Shi thumbnails if CCDIST_TEST_DATA is set, else on generated ones.
"""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
from scipy.fft import irfft2, rfft2
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks import trained
from benchmarks.harness import Figure, best_times
from benchmarks.images import photo
from ccdist.core.angles import unit
from ccdist.core.frame import Frame, Preprocessing, prepare
from ccdist.estimators import training
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.families.ffcc import FOR_THUMBNAILS
from ccdist.estimators.method import Training
from ccdist.estimators.spec import Vocabulary, resolve

BINS = np.arange(64)
ANGLES = 2 * np.pi * BINS / 64


def figures() -> Iterator[Figure]:
    frames, lights, folds, source = _thumbnails()
    work = f"training three folds of {len(frames)} {source} thumbnails"
    ffcc, auto = resolve(["ffcc", "auto"], Vocabulary(recipe="one_light"))

    def three_folds(estimator: Estimator) -> list[Training]:
        examples = trained.training_set(estimator, frames, lights)
        return [examples.take(np.flatnonzero(folds != fold)) for fold in np.unique(folds)]

    sets = three_folds(ffcc)
    ours, peer = (_cpu_seconds(fit, sets) for fit in (partial(training.fit, ffcc), plain_fit))
    yield Figure(f"`ffcc`: {work}", ours, "CPU s", "plain NumPy and SciPy", peer, "3x")
    seconds = _cpu_seconds(partial(training.fit, auto), three_folds(auto))
    yield Figure(f"`auto`: {work}", seconds, "CPU s", target="120 CPU s")

    brief = trained.every_estimator()["auto/one_light"]
    for dtype, white in ((np.uint8, 255), (np.uint16, 65535), (np.float32, None)):
        answer = partial(_answer, brief, photo(1500, 2000, dtype), Preprocessing(white_level=white))
        work = f"`auto` under one light: describe and predict, 3 MP {np.dtype(dtype)}"
        yield Figure(work, 1000 * best_times(answer)[0], "ms", target="30 ms")


def plain_fit(examples: Training) -> np.ndarray:
    """The paper's training as one would first write it: vectorised over images, in float64."""
    objective, variables = plain_objective(examples), np.zeros(3 * 64 * 64)
    for stage, steps in enumerate((16, 64)):
        options = {"maxiter": steps, "ftol": 1e-6}
        variables = minimize(objective, variables, (stage,), "L-BFGS-B", True, options=options).x
    return variables


def plain_objective(examples: Training) -> Callable[[np.ndarray, int], tuple[float, np.ndarray]]:
    count, columns = len(examples), examples.descriptions
    histograms = np.zeros((count, 2 * 64 * 64))
    for row, bins, mass in zip(histograms, columns["bins"], columns["mass"], strict=True):
        row[bins] = mass
    spectra = rfft2(histograms.reshape(count, 2, 64, 64))
    lights = 32 * np.log(examples.truth[:, [1]] / examples.truth[:, [0, 2]])
    scale = FOR_THUMBNAILS.preconditioner()

    def objective(variables: np.ndarray, stage: int) -> tuple[float, np.ndarray]:
        filters = rfft2(variables.reshape(3, 64, 64)) * scale
        logits = irfft2((spectra * filters[:2]).sum(axis=1) + filters[2])
        loss_of = (_plain_cross_entropy, _plain_von_mises)[stage]
        loss, at_logits = loss_of(log_softmax(logits, axis=(1, 2)), lights)
        waves = rfft2(at_logits)
        at_filters = [*(spectra.conj() * waves[:, None]).sum(axis=0), waves.sum(axis=0)]
        weight = 2 ** FOR_THUMBNAILS.weights[stage]
        gradient = weight * irfft2(at_filters * scale).ravel() + count * variables
        return weight * loss + count * (variables @ variables) / 2, gradient

    return objective


def _plain_cross_entropy(log_p: np.ndarray, lights: np.ndarray) -> tuple[float, np.ndarray]:
    nearest = (np.arange(len(lights)), *(np.rint(lights).astype(int).T % 64))
    gradient = np.exp(log_p)
    gradient[nearest] -= 1
    return -log_p[nearest].sum(), gradient


def _plain_von_mises(log_p: np.ndarray, lights: np.ndarray) -> tuple[float, np.ndarray]:
    p = np.exp(log_p)
    marginals = np.stack([p.sum(axis=2), p.sum(axis=1)], axis=1)
    sine, cosine = marginals @ np.sin(ANGLES), marginals @ np.cos(ANGLES)
    mean = np.arctan2(sine, cosine) * 64 / (2 * np.pi)
    offsets = (BINS - np.rint(mean)[..., None] + 31) % 64 - 31
    offsets -= (marginals * offsets).sum(axis=-1, keepdims=True)
    u, v = offsets[:, 0, :, None], offsets[:, 1, None, :]
    covariance = np.eye(2) * ((marginals * offsets**2).sum(axis=-1) + 1)[..., None]
    covariance[:, 0, 1] = covariance[:, 1, 0] = (p * u * v).sum(axis=(1, 2))
    miss = (lights - mean + 32) % 64 - 32
    precision = np.linalg.inv(covariance)
    pull = np.einsum("nij,nj->ni", precision, miss)
    loss = ((miss * pull).sum() + np.log(np.linalg.det(covariance)).sum()) / 2

    a = ((precision - pull[:, :, None] * pull[:, None]) / 2)[..., None, None]
    turn = cosine[..., None] * np.sin(ANGLES) - sine[..., None] * np.cos(ANGLES)
    turn *= (-pull * 64 / (2 * np.pi) / (sine**2 + cosine**2))[..., None]
    at_p = 2 * a[:, 0, 1] * u * v
    at_p += a[:, 0, 0] * u**2 + turn[:, 0, :, None]
    at_p += a[:, 1, 1] * v**2 + turn[:, 1, None, :]
    return loss, p * (at_p - (p * at_p).sum(axis=(1, 2), keepdims=True))


def gehler_shi_thumbnails(data: Path) -> tuple[list[Frame], np.ndarray, np.ndarray]:
    """The frames, their lights and their official folds."""
    files = sorted((data / "gehler-shi-thumbs").glob("*.png"))
    settings = Preprocessing(exclude_zeros=True)
    frames = [prepare(imagecodecs.imread(file), settings) for file in files]
    lights = unit([np.loadtxt(file.with_suffix(".txt")) for file in files])
    return frames, lights, np.loadtxt(files[0].with_name("cvfolds.txt"))


def _thumbnails() -> tuple[list[Frame], np.ndarray, np.ndarray, str]:
    if data := os.environ.get("CCDIST_TEST_DATA"):
        return *gehler_shi_thumbnails(Path(data)), "Gehler-Shi"
    images, lights = zip(*map(trained.lit_scene, range(568)), strict=True)
    frames = [prepare(image, Preprocessing()) for image in images]
    return frames, np.array(lights), np.arange(len(frames)) % 3, "generated"


def _cpu_seconds(fit: Callable[[Training], object], sets: list[Training]) -> float:
    fit(sets[0].take(np.arange(1)))  # loads libraries and kernels
    start = time.process_time()
    for examples in sets:
        fit(examples)
    return time.process_time() - start


def _answer(estimator: Estimator, pixels: np.ndarray, preprocessing: Preprocessing) -> object:
    return trained.apply(estimator, prepare(pixels, preprocessing))
