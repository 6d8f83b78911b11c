"""Whether the two errors rank estimators, and choose parameters, alike."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ccdist.analysis.rows import BOTH_ERRORS, check_choice, column
from ccdist.analysis.selection import distinct, parameters_of
from ccdist.analysis.statistics import STATISTICS
from ccdist.analysis.summary import summary

MAX_EXACT = 170  # beyond this, n! overflows and the normal approximation is close
SWITCH_QUANTILE = 0.995


def rank_agreement(results: xr.Dataset, statistic: str = "median") -> xr.Dataset:
    """Estimators ranked by one statistic of each error, best first, with `switched` marked.

    `spearman` and `kendall_tau` cover all estimators, with two-sided p-values. The `switched_`
    values follow Finlayson and Zakizadeh (BMVC 2014): Kendall's T over only the estimators that
    moved, called a significant switch when below its 99.5% null quantile. Equivalent labels count
    once, and estimators with nothing scored are left out.
    """
    scores = _scores(distinct(results), statistic).dropna("estimator")
    scores = scores.isel(estimator=np.argsort(scores["recovery_error"].values, kind="stable"))
    first, second = (
        pd.Series(scores[name].values).rank(method="min").to_numpy(int) for name in BOTH_ERRORS
    )
    switched = first != second
    spearman, spearman_p = _spearman(first, second)
    tau, tau_p = _kendall(first, second, "two-sided")
    return scores.assign(
        recovery_rank=("estimator", first),
        reproduction_rank=("estimator", second),
        switched=("estimator", switched),
        spearman=spearman,
        spearman_p=spearman_p,
        kendall_tau=tau,
        kendall_p=tau_p,
        **_switch_test(first[switched], second[switched]),
    )


def best_parameters(results: xr.Dataset, statistic: str = "mean") -> xr.Dataset:
    """Each algorithm's best estimator under each error, with dimensions (algorithm, metric).

    The choice sees the errors that it reports, so they flatter it: `best_grey_edge` tunes fairly.
    """
    scores = _scores(results, statistic).dropna("estimator")
    frame = scores[list(BOTH_ERRORS)].reset_coords(drop=True).to_dataframe().reset_index(drop=True)
    by_algorithm = frame.groupby(column(scores, "algorithm"), sort=False)
    winners = by_algorithm.idxmin()
    dims = ("algorithm", "metric")
    rows = winners.to_numpy(int)
    settings = {name: (dims, column(scores, name)[rows]) for name in parameters_of(scores)}
    return xr.Dataset(
        {
            "estimator": (dims, column(scores, "estimator")[rows]),
            "error": (dims, by_algorithm.min().to_numpy()),
            **settings,
        },
        {"algorithm": winners.index.to_numpy(object), "metric": list(BOTH_ERRORS)},
        scores.attrs,
    )


def _scores(results: xr.Dataset, statistic: str) -> xr.Dataset:
    check_choice("statistic", statistic, STATISTICS)
    scores = {name: summary(results, name)[statistic] for name in BOTH_ERRORS}
    return xr.Dataset(scores, attrs={"statistic": statistic}).compute()


def _varied(first: np.ndarray, second: np.ndarray) -> bool:
    return min(len(set(first)), len(set(second))) > 1


def _spearman(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    from scipy.stats import spearmanr

    return tuple(spearmanr(first, second)) if _varied(first, second) else (math.nan, math.nan)


def _kendall(first: np.ndarray, second: np.ndarray, alternative: str) -> tuple[float, float]:
    from scipy.stats import kendalltau

    if not _varied(first, second):
        return math.nan, math.nan
    exact = len(set(first)) == len(set(second)) == len(first) <= MAX_EXACT
    method = "exact" if exact else "asymptotic"
    if not exact and len(first) < 3:
        return math.nan, math.nan
    return tuple(kendalltau(first, second, method=method, alternative=alternative))


def _switch_test(first: np.ndarray, second: np.ndarray) -> dict[str, Any]:
    agreement = np.sign(first[:, None] - first) * np.sign(second[:, None] - second)
    t, threshold = int(agreement.sum()) // 2, _null_quantile(len(first))
    return {
        "switched_spearman": _spearman(first, second)[0],
        "switched_t": t,
        "switched_threshold": threshold,
        "switched_p": _kendall(first, second, "greater")[1],
        "switched_significant": t < threshold,
    }


def _null_quantile(n: int) -> int:
    """The upper quantile of concordant minus discordant pairs between unrelated rankings.

    >>> _null_quantile(6)
    13
    """
    from scipy.stats import norm

    if n > MAX_EXACT:
        return math.ceil(norm.ppf(SWITCH_QUANTILE) * math.sqrt(n * (n - 1) * (2 * n + 5) / 18))
    # The k-th item is concordant with 0 to k - 1 earlier ones, each equally likely.
    chances = np.ones(1)
    for k in range(2, n + 1):
        chances = np.convolve(chances, np.full(k, 1 / k))
    concordant = int(np.searchsorted(np.cumsum(chances), SWITCH_QUANTILE))
    return 2 * concordant - n * (n - 1) // 2
