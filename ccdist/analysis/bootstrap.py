"""Percentile bootstrap intervals for the mean and median, resampling whole scenes."""

from bisect import bisect_left
from functools import lru_cache

import numpy as np

BOUNDS = ("mean_low", "mean_high", "median_low", "median_high")
RESAMPLES = 1000
MAX_BLOCKS = 1000


def deal_into_blocks(scenes: np.ndarray) -> np.ndarray:
    """Each row's resampling unit: its scene, or with very many, a random block of scenes.

    Random blocks are as independent as the scenes in them, so the interval is the same, and its
    cost stops growing with the dataset.
    """
    count = scenes.max(initial=0) + 1
    if count <= MAX_BLOCKS:
        return scenes
    return np.random.default_rng(0).permutation(count)[scenes] % MAX_BLOCKS


def bootstrap_bounds(errors: np.ndarray, blocks: np.ndarray, coverage: float) -> list[float]:
    """`BOUNDS` over the finite errors; NaN when fewer than two blocks have any."""
    scored = np.isfinite(errors)
    errors, blocks = errors[scored], blocks[scored]
    present = np.bincount(blocks) > 0
    count = int(present.sum())
    if count < 2:
        return [np.nan] * len(BOUNDS)
    order = np.argsort(errors)
    errors, blocks = errors[order], (np.cumsum(present) - 1)[blocks[order]]
    draws = _draws(count)

    def resampled(rows: int, weights: np.ndarray | None = None) -> np.ndarray:
        return draws @ np.bincount(blocks[:rows], weights, count).astype(np.float32)

    tails = [(1 - coverage) / 2, (1 + coverage) / 2]
    sizes = resampled(len(errors))
    means = np.quantile(resampled(len(errors), errors) / sizes, tails)

    def share_of_medians_up_to(rank: int) -> float:
        return float(np.mean(2 * resampled(rank + 1) >= sizes))

    # That share rises with the rank, so bisection finds each bound with no resample sorted.
    ranks = [
        bisect_left(range(len(errors) - 1), tail, key=share_of_medians_up_to) for tail in tails
    ]
    return [*means, *errors[ranks]]


@lru_cache(maxsize=8)
def _draws(blocks: int) -> np.ndarray:
    """How often each resample draws each block. Seeded, so all estimators meet the same ones."""
    even = np.full(blocks, 1 / blocks)
    return np.random.default_rng(0).multinomial(blocks, even, RESAMPLES).astype(np.float32)
