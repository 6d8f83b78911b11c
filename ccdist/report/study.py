"""The tables of Zakizadeh and Finlayson's comparison of recovery and reproduction error."""

import math

import pandas as pd
import xarray as xr

from ccdist.analysis.correlation import correlation
from ccdist.analysis.ranks import best_parameters, rank_agreement
from ccdist.analysis.rows import BOTH_ERRORS, By, column
from ccdist.report.formats import Table
from ccdist.report.tables import as_frame, footnotes


def correlations(results: xr.Dataset, *, by: By = None) -> Table:
    """Pearson's r between the two errors, over all rows and within scenes."""
    frame, groups = as_frame(correlation(results, by=by).compute())
    columns = ["n", "r", "reason", "scenes", "within_scene_r", "within_scene_reason"]
    frame = frame.filter(["estimator", *groups, *columns])
    shown = [name for name in frame if not (name.endswith("reason") and frame[name].eq("").all())]
    notes = ["within_scene_r is the mean of r over those scenes."] if "scenes" in frame else []
    return Table(
        "Pearson's r between recovery and reproduction error",
        frame,
        shown,
        notes=[*notes, *footnotes(results)],
        groups=groups,
    )


def rank_switches(results: xr.Dataset, statistic: str = "median") -> Table:
    """Ranks under each error, with the changed ones in bold."""
    found = rank_agreement(results, statistic)
    names = ["recovery_error", "recovery_rank", "reproduction_error", "reproduction_rank"]
    frame = pd.DataFrame({name: column(found, name) for name in ("estimator", *names, "switched")})
    moved = int(frame["switched"].sum())
    notes = [f"{moved} of {len(frame)} estimators change rank; equivalent labels count once."]
    if not math.isnan(found["kendall_p"]):
        notes.append(
            f"Over all of them, Spearman's coefficient is {found['spearman'].item():.3f} and "
            f"Kendall's tau {found['kendall_tau'].item():.3f} "
            f"(p = {found['kendall_p'].item():.2g})."
        )
    if moved > 1:
        verdict = "significant" if found["switched_significant"] else "not significant"
        notes.append(
            f"Over those that moved, Kendall's T is {found['switched_t'].item()} against a 99.5% "
            f"quantile of {found['switched_threshold'].item()}: {verdict} by Finlayson and "
            "Zakizadeh's rule, which only asks whether agreement fails to show."
            + (" With fewer than six, it always does." if moved < 6 else "")
        )
    return Table(
        f"Ranks by {statistic} error in degrees",
        frame,
        list(frame),
        pd.DataFrame(dict.fromkeys(names[1::2], frame["switched"])),
        [*notes, *footnotes(results)],
    )


def parameter_choices(results: xr.Dataset, statistic: str = "mean") -> Table:
    """The best setting under each error, for the algorithms that ran with several."""
    found = best_parameters(results, statistic)
    frame = pd.DataFrame({"algorithm": column(found, "algorithm")})
    for metric in BOTH_ERRORS:
        frame[f"best_by_{metric.removesuffix('_error')}"] = found["estimator"].sel(metric=metric)
        frame[metric] = found["error"].sel(metric=metric)
    algorithms = pd.Series(column(results, "algorithm"))
    swept = algorithms[algorithms.duplicated()]
    frame = frame[frame["algorithm"].isin(swept)].reset_index(drop=True)
    note = "These were chosen on the errors shown, which therefore flatter them."
    return Table(
        f"Best parameters by {statistic} error in degrees",
        frame,
        list(frame),
        notes=[note, *footnotes(results)],
    )
