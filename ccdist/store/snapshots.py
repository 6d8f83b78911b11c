"""Snapshots: dense, immutable result sets that plain `xarray.open_zarr` opens."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from zarr.storage import StorePath

from ccdist.core.status import Status
from ccdist.store.arrays import StrictChunks, checked, create_array, open_array
from ccdist.store.objects import Receipt, Store
from ccdist.store.schema import CHANNELS, VARIABLES, Level

if TYPE_CHECKING:
    import xarray as xr

CELLS_PER_TASK = 1 << 21
CELLS_PER_CHUNK = 1 << 17
CELLS_PER_COLUMN_BLOCK = 1 << 22


def rows_per_chunk(estimators: int) -> int:
    return min(max(CELLS_PER_TASK // estimators, 256), 1 << 16)


def create_snapshot(
    store: Store,
    level: Level,
    rows: int,
    variables: Sequence[str],
    row_coordinates: Mapping[str, np.dtype],
    estimator_coordinates: Mapping[str, np.ndarray],
    attrs: Mapping[str, Any],
) -> str:
    """Lay out a snapshot, for tasks to fill with `write_rows`. Returns its name."""
    name = store.new_name("snapshots")
    estimators = len(estimator_coordinates["estimator"])
    sizes = {level: rows, "estimator": estimators, "channel": len(CHANNELS)}
    height = max(1, min(rows, rows_per_chunk(estimators)))
    # Narrow chunks let a query for one estimator read little else.
    chunks = sizes | {level: height, "estimator": min(estimators, CELLS_PER_CHUNK // height)}

    def create(array: str, dims: Sequence[str], dtype: Any, **options: Any) -> zarr.Array:
        shape = [sizes[dim] for dim in dims]
        options.setdefault("chunks", [chunks[dim] for dim in dims])
        return create_array(store, f"{name}/{array}", shape, dtype, dimension_names=dims, **options)

    auxiliary = [each for each in (*row_coordinates, *estimator_coordinates) if each not in sizes]
    zarr.create_group(
        StrictChunks(store.location),
        path=name,
        attributes={**attrs, "level": level, "coordinates": " ".join(auxiliary)},
    )
    for array in variables:
        variable = VARIABLES[array]
        fill = int(Status.MISSING) if array == "status" else np.nan
        dims = (level, *variable.dims)
        create(array, dims, variable.dtype, fill_value=fill, attributes=variable.attrs)
    for array, dtype in row_coordinates.items():
        create(array, [level], dtype)
    for array, values in estimator_coordinates.items():
        create(array, ["estimator"], values.dtype, chunks=[estimators])[...] = values
    create("channel", ["channel"], object)[...] = np.array(CHANNELS, object)
    return name


def write_rows(store: Store, name: str, start: int, arrays: Mapping[str, np.ndarray]) -> None:
    """Fill whole chunks of rows from `start`. A retry writes the same bytes again."""
    for array, values in arrays.items():
        open_array(store, f"{name}/{array}", writable=True)[start : start + len(values)] = values


def finish_snapshot(store: Store, name: str, key: str) -> Receipt:
    with warnings.catch_warnings():
        # Without consolidated metadata, xarray would warn every reader instead.
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        group = zarr.consolidate_metadata(StrictChunks(store.location), path=name, zarr_format=3)
    return store.vouch(name, arrays=sorted(group.array_keys()), key=key)


def open_snapshot(store: Store, name: str, *, lazy: bool = True) -> "xr.Dataset":
    """The result set, with loaded coordinates. Its data are Dask arrays if `lazy`."""
    import xarray as xr
    from xarray.backends import ZarrBackendEntrypoint

    with checked(store, name):
        # Naming the backend by its class spares xarray a search through every installed plugin.
        results = xr.open_dataset(
            StorePath(StrictChunks(store.location, read_only=True), name),  # type: ignore[arg-type]
            engine=ZarrBackendEntrypoint,
            consolidated=True,
            zarr_format=3,
        )
        for coordinate in results.coords.values():
            coordinate.variable.load()
    if not lazy:
        return results
    return results.assign({array: _as_dask(results[array], name) for array in results.data_vars})


def _as_dask(values: "xr.DataArray", snapshot: str) -> "xr.Variable":
    """Whole columns where they fit: medians and quantiles need them, and they take fewer tasks."""
    chunks, rows = values.encoding["preferred_chunks"], values.dims[0]
    if values.sizes[rows] * chunks.get("estimator", 1) <= CELLS_PER_COLUMN_BLOCK:
        chunks = chunks | {rows: -1}
    return values.variable.chunk(chunks, name=f"{values.name}-{snapshot.replace('/', '-')}")
