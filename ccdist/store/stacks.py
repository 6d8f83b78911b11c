"""Stacks: images as decoded, with their masks and truth maps.

Same-shaped images are gathered into blocks of a few MB, so that a block is many thumbnails or one
large image. Block `n` is the arrays `pixels_n`, `exclude_n` and so on, with the image first.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ccdist.store.arrays import CHUNK_BYTES, read_arrays, write_arrays
from ccdist.store.objects import Store

PENDING_BYTES = 8 * CHUNK_BYTES
Layers = Mapping[str, np.ndarray]


class StackWriter:
    """Takes images one at a time, holding only a few blocks in memory."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.name = store.new_name("stacks")
        self.arrays: list[str] = []
        self._blocks = 0
        self._pending: dict[Any, list[tuple[Layers, dict[str, Any]]]] = defaultdict(list)
        self._pending_bytes = 0

    def add(self, layers: Layers, record: dict[str, Any]) -> None:
        """Queue an image. Its `record` gains `block` and `slot` when it is written."""
        form = tuple((name, array.shape, array.dtype.str) for name, array in layers.items())
        self._pending[form].append((layers, record))
        self._pending_bytes += _size(layers)
        if (len(self._pending[form]) + 1) * _size(layers) > CHUNK_BYTES:
            self._write_block(form)
        if self._pending_bytes > PENDING_BYTES:
            self.flush()

    def flush(self) -> None:
        for form in list(self._pending):
            self._write_block(form)

    def _write_block(self, form: Any) -> None:
        images, records = zip(*self._pending.pop(form), strict=True)
        block = {
            f"{layer}_{self._blocks}": (
                np.stack([image[layer] for image in images]) if images[1:] else first[None]
            )
            for layer, first in images[0].items()
        }
        self.arrays += write_arrays(self.store, self.name, block)
        for slot, record in enumerate(records):
            record.update(block=self._blocks, slot=slot)
        self._blocks += 1
        self._pending_bytes -= _size(block)


def read_block(store: Store, stack: str, block: int, layers: Sequence[str]) -> Layers:
    arrays = read_arrays(store, stack, [f"{layer}_{block}" for layer in layers])
    return dict(zip(layers, arrays.values(), strict=True))


def _size(layers: Layers) -> int:
    return sum(array.nbytes for array in layers.values())
