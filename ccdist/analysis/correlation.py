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
    found = reduce_rows(partial(_correlate, groups), errors, groups, ["r", "n", "reason"])
    if not as_names(by) and has_scenes(results):
        outputs = ["within_scene_r", "scenes", "within_scene_reason"]
        within = partial(_correlate_within, group(results, "scene"))
        found = found.assign(reduce_rows(within, errors, groups, outputs))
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
    found = reduce_rows(partial(_moments, scenes), errors, scenes, ["n", *BOTH_ERRORS, "product"])
    return found.drop_vars("product").assign(n=found["n"].astype(int))


def _moments(groups: Groups, recovery: np.ndarray, reproduction: np.ndarray) -> np.ndarray:
    """By group: the count, both standard deviations and the covariance."""
    scored = np.isfinite(recovery) & np.isfinite(reproduction)
    codes = groups.codes[scored]

    def total(values: np.ndarray) -> np.ndarray:
        if groups.size == 1:
            return values.sum(keepdims=True, dtype=np.float64)
        return np.bincount(codes, values, groups.size)

    n = total(np.ones(len(codes)))
    x, y = (
        errors - (total(errors) / np.maximum(n, 1))[codes]
        for errors in (recovery[scored], reproduction[scored])
    )
    freedom = np.where(n > 1, n - 1, np.nan)
    deviations = np.sqrt([total(x * x) / freedom, total(y * y) / freedom])
    return np.array([n, *deviations, total(x * y) / freedom])


def _correlate(groups: Groups, recovery: np.ndarray, reproduction: np.ndarray) -> np.ndarray:
    n, across, up, covariance = _moments(groups, recovery, reproduction)
    constant = (across < CONSTANT_BELOW_DEGREES) + 2 * (up < CONSTANT_BELOW_DEGREES)
    reason = np.where(n < 3, TOO_FEW, constant)
    r = covariance / np.where(reason == 0, across * up, np.nan)
    return np.array([r.clip(-1, 1), n, reason])


def _correlate_within(scenes: Groups, recovery: np.ndarray, reproduction: np.ndarray) -> np.ndarray:
    named = scenes.levels["scene"] != ""
    r, _, reasons = _correlate(scenes, recovery, reproduction)[:, named]
    if (defined := reasons == 0).any():
        return np.array([r[defined].mean(), defined.sum(), 0])
    large_enough = reasons[reasons != TOO_FEW].astype(int)
    commonest = np.bincount(large_enough).argmax() if len(large_enough) else TOO_FEW
    return np.array([np.nan, 0, commonest])


def _explain(codes: np.ndarray) -> np.ndarray:
    return np.asarray(REASONS[codes.astype(int)], object)
