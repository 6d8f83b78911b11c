"""Picking results by coordinate, and folding a sweep into a cube."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ccdist.analysis.rows import Groups, column, coordinates_on, group, row_dimension
from ccdist.core.status import Status
from ccdist.exceptions import InputError, suggest

MINKOWSKI_PARAMETERS = ("order", "p", "sigma")
NOT_PARAMETERS = ("estimator", "algorithm", "key", "tuned", "recipe", "unverified_folds")
MAX_CELLS_PER_IMAGE = 50


def sel(results: xr.Dataset, /, **wanted: Any) -> xr.Dataset:
    """The estimators and rows whose coordinates match. No dimension is dropped.

    A value is one item, a list of items, or a slice that includes both ends.
    """
    known = [str(name) for name, values in results.coords.items() if values.ndim == 1]
    masks: dict[Hashable, np.ndarray] = {}
    for name, value in wanted.items():
        if name not in known:
            raise InputError(f"There is no coordinate {name!r}. {suggest(name, known)}")
        (dimension,) = results[name].dims
        masks[dimension] = masks.get(dimension, True) & _matches(results, name, value)
        if not masks[dimension].any():
            asked = ", ".join(f"{key}={item!r}" for key, item in wanted.items())
            raise InputError(f"No {dimension} has all of {asked}. Leave out a condition.")
    return results.isel({name: np.flatnonzero(mask) for name, mask in masks.items()})


def _matches(results: xr.Dataset, name: str, value: Any) -> np.ndarray:
    values = pd.Series(column(results, name))
    if isinstance(value, slice):
        start = values.min() if value.start is None else value.start
        return values.between(start, values.max() if value.stop is None else value.stop).to_numpy()
    # Comparing as text lets fold=1 find "1", and p="inf" find infinity.
    present = {_as_text(each): each for each in values.unique()}
    items = [_as_text(item) for item in np.atleast_1d(np.asarray(value, object))]
    if name in ("algorithm", "estimator"):
        items = [item if item in present else item.replace("gray", "grey") for item in items]
    for item in items:
        if item not in present:
            raise InputError(f"Nothing has {name}={item!r}. {suggest(item, present)}")
    return values.isin([present[item] for item in items]).to_numpy()


def _as_text(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def require_estimators(results: xr.Dataset) -> None:
    """xarray's own `sel(estimator=label)` drops the dimension."""
    if "estimator" not in results.dims:
        raise InputError("This needs the estimator dimension. Select with results.cc.sel(...).")


def distinct(results: xr.Dataset) -> xr.Dataset:
    """The first label of each computation, so that equivalent labels count once."""
    require_estimators(results)
    if "key" not in results.coords:
        return results
    repeated = pd.Index(column(results, "key")).duplicated()
    return results.isel(estimator=np.flatnonzero(~repeated)) if repeated.any() else results


def parameters_of(results: xr.Dataset) -> list[str]:
    return [name for name in coordinates_on(results, "estimator") if name not in NOT_PARAMETERS]


def cube(results: xr.Dataset, algorithm: str) -> xr.Dataset:
    """One algorithm's results with a dimension for each parameter. Lazy if the results are.

    Images become (scene, illuminant) where every image has both, plus `shot` if a pair repeats.
    Cells that were not computed hold NaN and the status `missing`.
    """
    chosen = distinct(sel(results, algorithm=algorithm))
    axes = _parameter_grid(chosen, algorithm)
    folded = _fold(chosen, "estimator", axes)
    leading = [row_dimension(results)]
    if grid := _scene_grid(chosen):
        folded, leading = _fold(folded, "image", grid), list(grid.levels)
    return folded.transpose(*leading, *axes.levels, ...)


def _parameter_grid(chosen: xr.Dataset, algorithm: str) -> Groups:
    def spans_a_dimension(name: str) -> bool:
        values = pd.Series(column(chosen, name))
        varies = values.nunique(dropna=False) > 1
        return varies or (name in MINKOWSKI_PARAMETERS and values.notna().any())

    usual = [name for name in MINKOWSKI_PARAMETERS if name in chosen.coords]
    names = dict.fromkeys([*usual, *parameters_of(chosen)])
    axes = group(chosen, list(filter(spans_a_dimension, names)), "estimator")
    if len(np.unique(axes.codes)) < len(axes.codes):
        raise InputError(
            f"Several {algorithm} estimators have the same parameters and other inputs. "
            "Choose among them first, with results.cc.sel(estimator=[...])."
        )
    return axes


def _scene_grid(results: xr.Dataset) -> Groups | None:
    names = ["scene", "illuminant"]
    if row_dimension(results) != "image" or not set(names) <= set(coordinates_on(results, "image")):
        return None
    grid = group(results, names)
    if any("" in values for values in grid.levels.values()):
        return None
    shots = pd.Series(grid.codes).groupby(grid.codes).cumcount().to_numpy()
    if (most := shots.max() + 1) > 1:
        grid = Groups(grid.codes * most + shots, {**grid.levels, "shot": np.arange(most)})
    return grid if grid.size <= MAX_CELLS_PER_IMAGE * len(shots) else None


def _fold(results: xr.Dataset, dimension: str, grid: Groups) -> xr.Dataset:
    """Replace a dimension by the grid's dimensions."""
    sources = np.full(grid.size, -1)
    sources[grid.codes] = np.arange(len(grid.codes))
    filled = xr.Variable(dimension, sources >= 0)

    def fold(name: Hashable) -> xr.Variable:
        variable = results[name].variable.to_base_variable()
        if dimension not in variable.dims:
            return variable
        if not grid.levels:
            return variable.isel({dimension: 0})
        if variable.dtype.kind in "TU":
            variable = variable.astype(object)
        variable = variable.isel({dimension: sources.clip(0)})
        if not filled.all():
            blanks = {"O": "", "b": False, "u": Status.MISSING.value}
            variable = variable.where(filled, blanks.get(variable.dtype.kind, math.nan))
        return variable.unstack({dimension: dict(zip(grid.levels, grid.shape, strict=True))})

    coords = {name: fold(name) for name in results.coords if name not in grid.levels}
    variables = {name: fold(name) for name in results.data_vars}
    return xr.Dataset(variables, {**coords, **grid.levels}, results.attrs)
