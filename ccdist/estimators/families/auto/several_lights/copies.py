"""Varied copies of a training image's cells: cropped, mirrored, relit and partly repainted.

How far a copy strays follows the training set, so that no setting depends on the camera.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ccdist.estimators.families.auto.several_lights.cells import Cells

SMALLEST_CROP = 0.35  # of each side
SEGMENTS = 10
MOST_REPAINTED = 0.6  # of the segments
CELLS_SURVEYED = 1500


@dataclass(frozen=True)
class Survey:
    """What a training set is like.

    `lights` (n, 3) is a sample of its log lights, and `gap` the usual distance from one of them
    to the nearest in another scene. `paints` (3, 3) turns normal noise into log surface colours.
    """

    lights: np.ndarray
    gap: float
    paints: np.ndarray


def survey(images: Sequence[Cells], groups: np.ndarray) -> Survey:
    random, each = np.random.default_rng(0), CELLS_SURVEYED // len(images)
    samples = [
        np.concatenate([cells.light, cells.surfaces]).reshape(6, -1)[:, pick(cells, each, random)]
        for cells in images
    ]
    lights, surfaces = np.split(np.concatenate(samples, axis=1).T.astype(np.float64), 2, axis=1)
    owners = np.repeat(groups, each)
    distances = np.linalg.norm(lights[::8, None] - lights, axis=-1)
    gap = np.where(owners[::8, None] == owners, np.inf, distances).min(axis=1).mean()
    variances, axes = np.linalg.eigh(np.cov(surfaces.T - surfaces.mean(axis=1)))
    return Survey(lights, np.clip(gap, 0.006, 0.06), axes * np.sqrt(variances.clip(1e-4)))


def pick(cells: Cells, count: int, random: np.random.Generator) -> np.ndarray:
    """The flat positions of random cells, each as likely as its light is known."""
    shares = np.cumsum(cells.known, dtype=np.float64)
    return shares.searchsorted(random.random(count) * shares[-1], side="right")


def vary(cells: Cells, usual: Survey, random: np.random.Generator) -> Cells:
    cells = _crop(cells, random)
    variation = cells.light - np.average(cells.light, (1, 2), cells.known)[:, None, None]
    change = np.expm1(random.normal(0, 0.15)) * variation + random.normal(0, usual.gap, (3, 1, 1))
    change = change.astype(np.float32)
    cues = cells.cues * np.exp(change + _repainting(cells, usual.paints, random))
    return Cells(cues, cells.light + change, cells.known)


def _crop(cells: Cells, random: np.random.Generator) -> Cells:
    """A random part, perhaps mirrored, that has some truth and some signal; or else the whole."""
    spans = []
    for size in cells.known.shape:
        kept = math.ceil(size * random.uniform(SMALLEST_CROP, 1))
        start = random.integers(size - kept + 1)
        spans.append(slice(start, start + kept))
    planes, direction = (cells.cues, cells.light, cells.known), random.choice((1, -1))
    part = Cells(*(each[..., spans[0], spans[1]][..., ::direction] for each in planes))
    return part if part.known.any() and part.cues[0].any() else cells


def _repainting(cells: Cells, paints: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Log gains (3, y, x) for some of the segments of like surface around random cells."""
    shape, surfaces = cells.known.shape, cells.surfaces
    brightness = surfaces.mean(axis=0, keepdims=True)
    hue = (surfaces - brightness) * (3.8 / float(np.linalg.norm(paints)))
    position = np.indices(shape, np.float32) * (2.5 / math.sqrt(cells.known.size))
    points = np.concatenate([hue, brightness / 2, position]).reshape(6, -1)
    seeds = points[:, random.integers(points.shape[1], size=SEGMENTS)]
    segments = (points.T @ seeds - np.square(seeds).sum(axis=0) / 2).argmax(axis=1)
    gains = paints @ random.normal(0, 1, (3, SEGMENTS)) + random.normal(0, 0.5, SEGMENTS)
    gains *= random.random(SEGMENTS) < random.uniform(0, MOST_REPAINTED)
    return gains.astype(np.float32)[:, segments.reshape(shape)]
