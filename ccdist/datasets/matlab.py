"""The variables of a MATLAB file, v5 or v7.3, as one flat table of arrays."""

import io
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ccdist.exceptions import InputError

MAX_VALUES = 100_000_000
_MAX_DEPTH = 4

Variables = dict[str, np.ndarray]


def read_variables(data: bytes, source: str) -> Variables:
    """Each variable in MATLAB's own shape: numbers as float64, and text as a vector of `str`.

    A field is named `struct.field`; in a struct array it has one row for each element. Any other
    cell array becomes `cell.1`, `cell.2` and so on.
    """
    from scipy.io.matlab import loadmat, matfile_version

    stream = io.BytesIO(data)
    try:
        with warnings.catch_warnings(action="ignore"):
            is_hdf5 = matfile_version(stream)[0] == 2
            content = _load_hdf5(stream) if is_hdf5 else loadmat(stream, simplify_cells=True)
            return {
                name: values
                for variable, value in content.items()
                if not variable.startswith("__")
                for name, values in _flatten(variable, value)
            }
    except Exception as error:  # both libraries raise errors of every type for bad bytes
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(
            f"{source}: truncated, damaged or not a MATLAB file ({cause}). Copy it again."
        ) from error


def rows_of(values: np.ndarray, width: int) -> np.ndarray | None:
    """Numbers as (n, width), if they are that or its transpose."""
    values = np.atleast_2d(values)
    if values.dtype.kind != "f" or values.ndim != 2 or width not in values.shape:
        return None
    return values if values.shape[1] == width else values.T


def require(variables: Variables, name: str, source: str, width: int | None = None) -> np.ndarray:
    """A variable that must be there: as a vector, or as rows of `width` numbers."""
    if name not in variables:
        raise InputError(f"{source} has no variable {name!r}. Use the file as published.")
    values = variables[name].ravel() if width is None else rows_of(variables[name], width)
    if values is None:
        raise InputError(f"{source}: {name} has shape {variables[name].shape}, not (n, {width}).")
    return values


def _flatten(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _flatten(f"{name}.{field}", inner)
        return
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.ravel().tolist()
    if not isinstance(value, list):
        array = np.asarray(value)
        if array.dtype.kind in "buif":
            yield name, array.astype(float)
        elif array.dtype.kind == "U":
            yield name, np.char.strip(array.ravel())
    elif value and all(isinstance(item, dict) for item in value):
        for field in value[0]:
            yield from _flatten(f"{name}.{field}", [item[field] for item in value])
    elif all(isinstance(item, str | int | float) or np.shape(item) == (3,) for item in value) and (
        len({np.shape(item) for item in value}) == 1
    ):
        yield from _flatten(name, np.array(value))
    else:
        for index, item in enumerate(value, start=1):
            yield from _flatten(f"{name}.{index}", item)


def _load_hdf5(stream: io.BytesIO) -> dict[str, Any]:
    import h5py

    def members(group: Any, depth: int) -> dict[str, Any]:
        # MATLAB writes neither links nor external data, which could point at any other file.
        return {
            name: load(group[name], depth + 1)
            for name in group
            if not name.startswith("#") and isinstance(group.get(name, getlink=True), h5py.HardLink)
        }

    def load(node: Any, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            return None
        if isinstance(node, h5py.Group):
            return members(node, depth)
        if node.attrs.get("MATLAB_empty") or node.external or node.is_virtual:
            return None
        if math.prod(node.shape) > MAX_VALUES:
            raise ValueError(f"{node.name} is over the limit of {MAX_VALUES:,} values")
        values = np.asarray(node[()]).T  # HDF5 holds MATLAB's axes in reverse
        if values.dtype == object:
            return [load(file[reference], depth + 1) for reference in values.ravel()]
        if node.attrs.get("MATLAB_class") == b"char":
            lines = [row.astype("<u2").tobytes().decode("utf-16-le") for row in values]
            return lines[0] if len(lines) == 1 else lines
        return values.item() if values.size == 1 else values.squeeze()

    with h5py.File(stream) as file:
        return members(file, 0)
