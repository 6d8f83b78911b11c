"""Zarr arrays whose every chunk is present and checksummed, or an error."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import zarr
from google_crc32c import value as crc32c
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.core.buffer import Buffer
from zarr.storage import ObjectStore

from ccdist.core.columns import Columns, Ragged
from ccdist.exceptions import DamagedError
from ccdist.locations import connect
from ccdist.store.objects import Store, object_of

CHUNK_BYTES = 4 << 20
OFFSETS = ".offsets"
CRC_RESIDUE = 0x48674BC7  # the CRC-32C of any bytes that end in their own CRC-32C


class StrictChunks(ObjectStore):
    """When read-only, refuses a missing chunk, which Zarr would fill with zeros or NaN."""

    def __init__(self, location: str, *, read_only: bool = False) -> None:
        super().__init__(connect(location), read_only=read_only)
        self.location = location

    def with_read_only(self, read_only: bool = False) -> Self:
        return type(self)(self.location, read_only=read_only)

    def __getstate__(self) -> dict[str, Any]:
        # Each process connects with its own credentials; none are sent along.
        return {"location": self.location, "read_only": self.read_only}

    def __setstate__(self, state: dict[str, Any]) -> None:
        StrictChunks.__init__(self, **state)

    async def get(self, key: str, *args: Any, **kwargs: Any) -> Buffer | None:
        found = await super().get(key, *args, **kwargs)
        if self.read_only and key.split("/")[3:4] == ["c"]:
            if found is None:
                raise DamagedError(self.location, object_of(key), f"{key} is missing")
            # Snapshots are read lazily, where Zarr's own error would name neither file nor fix.
            if key.startswith("snapshots/") and crc32c(found.as_numpy_array()) != CRC_RESIDUE:
                raise DamagedError(self.location, object_of(key), f"{key} fails its checksum")
        return found


@contextmanager
def checked(store: Store, name: str) -> Iterator[None]:
    """Report a failed checksum or broken metadata as damage to the named object."""
    try:
        yield
    except (ValueError, KeyError, TypeError, FileNotFoundError) as cause:
        raise DamagedError(store.location, name, str(cause)) from cause


def create_array(
    store: Store,
    path: str,
    shape: Sequence[int],
    dtype: Any,
    chunks: Sequence[int] | None = None,
    **options: Any,
) -> zarr.Array:
    is_text = np.dtype(dtype).kind in "OTU"
    item_bytes = 16 if is_text else np.dtype(dtype).itemsize
    return zarr.create_array(
        StrictChunks(store.location),
        name=path,
        shape=tuple(shape),
        dtype=str if is_text else dtype,
        chunks=tuple(chunks or _chunks(shape, item_bytes)),
        compressors=[BloscCodec(cname="lz4", clevel=5, shuffle="bitshuffle"), Crc32cCodec()],
        config={"write_empty_chunks": True},
        **options,
    )


def open_array(store: Store, path: str, *, writable: bool = False) -> zarr.Array:
    chunks = StrictChunks(store.location, read_only=not writable)
    array = zarr.open_array(chunks, path=path, mode="r+" if writable else "r", zarr_format=3)
    return array.with_config({"write_empty_chunks": True}) if writable else array


def write_arrays(store: Store, name: str, table: Mapping[str, Any]) -> list[str]:
    """Add arrays and ragged columns to an object. Returns the names of the arrays written."""
    arrays = {}
    for column, values in table.items():
        if isinstance(values, Ragged):
            arrays[column], arrays[column + OFFSETS] = values.values, values.offsets
        else:
            arrays[column] = np.asarray(values)
    for column, values in arrays.items():
        create_array(store, f"{name}/{column}", values.shape, values.dtype)[...] = values
    return list(arrays)


def read_arrays(store: Store, name: str, arrays: Sequence[str]) -> Columns:
    """What `write_arrays` wrote, given the names that it returned."""
    with checked(store, name):
        table: Columns = {
            array: np.asarray(open_array(store, f"{name}/{array}")[...]) for array in arrays
        }
    for array in arrays:
        if array.endswith(OFFSETS):
            column = array.removesuffix(OFFSETS)
            table[column] = Ragged(table[column], table.pop(array))
    return table


def _chunks(shape: Sequence[int], item_bytes: int) -> list[int]:
    """Equal chunks of a few MB at most, cut along the leading axes."""
    chunks = [max(1, length) for length in shape]
    for axis, length in enumerate(chunks):
        pieces = math.ceil(math.prod(chunks) * item_bytes / CHUNK_BYTES)
        chunks[axis] = math.ceil(length / pieces)
        if chunks[axis] > 1:
            break
    return chunks
