"""How recovery and reproduction error move together (Zakizadeh and Finlayson, 2015)."""

from functools import partial

import numpy as np
import xarray as xr

from ccdist.analysis.rows import (
    BOTH_ERRORS,
    By,
    Groups,
    as_names,
    column,
    group,
    has_scenes,
    reduce_rows,
    row_dimension,
)
from ccdist.exceptions import InputError

# Estimates are float32, so an error that is constant in theory wobbles in its last digits.
CONSTANT_BELOW_DEGREES = 1e-3
REASONS = np.array(
    [
        "",
        "recovery error is constant",
        "reproduction error is constant",
        "both errors are constant",
        "fewer than three scored rows",
    ],
    object,
)
TOO_FEW = len(REASONS) - 1


def correlation(results: xr.Dataset, *, by: By = None) -> xr.Dataset:
    """Pearson's `r` between recovery and reproduction error over `n` rows, per estimator.

    Where r is undefined it is NaN and `reason` says why. `by="scene"` gives r within each scene.
    Without `by`, and where scenes repeat, `within_scene_r` is the mean of those over the `scenes`
    that have one, and `within_scene_reason` explains a NaN. Lazy if the results are.
    """
    errors = [results[name] for name in BOTH_ERRORS]
    groups = group(results, by)
    reducer, outputs = partial(_correlate, groups), ["r", "n", "reason"]
    if not as_names(by) and has_scenes(results):
        scenes = group(results, "scene")
        reducer = partial(_correlate_across_and_within, scenes, scenes.levels["scene"] != "")
        outputs += ["within_scene_r", "scenes", "within_scene_reason"]
    found = reduce_rows(reducer, errors, groups, outputs)
    for name in found.data_vars:
        if name in ("n", "scenes"):
            found[name] = found[name].astype(int)
        elif name in ("reason", "within_scene_reason"):
            found[name] = xr.apply_ufunc(
                _explain, found[name], dask="parallelized", output_dtypes=[object]
            )
    return found


def spread(results: xr.Dataset) -> xr.Dataset:
    """Each error's sample standard deviation within each scene, in degrees, and the count `n`.

    Rows of no known scene are left out. Lazy if the results are.
    """
    if not has_scenes(results):
        raise InputError(
            "No scene appears in more than one image. Add a scene column to the manifest, "
            "or run with --relight."
        )
    if not (known := column(results, "scene") != "").all():
        results = results.isel({row_dimension(results): np.flatnonzero(known)})
    scenes = group(results, "scene")
    errors = [results[name] for name in BOTH_ERRORS]
    found = reduce_rows(partial(_deviations, scenes), errors, scenes, ["n", *BOTH_ERRORS])
    return found.assign(n=found["n"].astype(int))


def _sums(groups: Groups, recovery: np.ndarray, reproduction: np.ndarray) -> np.ndarray:
    """By group: the sums of 1, x, y, x², y² and xy.

    Errors are at most 180, so in float64 these keep deviations far below the constant threshold.
    """
    codes, x, y = groups.codes, recovery.astype(np.float64), reproduction.astype(np.float64)
    if not (scored := np.isfinite(recovery + reproduction)).all():
        codes, x, y = codes[scored], x[scored], y[scored]
    if groups.size == 1:
        return np.array([[len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y]]).T
    terms = (None, x, y, x * x, y * y, x * y)
    return np.array([np.bincount(codes, term, groups.size) for term in terms])


def _moments(sums: np.ndarray) -> list[np.ndarray]:
    """The count, both sample standard deviations and the covariance."""
    n, x, y, xx, yy, xy = sums
    enough = np.where(n > 1, n, np.nan)
    across, up, covariance = (
        (product - a * b / enough) / (enough - 1)
        for product, a, b in ((xx, x, x), (yy, y, y), (xy, x, y))
    )
    return [n, np.sqrt(across.clip(0)), np.sqrt(up.clip(0)), covariance]


def _pearson(sums: np.ndarray) -> list[np.ndarray]:
    n, across, up, covariance = _moments(sums)
    constant = (across < CONSTANT_BELOW_DEGREES) + 2 * (up < CONSTANT_BELOW_DEGREES)
    reason = np.where(n < 3, TOO_FEW, constant)
    r = covariance / np.where(reason == 0, across * up, np.nan)
    return [r.clip(-1, 1), n, reason]


def _deviations(groups: Groups, *errors: np.ndarray) -> np.ndarray:
    return np.array(_moments(_sums(groups, *errors))[:3])


def _correlate(groups: Groups, *errors: np.ndarray) -> np.ndarray:
    return np.array(_pearson(_sums(groups, *errors)))


def _correlate_across_and_within(
    scenes: Groups, named: np.ndarray, *errors: np.ndarray
) -> np.ndarray:
    sums = _sums(scenes, *errors)
    pooled = _pearson(sums.sum(axis=1))
    r, _, reasons = _pearson(sums)
    if (defined := named & (reasons == 0)).any():
        return np.array([*pooled, r[defined].mean(), defined.sum(), 0])
    large_enough = reasons[named & (reasons != TOO_FEW)]
    commonest = np.bincount(large_enough).argmax() if len(large_enough) else TOO_FEW
    return np.array([*pooled, np.nan, 0, commonest])


def _explain(codes: np.ndarray) -> np.ndarray:
    return np.asarray(REASONS[codes.astype(int)], object)
