"""Minkowski norms of an image's Gaussian derivatives, for a whole sweep in one pass."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ccdist.core.filters import border_width, counted_bits, gaussian_taps
from ccdist.core.frame import Frame, read_only
from ccdist.core.frame_kernels import decode_tile
from ccdist.core.lanes import BLOCK, LANES
from ccdist.core.norm_kernels import TILE_HEIGHT, WHOLE_POWERS, add_tile, sum_integers
from ccdist.core.regions import Regions

Member = tuple[int, float, float]  # order, p, sigma

_GREY_WORLD = (0, 1, 0)
_LINE = 16  # float32 values in a cache line
_TILE_WIDTH = 256  # with its halo, a tile fits the second-level cache
# The brightest value is scaled to just under 2 ** 58. The squares of its derivatives then fit in
# float32, and so do those of a region that is 1e30 times darker.
_PEAK_EXPONENT = 58
_NO_LABELS = read_only(np.empty((0, 0)), np.int32)


@dataclass(frozen=True)
class _Plan:
    """A sweep in the form that `add_tile` takes, and where each member finds its sum."""

    filters: np.ndarray
    taps: np.ndarray
    higher: bool  # whether any whole p above 1 is wanted
    powers: np.ndarray
    response_count: int
    sum_slots: np.ndarray
    peak_slots: np.ndarray
    relative: np.ndarray  # whether the sum is of fractions of the peak
    roots: np.ndarray


def minkowski_norms(frame: Frame, regions: Regions, members: tuple[Member, ...]) -> np.ndarray:
    """Each member's norms (channel, region, member), each triple in a scale of its own.

    They are negative where no pixel counts.
    """
    counted, whole_image = counted_bits(frame), regions.count == 1
    plain = _integer_sums(frame, counted) if whole_image and _GREY_WORLD in members else None
    if plain is not None and members == (_GREY_WORLD,):
        return plain
    plan = _plan(members)
    sums = _gather(frame, counted, regions, plan).reshape(3, regions.count, -1)
    norms, peaks = sums.take(plan.sum_slots, axis=2), sums.take(plan.peak_slots, axis=2)
    with np.errstate(invalid="ignore"):
        norms /= norms.max(axis=0)  # keeps the root of a small p in range
        norms **= plan.roots
    np.multiply(norms, peaks, out=norms, where=plan.relative)
    np.copyto(norms, peaks, where=peaks <= 0)
    if plain is not None:  # the same bits alone and in a sweep
        norms[..., [member == _GREY_WORLD for member in members]] = plain
    return norms


def _integer_sums(frame: Frame, counted: np.ndarray) -> np.ndarray | None:
    """Grey world's sums (3, 1, 1) straight from integer pixels, or None where that cannot be."""
    rows, levels, _ = frame.source
    black = float(levels[0])
    whole = rows.dtype.kind == "u" and black.is_integer() and 0 <= black < 256**rows.itemsize
    if not whole:
        return None
    if not counted.any():
        return np.full((3, 1, 1), -1.0)
    # Narrow sums are quick, and a band is too short to overflow them.
    band, sums = 256**rows.itemsize, np.zeros(rows.shape[1])
    for top in range(0, len(rows), band):
        columns, lines = np.zeros(rows.shape[1], f"u{2 * rows.itemsize}"), slice(top, top + band)
        sum_integers(rows[lines], rows.dtype.type(black), counted[lines], columns)
        sums += columns
    sums = np.ones(frame.shape[1]) @ sums.reshape(-1, 3)
    return (sums * levels[2:])[:, None, None]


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
    starts = len(slots) * np.array([responses.index((order, sigma)) for order, _, sigma in members])
    return _Plan(
        filters=filters,
        taps=taps.reshape(len(sigmas), -1),
        higher=any(p in whole[1:] for _, p, _ in members),
        powers=np.array([min(p, 1e30) for p in others], np.float64),
        response_count=len(responses),
        sum_slots=starts + [slots[p] for _, p, _ in members],
        peak_slots=starts + slots[math.inf],
        relative=np.array([p not in whole for _, p, _ in members]),
        roots=np.array([1 / p for _, p, _ in members]),
    )


def _gather(frame: Frame, counted: np.ndarray, regions: Regions, plan: _Plan) -> np.ndarray:
    """The `sums` of `add_tile`, over the whole frame."""
    height, width = frame.shape
    halo = int(plan.filters[-1, 0])
    rows, levels, peak = frame.source
    levels = levels.copy()
    levels[2:] *= 2.0 ** (_PEAK_EXPONENT - math.frexp(peak)[1])
    holes, nearest = frame.filling(math.ceil(halo * math.sqrt(2)))
    labels = _NO_LABELS if regions.count == 1 else _checked_labels(frame, regions)

    sums = np.zeros((3, regions.count, plan.response_count, WHOLE_POWERS + len(plan.powers) + 1))
    sums[..., -1] = -1
    guesses = np.full((3, plan.response_count), 2.0**_PEAK_EXPONENT)
    # An odd number of cache lines a row spreads a column over all of the cache's sets.
    stride = _LINE * (
        (math.ceil(min(width, _TILE_WIDTH) / _LINE) + math.ceil(2 * halo / _LINE)) | 1
    )
    tile = _aligned((3 * (min(height, TILE_HEIGHT) + 2 * halo) + BLOCK) * stride)
    scratch = _aligned((4 * TILE_HEIGHT + 3 * (TILE_HEIGHT + 2 * halo + BLOCK)) * LANES)
    latest = np.zeros(regions.count, np.int64)
    pieces = np.empty((TILE_HEIGHT * min(regions.count, LANES), 3), np.int64)
    masks = np.empty((len(pieces), TILE_HEIGHT), np.uint16)
    for top in range(0, height, TILE_HEIGHT):
        lines = min(TILE_HEIGHT, height - top) + 2 * halo
        planes = tile[: 3 * lines * stride].reshape(3, lines, stride)
        for left in range(0, width, _TILE_WIDTH):
            decode_tile(rows, levels, holes, nearest, top - halo, left - halo, planes)
            add_tile(
                planes, halo, top, left, min(left + _TILE_WIDTH, width), width, counted, labels,
                plan.filters, plan.taps, plan.higher, plan.powers, guesses,
                scratch, latest, pieces, masks, sums,
            )  # fmt: skip
    return sums


def _checked_labels(frame: Frame, regions: Regions) -> np.ndarray:
    """The label map, once it is sure not to lead the kernel out of bounds."""
    labels = read_only(np.asarray(regions.labels), np.int32)
    if labels.shape != frame.shape or labels.view(np.uint32).max() >= regions.count:
        raise ValueError(f"Labels must have shape {frame.shape} and be below {regions.count}.")
    return labels


def _aligned(size: int) -> np.ndarray:
    """Float32 zeros that start on a cache line."""
    memory = np.zeros(size + _LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % _LINE
    return memory[start : start + size]
