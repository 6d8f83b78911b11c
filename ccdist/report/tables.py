"""The tables of a result set."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd
import xarray as xr

from ccdist.analysis.bootstrap import BOUNDS
from ccdist.analysis.rows import By, as_names, column, errors_of, group, row_dimension
from ccdist.analysis.selection import require_estimators
from ccdist.analysis.statistics import COUNTS, STATISTICS, Quartiles
from ccdist.analysis.summary import summary
from ccdist.core.angles import unit
from ccdist.exceptions import InputError
from ccdist.report.formats import Table
from ccdist.report.formats import render as render
from ccdist.store.schema import CHANNELS

TITLES = {
    "recovery_error": "Recovery error in degrees, per {row}",
    "reproduction_error": "Reproduction error in degrees, per {row}",
    "map_error": "Per-pixel error of the global estimate in degrees, averaged per image first",
    "local_map_error": "Per-pixel error of local estimates in degrees, averaged per image first",
}
USUAL = ("mean", "median", "trimean", "best25", "worst25", "rms", "max")
UNCHANGED_BELOW_DEGREES = 1e-3


def leaderboard(
    results: xr.Dataset,
    *,
    metric: str = "recovery_error",
    by: By = None,
    quartiles: Quartiles = "hazen",
    geomean_over: str | None = None,
    interval: float | None = None,
) -> Table:
    """`summary` as a table, lowest mean first. Without any truth it gives the mean estimates."""
    require_estimators(results)
    found = summary(
        results, metric, by=by, quartiles=quartiles, geomean_over=geomean_over, interval=interval
    ).compute()
    row = row_dimension(results)
    title = TITLES[metric].format(row=row)
    statistics = [*USUAL, *(BOUNDS if interval else ())]
    counts = _counts_worth_showing(found)
    notes = _count_notes(found)
    if geomean_over:
        notes.append(f"Statistics are geometric means over each {geomean_over}.")
    if interval:
        notes.append(
            f"Intervals are {interval:.0%}, from resampling scenes (or images without one)."
        )
    if quartiles == "floor":
        notes.append("Quartiles follow the floor-index rule.")
    if not found["n"].any() and found["unscored"].any():
        notes = []
        title = f"Mean estimated light as unit RGB, per {row} (there is no truth to score against)"
        found = found.assign(_mean_lights(results, by, found["n"].dims))
        statistics, counts = list(CHANNELS), [name for name in counts if name != "n"]
    frame, groups = as_frame(found)
    frame = _best_first(frame, groups, "mean")
    return Table(
        title,
        frame,
        ["estimator", *groups, *counts, *statistics],
        _lowest(frame, groups, STATISTICS),
        [*notes, *footnotes(results)],
        groups,
    )


def map_errors(results: xr.Dataset, *, by: By = None) -> Table:
    """The global estimate's per-pixel error beside the local estimates': did they pay?"""
    metrics = [name for name in ("map_error", "local_map_error") if name in results]
    found = {metric: summary(results, metric, by=by).compute() for metric in metrics}
    columns = {
        f"{metric}{suffix}": found[metric][statistic]
        for statistic, suffix in (("mean", ""), ("median", "_median"))
        for metric in metrics
    }
    # Without superpixels, most estimators have only a global estimate to count.
    whole, local = (found[metrics[index]][list(COUNTS)] for index in (0, -1))
    counts = local.where(local["n"] > 0, whole)
    frame, groups = as_frame(counts.assign(columns))
    frame = _best_first(frame, groups, metrics[-1])
    return Table(
        "Per-pixel error against the truth maps in degrees, averaged per image first",
        frame,
        ["estimator", *groups, "n", "failures", *columns],
        _lowest(frame, groups, list(columns)),
        [
            "map_error scores one light for the whole image and local_map_error the local "
            "estimates; both are means over images.",
            *footnotes(results),
        ],
        groups,
    )


def changes(
    results: xr.Dataset,
    earlier: xr.Dataset,
    *,
    metric: str = "recovery_error",
    by: By = None,
    name: str = "the earlier results",
) -> Table:
    """What got better or worse, over the rows that both result sets scored."""
    row = row_dimension(results)
    places = _identities(earlier).get_indexer(_identities(results))
    if (places < 0).all():
        raise InputError(f"These results share no {row} with {name}. Choose another commit.")
    if row == "superpixel" and not np.array_equal(
        results["pixels"].values[places >= 0], earlier["pixels"].values[places[places >= 0]]
    ):
        raise InputError(f"The superpixels differ from those of {name}. Compare at image level.")
    now = results.isel({row: np.flatnonzero(places >= 0)})
    then = earlier.isel({row: places[places >= 0]})
    labels, old_labels = (pd.Index(column(each, "estimator")) for each in (now, then))
    sources = old_labels.get_indexer(labels)
    is_old = xr.Variable("estimator", sources >= 0)
    then = then.isel(estimator=sources.clip(0))
    after = errors_of(now, metric).variable
    before = errors_of(then, metric).variable.where(is_old)
    both = before.notnull() & after.notnull()

    def summarise(errors: xr.Variable, status: xr.Variable) -> xr.Dataset:
        found = summary(now.assign({metric: errors, "status": status}), metric, by=by).compute()
        return found.rename({name: f"user_{name}" for name in shown if name in found.coords})

    shown = ["n", "failures_before", "failures", "mean_before", "mean", "mean_change"]
    shown += ["median_before", "median", "median_change", "better", "worse"]
    status = now["status"].variable
    found = summarise(after.where(both | ~is_old), status)[[*COUNTS, "mean", "median"]]
    old = summarise(before.where(both), then["status"].variable.where(is_old, 0))
    found["failures_before"] = old["failures"]
    for statistic in ("mean", "median"):
        found[f"{statistic}_before"] = old[statistic]
        found[f"{statistic}_change"] = found[statistic] - old[statistic]
    for side, gain in (("better", before - after), ("worse", after - before)):
        found[side] = summarise(gain.where(gain > UNCHANGED_BELOW_DEGREES), status)["n"]
    frame, groups = as_frame(found)
    frame = _best_first(frame, groups, "mean_change")
    notes = [f"Compared on each {row} that both scored; better and worse count those that moved."]
    for word, only in (
        ("New", labels.difference(old_labels)),
        ("Dropped", old_labels.difference(labels)),
    ):
        if len(only):
            notes.append(f"{word}: {_list_some(list(only))}.")
    if (unshared := int((places < 0).sum())) > 0:
        notes.append(f"Left out, being new: {unshared:,} {row}s.")
    notes += [f"Before: {note}" for note in footnotes(earlier) if note not in footnotes(results)]
    return Table(
        f"{TITLES[metric].format(row=row)}, against {name}",
        frame[["estimator", *groups, *shown]],
        ["estimator", *groups, *shown],
        pd.DataFrame(),
        [*notes, *footnotes(results)],
        groups,
    )


def dataset_name(results: xr.Dataset) -> str:
    """Without the folders above it, which mean nothing to a table's readers."""
    return PurePath(results.attrs.get("dataset") or "").name


def conditions(results: xr.Dataset) -> list[str]:
    """What a reader needs in order to compare these numbers with others."""
    facts = {**results.attrs, "dataset": dataset_name(results)}
    return [
        f"{name.capitalize()}: {facts[name].rstrip('.')}."
        for name in ("dataset", "truth", "folds", "preprocessing")
        if facts.get(name)
    ]


def footnotes(results: xr.Dataset) -> list[str]:
    """The conditions, and what sets single estimators apart."""
    notes = conditions(results)
    labels = column(results, "estimator")
    if "recipe" in results.coords:
        for label, recipe in zip(labels, column(results, "recipe"), strict=True):
            if recipe:
                notes.append(f"{label} used the recipe: {recipe.replace('_', ' ').rstrip('.')}.")
    if (
        "unverified_folds" in results.coords
        and (flags := column(results, "unverified_folds")).any()
    ):
        names = _list_some(labels[flags.astype(bool)])
        notes.append(f"Unverified folds (may have been trained on these images): {names}.")
    return notes


def _list_some(names: Sequence[str] | np.ndarray, most: int = 12) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return "; ".join(names[:most]) + rest


def _identities(results: xr.Dataset) -> pd.Index:
    names = ["image", "label"] if row_dimension(results) == "superpixel" else ["image"]
    return pd.MultiIndex.from_arrays([column(results, name) for name in names])


def _counts_worth_showing(found: xr.Dataset) -> list[str]:
    return [name for name in COUNTS if name in ("n", "failures") or found[name].any()]


def _count_notes(found: xr.Dataset) -> list[str]:
    meanings = {
        "failures": "Failures are in no statistic, so compare estimators of unequal n with care.",
        "relaxed": "Relaxed estimates needed a constraint loosened; they are scored.",
        "unscored": "Unscored estimates have no truth.",
    }
    return [meaning for name, meaning in meanings.items() if found[name].any()]


def _mean_lights(results: xr.Dataset, by: By, dims: Sequence) -> dict[str, xr.Variable]:
    groups = group(results, as_names(by))
    estimates = results["estimate"].variable.transpose("estimator", "channel", ...)
    sums = [
        [np.bincount(groups.codes, np.nan_to_num(values), groups.size) for values in estimate]
        for start in range(0, len(estimates), 8)
        for estimate in estimates[start : start + 8].values
    ]
    lights = unit(np.moveaxis(np.array(sums), 1, -1)).reshape(-1, *groups.shape, 3)
    return {name: xr.Variable(dims, lights[..., index]) for index, name in enumerate(CHANNELS)}


def as_frame(found: xr.Dataset) -> tuple[pd.DataFrame, list[str]]:
    """A line for each estimator and each group that has rows, and the grouping columns."""
    found = found.reset_coords(drop=True)
    dims = [str(name) for name in found["n"].dims]
    found = found.assign_coords({name: column(found, name) for name in dims})
    frame = found.to_dataframe(dims).reset_index()
    if len(dims) > 1:
        frame = frame[frame.filter(COUNTS).any(axis=1)].reset_index(drop=True)
    return frame, dims[1:]


def _best_first(frame: pd.DataFrame, groups: list[str], name: str) -> pd.DataFrame:
    return frame.sort_values([*groups, name], kind="stable", ignore_index=True)


def _lowest(frame: pd.DataFrame, groups: list[str], names: Sequence[str]) -> pd.DataFrame:
    """Each group's best cells. Failing on the hard images must not win, so n has to be full."""
    keys = [frame[name] for name in groups] or np.zeros(len(frame))
    complete = frame["n"] == frame["n"].groupby(keys, dropna=False).transform("max")
    values = frame[list(names)].where(complete, axis=0)
    return values == values.groupby(keys, dropna=False).transform("min")
