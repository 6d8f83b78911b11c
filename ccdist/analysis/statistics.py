"""The field's statistics of one estimator's errors, for many groups of rows at once."""

from typing import Literal

import numpy as np

from ccdist.core.status import Status

Quartiles = Literal["hazen", "floor"]
COUNTS = ("n", "failures", "relaxed", "unscored")
STATISTICS = ("mean", "median", "trimean", "best25", "worst25", "rms", "p95", "max", "geomean")


def count_outcomes(
    errors: np.ndarray, status: np.ndarray, codes: np.ndarray, groups: int
) -> np.ndarray:
    """`COUNTS` by group. Every row is scored (`n`), a failure, or unscored for want of truth."""
    scored = np.isfinite(errors)
    failed = status > Status.RELAXED
    kinds = (scored, failed & ~scored, status == Status.RELAXED, ~failed & ~scored)
    if groups == 1:
        return np.array([[np.count_nonzero(kind)] for kind in kinds])
    return np.array([np.bincount(codes[kind], minlength=groups) for kind in kinds])


def describe_errors(
    errors: np.ndarray, codes: np.ndarray, groups: int, quartiles: Quartiles
) -> np.ndarray:
    """`STATISTICS` by group, over the finite errors.

    >>> found = describe_errors(np.arange(1.0, 9), np.zeros(8, int), 1, "hazen")
    >>> found[:5, 0].tolist()
    [4.5, 4.5, 4.5, 1.5, 7.5]
    """
    found = np.full((len(STATISTICS), groups), np.nan)
    values, counts = _sort_within_groups(errors, codes, groups)
    if not len(values):
        return found
    n = counts[counts > 0]
    first = np.cumsum(n) - n

    def quantile(fraction: float) -> np.ndarray:
        position = np.clip(n * fraction - 0.5, 0, n - 1)
        below, above = (values[first + side(position).astype(int)] for side in (np.floor, np.ceil))
        return below + (above - below) * (position % 1)

    def mean_where(chosen: np.ndarray) -> np.ndarray:
        counts = np.add.reduceat(chosen, first, dtype=int)
        return np.add.reduceat(values[chosen], np.cumsum(counts) - counts) / counts

    median = quantile(0.5)
    if quartiles == "hazen":
        lower, middle, upper = quantile(0.25), median, quantile(0.75)
        best, worst = values <= np.repeat(lower, n), values >= np.repeat(upper, n)
    else:
        a, b, c = (first + np.maximum(n * quarters // 4, 1) - 1 for quarters in (1, 2, 3))
        lower, middle, upper = values[a], values[b], values[c]
        positions = np.arange(len(values))
        best, worst = positions <= np.repeat(a, n), positions >= np.repeat(c, n)
    mean = np.add.reduceat(values, first) / n
    five = [mean, median, (lower + 2 * middle + upper) / 4, mean_where(best), mean_where(worst)]
    rms = np.sqrt(np.add.reduceat(values * values, first) / n)
    geomean = np.prod(five, axis=0) ** (1 / 5)
    found[:, counts > 0] = [*five, rms, quantile(0.95), values[first + n - 1], geomean]
    return found


def _sort_within_groups(
    errors: np.ndarray, codes: np.ndarray, groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """The finite errors, group after group and rising in each, and how many each group has."""
    scored = np.isfinite(errors)
    values = errors[scored]
    if groups == 1:
        return np.sort(values).astype(np.float64), np.array([len(values)])
    # Narrow integers get NumPy's radix sort.
    codes = codes[scored].astype(np.min_scalar_type(groups))
    rising = np.argsort(values)
    order = rising[np.argsort(codes[rising], kind="stable")]
    return values[order].astype(np.float64), np.bincount(codes, minlength=groups)
