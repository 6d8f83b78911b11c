"""What the networks see of each cell: the chroma of its cues, near and far, and its setting.

Pictures here are planar, (..., y, x), and a chroma is the log-chroma of `estimators.chroma`.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ccdist.estimators.families.auto.several_lights import cells as cue

SIGMAS = (1.5, 4, 10)  # cells
ANCHOR_WIDTHS = (0.08, 0.2)
EDGE_HEIGHTS = (0.015, 0.04, 0.1)  # steps in chroma well above these are paint, not light
QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95], np.float32)
SHARP = [cue.EDGES, cue.HIGHLIGHTS, cue.GREYEST]  # cues that are also given without any blur
TELLING = [cue.COLOUR, cue.EDGES, cue.GREY, cue.CUES, -2]  # cues whose local strength is given
# Each pixel of a picture (..., y, x) and its neighbour, first sideways and then upwards.
NEIGHBOURS = ((np.s_[..., 1:], np.s_[..., :-1]), (np.s_[..., 1:, :], np.s_[..., :-1, :]))


class View(NamedTuple):
    """What a network sees: the whole image or a cell's surroundings, as it is or `relative`."""

    wide: bool
    relative: bool


@dataclass(frozen=True)
class Features:
    """For n cells, chromas (2, k, n) and other features (m, n), from `near` them and from `far`.

    `anchor` (2,) is a first guess at the image's light.
    """

    near: tuple[np.ndarray, np.ndarray]
    far: tuple[np.ndarray, np.ndarray]
    anchor: np.ndarray

    def origin(self, view: View) -> np.ndarray:
        """The chroma from which inputs and answers are measured."""
        return self.anchor * view.relative

    def inputs(self, view: View) -> np.ndarray:
        """float32 (n, feature)."""
        count, origin = self.near[1].shape[1], self.origin(view)
        parts = [np.broadcast_to(origin[:, None], (2, count))]
        for chromas, others in (self.near, self.far) if view.wide else (self.near,):
            parts += [(chromas - origin[:, None, None]).reshape(-1, count), others]
        return np.concatenate(parts, dtype=np.float32).T


def light_prior(lights: np.ndarray) -> np.ndarray:
    """(3, 2): the mean chroma of log `lights` (n, 3), then their axes over their deviations.

    The axis along which they vary most comes last.
    """
    chromas = log_chroma(lights.T)
    variances, axes = np.linalg.eigh(np.cov(chromas) + 0.02**2 * np.eye(2))
    axes *= np.where(axes[0] < 0, -1, 1)  # the solver's choice of sign is arbitrary
    return np.vstack([chromas.mean(axis=1), (axes / np.sqrt(variances)).T]).astype(np.float32)


def features(cues: np.ndarray, prior: np.ndarray, picks: np.ndarray | slice) -> Features:
    """The features of the cells at the flat positions `picks`."""

    def at(planes: np.ndarray) -> np.ndarray:
        return planes.reshape(*planes.shape[:-2], -1)[..., picks]

    colour = cues[cue.COLOUR] + 1e-4 * cues[cue.COLOUR].max()
    lit, own = cues[cue.COLOUR].any(axis=0), _chroma(colour)
    anchor = np.median(_chroma(_means(cues)), axis=1)
    cues = np.concatenate([cues, _plausible(cues[cue.EVENED], own, anchor, prior)])
    means = _means(cues)[..., None]
    cues = cues.swapaxes(0, 1)
    # Where a cue is absent, its mean over the image takes over.
    small, medium, large = (at(_blur(cues, sigma)) + 1e-3 * means for sigma in SIGMAS)
    level = np.log(colour[1] / colour[1].mean() + 0.02)
    texture = np.log(cues[1, cue.EDGES] / means[1, cue.EDGES] + 0.01)
    near = np.concatenate([at(own)[:, None], _chroma(small), _chroma(medium)], axis=1)

    fields = [_integrate(own, lit, step) + anchor[:, None, None] for step in EDGE_HEIGHTS]
    weights = np.sqrt(colour[1]) * lit
    ranks, quantiles = zip(
        *(_order(each, prior[2], weights) for each in (own, fields[0])), strict=True
    )
    overall = np.concatenate([_chroma(means[..., 0]), _sides(cues, means), *quantiles], axis=1)
    far = [
        _chroma(large),
        _chroma(at(cues[:, SHARP]) + 1e-3 * means[:, SHARP]),
        at(np.stack(fields, axis=1)),
        overall[..., None].repeat(near.shape[-1], axis=-1),
    ]
    support = [np.log(each[1, TELLING] / means[1, TELLING]) for each in (small, medium)]
    setting = np.concatenate([*support, at(np.array([*ranks, *_setting(level)]))])
    return Features(
        (near, at(np.array([level, texture]))), (np.concatenate(far, axis=1), setting), anchor
    )


def log_chroma(logs: np.ndarray) -> np.ndarray:
    """The chroma (2, ...) of log colours (3, ...)."""
    return logs[1] - logs[::2]


def _chroma(colours: np.ndarray) -> np.ndarray:
    return log_chroma(np.log(colours))


def _means(cues: np.ndarray) -> np.ndarray:
    """Each cue's mean (3, cue). One that is absent, as edges are on a flat image, is the colour."""
    means = cues.mean(axis=(2, 3))
    return (means + 1e-9 * (means[cue.COLOUR] + 1e-6 * means[cue.COLOUR].max())).T


def _plausible(
    colour: np.ndarray, own: np.ndarray, anchor: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Further cues: the cells whose `own` chroma is near the anchor, or near a training light."""
    apart = np.square(own - anchor[:, None, None]).sum(axis=0)
    unusual = np.square(np.tensordot(prior[1:], own - prior[0, :, None, None], 1)).sum(axis=0)
    costs = [*(apart / (2 * width**2) for width in ANCHOR_WIDTHS), unusual / 2, unusual / 8]
    return colour * np.exp(-np.minimum(costs, 16))[:, None]


def _sides(cues: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The chromas (2, k) of some cues towards the left and towards the right."""
    chosen = [cue.EVENED, cue.WHITEST, cue.HIGHLIGHTS, cue.GREYEST]
    across = _centres(cues.shape[-1])
    sums = cues[:, chosen].sum(axis=2) @ np.stack([(1 - across) ** 3, across**3], axis=1)
    return _chroma(sums + 1e-3 * means[:, chosen]).reshape(2, -1)


def _order(
    chromas: np.ndarray, axis: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's rank (y, x) along the lights' `axis`, and the chromas (2, k) at some ranks."""
    flat = chromas.reshape(2, -1)
    places = axis @ flat
    # Soft bins, unlike sorting, let no rounding error reorder cells of one colour.
    low, span = places.min(), np.ptp(places) + 0.1
    position = (places - low) * (63 / span)
    below = position.astype(int)
    above = weights.ravel() * (position - below)
    votes = np.bincount(below, weights.ravel() - above, 65) + np.bincount(below + 1, above, 65)
    shares = (np.cumsum(votes) - votes / 2) / votes.sum()
    ranks = np.interp(position, np.arange(65), shares).astype(np.float32)
    nearness = np.exp(-np.minimum(np.abs(ranks - QUANTILES[:, None]) * 30, 20))
    nearness *= weights.ravel()
    return ranks.reshape(weights.shape), flat @ nearness.T / nearness.sum(axis=1)


def _setting(level: np.ndarray) -> list[np.ndarray]:
    """Planes that say where a cell is, and which way the log brightness `level` runs there."""
    down, across = np.meshgrid(*map(_centres, level.shape), indexing="ij")
    planes = [down, across, np.abs(across - 0.5)]
    for sigma in (0.7, 2, 5):
        smooth = _blur(level, sigma)
        slopes = np.zeros((2, *level.shape), np.float32)
        for slope, (one, other) in zip(slopes, NEIGHBOURS, strict=True):
            step = smooth[one] - smooth[other]
            slope[one] += step
            slope[other] += step
        planes += [level - smooth, *np.tanh(1.5 * sigma * slopes)]
    return planes


def _centres(size: int) -> np.ndarray:
    return (np.arange(size, dtype=np.float32) + 0.5) / size


def _blur(planes: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur that stops at the border. At this size, matrices are fastest."""
    height, width = planes.shape[-2:]
    return _gaussian(height, sigma) @ planes @ _gaussian(width, sigma).T


@lru_cache(1024)
def _gaussian(size: int, sigma: float) -> np.ndarray:
    distance = np.abs(np.arange(size)[:, None] - np.arange(size)) / sigma
    weights = np.exp(-0.5 * distance.clip(0, 5) ** 2) * (distance < 5)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _integrate(chromas: np.ndarray, lit: np.ndarray, edge_height: float) -> np.ndarray:
    """The field, of mean 0, whose gradients best match the gentle ones of `chromas` (2, y, x)."""
    divergence = np.zeros_like(chromas)
    for one, other in NEIGHBOURS:
        step = (chromas[one] - chromas[other]) * (lit[one] & lit[other])
        step *= np.exp(-np.minimum(np.square(step).sum(axis=0) / edge_height**2, 20))
        divergence[one] += step
        divergence[other] -= step
    (down, along_y), (across, along_x) = map(_cosines, lit.shape)
    stiffness = along_y[:, None] + along_x
    stiffness[0, 0] = np.inf
    return down.T @ (down @ divergence @ across.T / stiffness) @ across


@lru_cache(128)
def _cosines(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The orthonormal DCT-II, and the Laplacian's eigenvalue for each of its rows."""
    frequency = np.pi * np.arange(size) / size
    basis = np.cos(frequency[:, None] * (np.arange(size) + 0.5))
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    return basis.astype(np.float32), (2 - 2 * np.cos(frequency)).astype(np.float32)
