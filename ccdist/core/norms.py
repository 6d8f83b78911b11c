"""Minkowski norms of an image's Gaussian derivatives, for a whole sweep in one pass."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ccdist.core.filters import border_width, counted_bits, gaussian_taps
from ccdist.core.frame import Frame, read_only
from ccdist.core.frame_kernels import decode_tile
from ccdist.core.lanes import LANES
from ccdist.core.norm_kernels import TILE_HEIGHT, WHOLE_POWERS, add_tile
from ccdist.core.regions import Regions

Member = tuple[int, float, float]  # order, p, sigma

TILE_WIDTH = 256  # with its halo, a tile fits the second-level cache
# The brightest value is scaled to just under 2 ** 58. The squares of its derivatives then fit in
# float32, and so do those of a region that is 1e30 times darker.
_PEAK_EXPONENT = 58
_NO_LABELS = read_only(np.empty((0, 0)), np.int32)


@dataclass(frozen=True)
class _Plan:
    """A sweep in the form that `add_tile` takes, and where each member finds its sum."""

    filters: np.ndarray
    taps: np.ndarray
    powers: np.ndarray
    responses: np.ndarray
    slots: np.ndarray
    roots: np.ndarray


def minkowski_norms(frame: Frame, regions: Regions, members: tuple[Member, ...]) -> np.ndarray:
    """Each member's norms (channel, region, member), each triple in a scale of its own.

    They are negative where no pixel counts.
    """
    plan = _plan(members)
    sums = np.moveaxis(_gather(frame, regions, plan), 2, 0)
    peaks, chosen = sums[..., -1][..., plan.responses], sums[:, :, plan.responses, plan.slots]
    # Dividing by the largest channel keeps the root of a small p in range.
    chosen = np.maximum(chosen, 1e-300) / np.maximum(chosen.max(axis=0), 1e-300)
    return np.where(peaks > 0, peaks * chosen**plan.roots, peaks)


@lru_cache(maxsize=64)
def _plan(members: tuple[Member, ...]) -> _Plan:
    sigmas = sorted({sigma for _, _, sigma in members})
    responses = list(dict.fromkeys((order, sigma) for order, _, sigma in members))
    whole = range(1, WHOLE_POWERS + 1)
    others = sorted({p for _, p, _ in members} - {*whole, math.inf})
    slots = {p: slot for slot, p in enumerate([*whole, *others, math.inf])}

    filters = np.full((len(sigmas), 5), -1)
    taps = np.zeros((len(sigmas), len(gaussian_taps(sigmas[-1], 0)) // 2 + 1, 3), np.float32)
    for index, (order, sigma) in enumerate(responses):
        row, radius = sigmas.index(sigma), len(gaussian_taps(sigma, 0)) // 2
        filters[row, [0, 1, 2 + order]] = radius, border_width(sigma), index
        for each in range(order + 1):
            taps[row, : radius + 1, each] = gaussian_taps(sigma, each)[radius:]
    return _Plan(
        filters,
        taps,
        np.minimum(np.array(others, np.float64), 1e30),
        np.array([responses.index((order, sigma)) for order, _, sigma in members]),
        np.array([slots[p] for _, p, _ in members]),
        np.array([1 / p for _, p, _ in members]),
    )


def _gather(frame: Frame, regions: Regions, plan: _Plan) -> np.ndarray:
    """Sums (region, response, channel, power) relative to the last, which is the peak or -1."""
    height, width = frame.shape
    halo = plan.taps.shape[1] - 1
    rows, levels, peak = frame.source
    levels = levels.copy()
    levels[2:] *= 2.0 ** (_PEAK_EXPONENT - math.frexp(peak)[1])
    holes, nearest = frame.filling(math.ceil(halo * math.sqrt(2)))
    counted = counted_bits(frame)
    labels = _NO_LABELS if regions.labels is None else read_only(regions.labels, np.int32)

    shape = regions.count, plan.responses.max() + 1, 3, WHOLE_POWERS + len(plan.powers) + 1
    sums = np.zeros(shape)
    sums[..., -1] = -1
    # An odd number of cache lines a row spreads a column over all of the cache's sets.
    stride = LANES * (math.ceil((min(width, TILE_WIDTH) + 2 * halo) / LANES) + 1 | 1)
    tile = _aligned(3 * (min(height, TILE_HEIGHT) + 2 * halo) * stride)
    scratch = _aligned((7 * TILE_HEIGHT + 6 * halo) * LANES)
    latest = np.zeros(regions.count, np.int64)
    pieces = np.empty((TILE_HEIGHT * min(regions.count, LANES), 3), np.int64)
    masks = np.empty((len(pieces), TILE_HEIGHT), np.uint16)
    for top in range(0, height, TILE_HEIGHT):
        lines = min(TILE_HEIGHT, height - top) + 2 * halo
        planes = tile[: 3 * lines * stride].reshape(3, lines, stride)
        for left in range(0, width, TILE_WIDTH):
            decode_tile(rows, levels, holes, nearest, top - halo, left - halo, planes)
            add_tile(
                planes, halo, top, left, min(left + TILE_WIDTH, width), width, counted, labels,
                plan.filters, plan.taps, plan.powers, scratch, latest, pieces, masks, sums,
            )  # fmt: skip
    return sums


def _aligned(size: int) -> np.ndarray:
    """Uninitialised float32 that starts on a cache line."""
    memory = np.empty(size + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + size]
