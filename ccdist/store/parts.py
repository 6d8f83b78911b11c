"""Parts: what tasks computed, found again by product and image.

A product is the key of one kind of result, such as one estimator's estimates per superpixel. A
part holds some products for some images, as a table in which each image has `count` rows. With
several products, they lie along the second axis. A fault is a part with a status and no table.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ccdist.core.columns import Columns, concatenate, ranges, take
from ccdist.core.status import Status
from ccdist.store.arrays import read_arrays
from ccdist.store.objects import Receipt, Store
from ccdist.store.tables import write_table

Keys = Sequence[int] | np.ndarray


def write_part(
    store: Store,
    products: Sequence[str],
    keys: Keys,
    counts: Sequence[int] | np.ndarray,
    table: Mapping[str, Any],
    **facts: Any,
) -> Receipt:
    return write_table(
        store,
        "parts",
        table,
        products=list(products),
        keys=np.asarray(keys, "<u8").tobytes().hex(),
        counts=np.asarray(counts).tolist(),
        **facts,
    )


def keys_of(receipt: Receipt) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(receipt["keys"]), "<u8")


def write_fault(
    store: Store, products: Sequence[str], keys: Keys, status: Status, causes: Sequence[str] = ()
) -> Receipt:
    """Record that the products cannot be made for these images, so that no run tries again."""
    return write_part(
        store, products, keys, [0] * len(keys), {}, fault=int(status), causes=list(causes)
    )


@dataclass(frozen=True)
class Piece:
    """Some of a part: the table rows from `starts`, for `images` and `columns` of a selection."""

    part: str
    arrays: list[str]
    fault: int | None
    starts: np.ndarray
    counts: np.ndarray
    source_columns: np.ndarray
    images: np.ndarray
    columns: np.ndarray


@dataclass(frozen=True)
class Selection:
    """Where `width` products of some images lie. It is small, so tasks can carry it."""

    counts: np.ndarray
    width: int
    pieces: list[Piece] = field(default_factory=list)

    def read_table(self, store: Store) -> Columns:
        """One product, as a table in the images' order."""
        tables, places = [], []
        for piece, table, rows, place in self._read(store):
            if not piece.fault:
                tables.append(take(table, rows))
                places.append(place)
        return take(concatenate(tables), np.concatenate(places).argsort()) if tables else {}

    def read_grid(self, store: Store) -> dict[str, np.ndarray]:
        """Estimates or scores, as arrays (row, product, ...) with NaN where there is none."""
        shape = (int(self.counts.sum()), self.width)
        grid: dict[str, np.ndarray] = {
            "estimate": np.full((*shape, 3), np.nan, np.float32),
            "status": np.full(shape, Status.UNREADABLE, np.uint8),
        }
        for piece, table, rows, place in self._read(store):
            target = np.ix_(place, piece.columns)
            if piece.fault:
                grid["status"][target] = piece.fault
            for name, values in table.items():
                if name not in grid:
                    grid[name] = np.full(shape, np.nan, np.float32)
                grid[name][target] = values[np.ix_(rows, piece.source_columns)]
        return grid

    def _read(self, store: Store) -> Iterator[tuple[Piece, Columns, np.ndarray, np.ndarray]]:
        offsets = np.cumsum(self.counts) - self.counts
        for piece in self.pieces:
            table = read_arrays(store, piece.part, piece.arrays)
            place = ranges(offsets[piece.images], self.counts[piece.images])
            yield piece, table, ranges(piece.starts, piece.counts), place


class _Shelf:
    """The parts that hold the same list of products, searchable by image key."""

    def __init__(self) -> None:
        self.receipts: list[Receipt] = []

    def add(self, receipt: Receipt) -> None:
        self.receipts.append(receipt)
        self.__dict__.pop("contents", None)

    @cached_property
    def contents(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys, and for each its part's number, first row and count of rows."""
        keys, places = [], []
        for number, receipt in enumerate(self.receipts):
            keys.append(keys_of(receipt))
            counts = np.array(receipt["counts"], np.int32)
            places.append([np.full_like(counts, number), np.cumsum(counts) - counts, counts])
        ordered, first = np.unique(np.concatenate(keys), return_index=True)
        return ordered, np.concatenate(places, axis=1, dtype=np.int32)[:, first]

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of the keys are here, and the places of those that are."""
        ordered, places = self.contents
        at = np.minimum(ordered.searchsorted(keys), len(ordered) - 1)
        found = ordered[at] == keys
        return found, places[:, at[found]]


class Index:
    """What the store's parts hold. `used` gathers the names of the parts that were selected."""

    def __init__(self, receipts: Iterable[Receipt] = ()) -> None:
        self._shelves: dict[tuple[Any, ...], _Shelf] = {}
        self._homes: dict[str, dict[_Shelf, int]] = defaultdict(dict)
        self.receipts: dict[str, Receipt] = {}
        self.used: set[str] = set()
        for receipt in receipts:
            self.add(receipt)

    def add(self, receipt: Receipt) -> None:
        self.receipts[receipt["name"]] = receipt
        label = ("fault" in receipt, *receipt["products"])
        if label not in self._shelves:
            self._shelves[label] = _Shelf()
            for column, product in enumerate(receipt["products"]):
                self._homes[product][self._shelves[label]] = column
        self._shelves[label].add(receipt)

    def missing(self, products: Sequence[str], keys: np.ndarray) -> list[tuple[list, np.ndarray]]:
        """Positions in `products`, each list with the positions in `keys` that lack just those."""
        groups = self._group(products)
        lacking = np.ones((len(keys), len(groups)), bool)
        for number, shelves in enumerate(groups):
            for shelf in shelves:
                lacking[:, number] &= ~shelf.find(keys)[0]
        incomplete = np.flatnonzero(lacking.any(axis=1))
        if not len(incomplete):
            return []
        packed = np.packbits(lacking[incomplete], axis=1)
        _, patterns = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)
        columns = list(groups.values())
        return [
            (sorted(c for n in np.flatnonzero(lacking[images[0]]) for c in columns[n]), images)
            for images in (incomplete[patterns == each] for each in range(patterns.max() + 1))
        ]

    def faulty(self, product: str, keys: np.ndarray) -> np.ndarray:
        """For each key, whether the product is recorded as impossible and was never made."""
        shelves = self._homes.get(product, {})
        failed = np.zeros(len(keys), bool)
        if any("fault" in shelf.receipts[0] for shelf in shelves):
            for piece in self.pieces([product], keys):
                failed[piece.images] = bool(piece.fault)
        return failed

    def counts(self, product: str, keys: np.ndarray) -> np.ndarray:
        """How many table rows each image has; 0 where the product is absent."""
        counts = np.zeros(len(keys), np.int64)
        for piece in self.pieces([product], keys):
            counts[piece.images] = piece.counts
        return counts

    def select(
        self, products: Sequence[str], keys: np.ndarray, counts: np.ndarray | None = None
    ) -> Selection:
        """The products for these images, each of which has `counts` rows, or else one."""
        counts = np.ones(len(keys), np.int64) if counts is None else counts
        return Selection(counts, len(products), self.pieces(products, keys))

    def pieces(self, products: Sequence[str], keys: np.ndarray) -> list[Piece]:
        pieces = []
        for shelves, columns in self._group(products).items():
            wanted = np.arange(len(keys))
            # A result wins over a fault, should two runs have disagreed.
            for shelf in sorted(shelves, key=lambda shelf: "fault" in shelf.receipts[0]):
                found, (parts, starts, counts) = shelf.find(keys[wanted])
                images, wanted = wanted[found], wanted[~found]
                source = np.array([self._homes[products[column]][shelf] for column in columns])
                order = parts.argsort(kind="stable")
                numbers, firsts = np.unique(parts[order], return_index=True)
                for number, rows in zip(numbers, np.split(order, firsts[1:]), strict=False):
                    receipt = shelf.receipts[number]
                    self.used.add(receipt["name"])
                    part = (receipt["name"], receipt["arrays"], receipt.get("fault"))
                    place = (starts[rows], counts[rows], source, images[rows], np.array(columns))
                    pieces.append(Piece(*part, *place))
        return pieces

    def _group(self, products: Sequence[str]) -> dict[tuple[_Shelf, ...], list[int]]:
        """Products on the same shelves are looked up together, so a sweep costs one search."""
        groups = defaultdict(list)
        for column, product in enumerate(products):
            groups[tuple(self._homes.get(product, ()))].append(column)
        return groups
