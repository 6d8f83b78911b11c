"""Error statistics per estimator, as the field's tables print them."""

from functools import partial
from typing import get_args

import numpy as np
import xarray as xr

from ccdist.analysis.bootstrap import BOUNDS, bootstrap_bounds, deal_into_blocks
from ccdist.analysis.rows import (
    By,
    Groups,
    as_names,
    check_choice,
    errors_of,
    group,
    reduce_rows,
    scene_codes,
)
from ccdist.analysis.statistics import (
    COUNTS,
    STATISTICS,
    Quartiles,
    count_outcomes,
    describe_errors,
)
from ccdist.core.status import Status
from ccdist.exceptions import InputError


def summary(
    results: xr.Dataset,
    metric: str = "recovery_error",
    *,
    by: By = None,
    quartiles: Quartiles = "hazen",
    geomean_over: str | None = None,
    interval: float | None = None,
) -> xr.Dataset:
    """Counts and statistics of one error, in degrees, per estimator. Lazy if the results are.

    The variables are `n`, `failures`, `relaxed`, `unscored`, `mean`, `median`, `trimean`, `best25`,
    `worst25`, `rms`, `p95`, `max` and `geomean`. Each coordinate in `by` adds a dimension.
    `geomean_over="camera"` scores each camera alone and takes geometric means instead of pooling.
    `interval=0.95` adds `mean_low`, `mean_high`, `median_low` and `median_high`, from a bootstrap
    over scenes.
    """
    check_choice("quartiles", quartiles, get_args(Quartiles))
    if interval is not None and not 0 < interval < 1:
        raise InputError(f"interval={interval} must lie between 0 and 1, such as 0.95.")
    if interval and geomean_over:
        raise InputError(
            f"Intervals are for pooled errors. Leave out the interval, or group by {geomean_over}."
        )
    groups = group(results, [*as_names(by), *as_names(geomean_over)])
    blocks = deal_into_blocks(scene_codes(results)) if interval else None
    table = reduce_rows(
        partial(_summarise, groups, quartiles, blocks, interval or 0),
        [errors_of(results, metric), results["status"]],
        groups,
        [*COUNTS, *STATISTICS, *(BOUNDS if interval else ())],
    )
    if geomean_over:
        table = _combine(
            table, geomean_over if geomean_over in table.dims else f"user_{geomean_over}"
        )
    table = table.assign({name: table[name].astype(int) for name in COUNTS})
    return table.assign_attrs(metric=metric, quartiles=quartiles, units="degree")


def count_statuses(results: xr.Dataset) -> xr.Dataset:
    """How many of each estimator's rows have each status. Lazy if the results are."""
    names = [status.name.lower() for status in Status]
    count = partial(np.bincount, minlength=len(names))
    return reduce_rows(count, [results["status"]], group(results, None), names).astype(int)


def _summarise(
    groups: Groups,
    quartiles: Quartiles,
    blocks: np.ndarray | None,
    interval: float,
    errors: np.ndarray,
    status: np.ndarray,
) -> np.ndarray:
    counts = count_outcomes(errors, status, groups.codes, groups.size)
    found = [counts, describe_errors(errors, groups.codes, groups.size, quartiles)]
    if blocks is not None:
        ends = np.cumsum(np.bincount(groups.codes, minlength=groups.size))
        members = np.split(np.argsort(groups.codes, kind="stable"), ends[:-1])
        bounds = [bootstrap_bounds(errors[rows], blocks[rows], interval) for rows in members]
        found.append(np.transpose(bounds))
    return np.concatenate(found)


def _combine(table: xr.Dataset, dimension: str) -> xr.Dataset:
    """Counts are summed; a group with nothing scored has no part in the geometric means."""
    scored = (table["n"] > 0).sum(dimension)
    roots = table[list(STATISTICS)] ** (1 / scored.where(scored > 0))
    means = roots.prod(dimension, min_count=1).where(scored > 0)
    return table[list(COUNTS)].sum(dimension).assign(means)
