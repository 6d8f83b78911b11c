"""The variables of a MATLAB file, v5 or v7.3, as one flat table of arrays."""

import io
import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ccdist.datasets.decoding import brief
from ccdist.exceptions import InputError

MAX_VALUES = 100_000_000
_MAX_DEPTH = 4
# The format's numbers for types of element, and for classes of array.
_MATRIX, _COMPRESSED, _ELEMENT_TYPES = 14, 15, {*range(1, 19)} - {8, 10, 11}
_SPARSE, _OPAQUE, _PLAIN_CLASSES = 5, 17, range(4, 16)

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
            version = matfile_version(stream)[0]
            if version == 1:
                _check_v5(data)
            content = _load_hdf5(stream) if version == 2 else loadmat(stream, simplify_cells=True)
            return {
                name: values
                for variable, value in content.items()
                if not variable.startswith("__")
                for name, values in _flatten(variable, value)
            }
    except Exception as error:  # both libraries raise errors of every type for bad bytes
        raise InputError(
            f"{source}: truncated, damaged or not a MATLAB file ({brief(error)}). Copy it again."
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


def _check_v5(data: bytes) -> None:
    """SciPy trusts a file's structure, and a damaged one can crash the whole process."""
    order = "<" if data[126:128] == b"IM" else ">"
    for kind, body in _elements(memoryview(data)[128:], order):
        if kind == _MATRIX:
            _check_matrix(body, order)
        elif kind == _COMPRESSED:  # its checksum vouches for its structure
            inflater = zlib.decompressobj()
            if len(inflater.decompress(body, 8 * MAX_VALUES)) == 8 * MAX_VALUES:
                raise ValueError(f"a variable is over the limit of {MAX_VALUES:,} values")
            if not inflater.eof:
                raise ValueError("it ends early")


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """Each data element's type and bytes, as MathWorks' "MAT-File Format" lays them out."""
    while data:
        kind, size = struct.unpack_from(f"{order}II", data)
        if kind >> 16:  # up to four bytes share one word with their type and size
            kind, size, start, end = kind & 0xFFFF, kind >> 16, 4, 8
        else:
            start, end = 8, 8 + size + (0 if kind == _COMPRESSED else -size % 8)
        if kind not in _ELEMENT_TYPES or start + size > min(end, len(data)):
            raise ValueError("an element is cut short or of no known type")
        yield kind, data[start : start + size]
        data = data[end:]


def _check_matrix(body: memoryview, order: str) -> None:
    if not body:
        return
    parts = list(_elements(body, order))
    (flags,) = struct.unpack_from(f"{order}I", parts[0][1])
    array_class, is_complex = flags & 0xFF, bool(flags & 0x800)
    shape = np.frombuffer(parts[1][1], f"{order}u4").tolist() if array_class != _OPAQUE else [1, 1]
    inner = [part for kind, part in parts if kind in (_MATRIX, _COMPRESSED)]
    sound = len(parts[0][1]) == 8 and len(shape) >= 2
    if array_class != _SPARSE:
        sound &= math.prod(shape) <= len(body)
    if array_class in _PLAIN_CLASSES:
        sound &= not inner and len(parts) == (6 if array_class == _SPARSE else 4) + is_complex
    if not sound:
        raise ValueError("an array does not match its header")
    for part in inner:
        _check_matrix(part, order)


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
