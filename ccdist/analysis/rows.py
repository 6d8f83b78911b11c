"""The rows of a result set: how they are grouped, and reduced without loading them all."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from ccdist.exceptions import InputError, suggest

METRICS = ("recovery_error", "reproduction_error", "map_error", "local_map_error")
BOTH_ERRORS = METRICS[:2]
MAX_CELLS = 20_000_000
BLOCK_VALUES = 16_000_000

By = str | Sequence[str] | None


def row_dimension(results: xr.Dataset) -> str:
    for name in ("superpixel", "image"):
        if name in results.dims:
            return name
    raise InputError(
        "These results have no image or superpixel dimension. "
        "Select with results.cc.sel(...), which keeps it."
    )


def coordinates_on(results: xr.Dataset, dimension: str) -> list[str]:
    return [str(name) for name, values in results.coords.items() if values.dims == (dimension,)]


def column(results: xr.Dataset, name: str) -> np.ndarray:
    """A coordinate's values, with text as Python strings however it was stored."""
    values = np.atleast_1d(results[name].values)
    return values.astype(object) if values.dtype.kind in "TU" else values


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{name}={value!r} is not available. {suggest(str(value), choices)}")


def errors_of(results: xr.Dataset, metric: str) -> xr.DataArray:
    check_choice("metric", metric, [name for name in METRICS if name in results])
    return results[metric]


def has_scenes(results: xr.Dataset) -> bool:
    """Whether any scene appears in more than one image."""
    if "scene" not in coordinates_on(results, row_dimension(results)):
        return False
    return bool(scene_codes(results).max() < pd.factorize(column(results, "image"))[0].max())


def scene_codes(results: xr.Dataset) -> np.ndarray:
    """Each row's scene as a number. An image of no known scene is a scene of its own."""
    images, scenes = column(results, "image"), results.coords.get("scene")
    if scenes is None:
        return pd.factorize(images)[0]
    names = np.broadcast_to(column(results, "scene"), images.shape)
    unknown = names == ""
    codes = pd.factorize(names)[0]
    codes[unknown] = len(names) + pd.factorize(images[unknown])[0]
    return pd.factorize(codes)[0]


@dataclass(frozen=True)
class Groups:
    """`codes` numbers each row's cell in the grid that `levels` spans."""

    codes: np.ndarray
    levels: dict[str, np.ndarray]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.levels.values())

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def as_names(by: By) -> list[str]:
    return [by] if isinstance(by, str) else list(dict.fromkeys(by or ()))


def group(results: xr.Dataset, by: By, dimension: str | None = None) -> Groups:
    """Rows by the sorted values of some coordinates. Unknown values form a group too."""
    dimension = dimension or row_dimension(results)
    codes = np.zeros(results.sizes[dimension], np.int64)
    levels = {}
    for name in as_names(by):
        check_choice("by", name, coordinates_on(results, dimension))
        found, levels[name] = pd.factorize(column(results, name), sort=True, use_na_sentinel=False)
        codes = codes * len(levels[name]) + found
    return Groups(codes, levels)


def reduce_rows(
    reducer: Callable[..., np.ndarray],
    arrays: Sequence[xr.DataArray],
    groups: Groups,
    outputs: Sequence[str],
) -> xr.Dataset:
    """Call `reducer` on each estimator's columns; it returns (outputs, groups). Stays lazy.

    Quantiles need a whole column at once, so a task takes all rows of a few estimators.
    """
    first = arrays[0]
    row = "superpixel" if "superpixel" in first.dims else "image"
    if (cells := groups.size * math.prod(first.shape) // max(first.sizes[row], 1)) > MAX_CELLS:
        raise InputError(
            f"by={list(groups.levels)} gives {cells:,} cells; the limit is {MAX_CELLS:,}. "
            "Select fewer estimators or rows first."
        )
    variables = [_in_whole_columns(array.variable, row) for array in arrays]
    # A user's column may be called `n` or `mean`.
    dims = [f"user_{name}" if name in outputs else name for name in groups.levels]
    sizes = dict(zip(["_output", *dims], (len(outputs), *groups.shape), strict=True))
    reduced = xr.apply_ufunc(
        partial(_each_column, reducer, tuple(sizes.values())),
        *variables,
        input_core_dims=[[row]] * len(variables),
        output_core_dims=[list(sizes)],
        exclude_dims={row},
        dask="parallelized",
        dask_gufunc_kwargs={"output_sizes": sizes, "meta": np.empty(0)},
        keep_attrs=False,
    )
    kept = first.drop_vars([name for name in first.coords if row in first[name].dims]).coords
    return xr.Dataset(
        {name: reduced.isel(_output=index) for index, name in enumerate(outputs)}, kept
    ).assign_coords(dict(zip(dims, groups.levels.values(), strict=True)))


def _in_whole_columns(variable: xr.Variable, row: str) -> xr.Variable:
    if not variable.chunks:
        return variable
    widest = max(BLOCK_VALUES // max(variable.sizes[row], 1), 1)
    widths = {dim: min(max(sizes), widest) for dim, sizes in variable.chunksizes.items()}
    return variable.chunk({**widths, row: -1})


def _each_column(
    reducer: Callable[..., np.ndarray], shape: tuple[int, ...], *blocks: np.ndarray
) -> np.ndarray:
    reduced = np.empty((*blocks[0].shape[:-1], *shape))
    for index in np.ndindex(blocks[0].shape[:-1]):
        columns = (np.ascontiguousarray(block[index]) for block in blocks)
        reduced[index] = reducer(*columns).reshape(shape)
    return reduced
