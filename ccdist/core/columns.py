"""Tables of arrays with one row per region: the form that descriptions take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Ragged:
    """Rows of unequal length: row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_lengths(cls, values: np.ndarray, lengths: Sequence[int] | np.ndarray) -> "Ragged":
        return cls(values, np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))

    @classmethod
    def from_rows(cls, rows: Sequence[np.ndarray]) -> "Ragged":
        return cls.from_lengths(np.concatenate(rows), [len(row) for row in rows])

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[row] for row in range(len(self)))


# Each column is an ndarray whose first axis is the row, or a Ragged.
Columns = dict[str, Any]


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Several runs of consecutive integers, end to end.

    >>> ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def take(table: Columns, rows: np.ndarray) -> Columns:
    """The rows at the given integer positions."""

    def pick(column: Any) -> Any:
        if not isinstance(column, Ragged):
            return column[rows]
        # Slices, since an index for every value would outweigh a large image's labels.
        starts, stops = column.offsets[:-1][rows], column.offsets[1:][rows]
        pieces = map(column.values.__getitem__, map(slice, starts.tolist(), stops.tolist()))
        return Ragged.from_lengths(np.concatenate([column.values[:0], *pieces]), stops - starts)

    return {name: pick(column) for name, column in table.items()}


def concatenate(tables: Sequence[Columns]) -> Columns:
    """Tables with the same columns, one after another."""

    def join(columns: list[Any]) -> Any:
        if not isinstance(columns[0], Ragged):
            return np.concatenate(columns)
        return Ragged.from_lengths(
            np.concatenate([column.values for column in columns]),
            np.concatenate([column.lengths for column in columns]),
        )

    return {name: join([table[name] for table in tables]) for name in tables[0]}
