"""Paired tests of whether one estimator beats another."""

from functools import partial
from typing import Literal, get_args

import numpy as np
import pandas as pd
import xarray as xr

from ccdist.analysis.rows import check_choice, column, errors_of, row_dimension, scene_codes
from ccdist.analysis.selection import distinct, sel

Test = Literal["sign", "wilcoxon"]
Unit = Literal["scene", "image"]


def paired_tests(
    results: xr.Dataset,
    metric: str = "recovery_error",
    *,
    test: Test = "sign",
    against: str | None = None,
    per: Unit = "scene",
    alpha: float = 0.05,
) -> xr.Dataset:
    """Every estimator against every `rival`, or against one, with Holm's correction.

    Two estimators are compared on the rows that both scored. Those are averaged per scene (per
    image, where scenes are unknown), because views of one scene are not independent. `verdict` is
    +1 where the estimator is significantly better than the rival, -1 where worse, and else 0.
    """
    check_choice("test", test, get_args(Test))
    check_choice("per", per, get_args(Unit))
    once = distinct(results)
    labels = column(once, "estimator")
    units = scene_codes(results) if per == "scene" else pd.factorize(column(results, "image"))[0]
    errors = np.ascontiguousarray(
        errors_of(once, metric).transpose("estimator", row_dimension(results)).values
    )
    rivals = np.arange(len(labels))
    pairs = np.transpose(np.triu_indices(len(labels), 1))
    if against is not None:
        identity = "key" if "key" in results.coords else "estimator"
        wanted = column(sel(results, estimator=against), identity)[0]
        rivals = np.flatnonzero(column(once, identity) == wanted)
        pairs = np.array([(a, rivals[0]) for a in range(len(labels)) if a != rivals[0]], int)
    a, b = pairs.reshape(-1, 2).T
    compare = partial(_compare, test, units if units.max() + 1 < len(units) else None)
    outcomes = [compare(errors[i], errors[j]) for i, j in zip(a, b, strict=True)]
    wins, losses, lead, p_value = np.reshape(outcomes, (-1, 4)).T
    if test == "sign":
        p_value = _sign_test(wins, losses)
    p_holm = holm(p_value)
    verdict = np.sign(lead) * (p_holm < alpha)

    def matrix(forward: np.ndarray, backward: np.ndarray, diagonal: float) -> xr.Variable:
        square = np.full((len(labels), len(labels)), diagonal)
        square[a, b], square[b, a] = forward, backward
        return xr.Variable(("estimator", "rival"), square[:, rivals])

    return xr.Dataset(
        {
            "wins": matrix(wins, losses, 0),
            "losses": matrix(losses, wins, 0),
            "p_value": matrix(p_value, p_value, np.nan),
            "p_holm": matrix(p_holm, p_holm, np.nan),
            "verdict": matrix(verdict, -verdict, 0),
        },
        {"estimator": labels, "rival": labels[rivals]},
        {"metric": metric, "test": test, "per": per, "alpha": alpha},
    )


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment of a family of p-values (Holm, 1979).

    >>> holm(np.array([0.01, 0.04, 0.03])).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def _compare(
    test: Test, units: np.ndarray | None, errors: np.ndarray, rival: np.ndarray
) -> tuple[float, float, float, float]:
    """Wins, losses, a number that is positive if `errors` leads, and Wilcoxon's p-value."""
    from scipy.stats import rankdata, wilcoxon

    gains = rival - errors
    if units is not None:
        both = np.isfinite(gains)
        gains = np.bincount(units[both], gains[both]) / np.bincount(units[both]).clip(1)
    wins, losses = int(np.count_nonzero(gains > 0)), int(np.count_nonzero(gains < 0))
    if test == "sign" or not wins + losses:
        return wins, losses, wins - losses, 1.0
    gains = gains[np.abs(gains) > 0].astype(np.float64)
    return wins, losses, np.sign(gains) @ rankdata(np.abs(gains)), wilcoxon(gains).pvalue


def _sign_test(wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
    from scipy.stats import binom

    return np.minimum(2 * binom.cdf(np.minimum(wins, losses), wins + losses, 0.5), 1)
