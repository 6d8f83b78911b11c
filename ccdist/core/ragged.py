"""Sampling and reducing the rows of a `Ragged`, all at once."""

import numpy as np

from ccdist.core.columns import Ragged, ranges

_GOLDEN_RATIO = 0.6180339887498949


def thin(rows: Ragged, limit: int | np.ndarray) -> Ragged:
    """At most `limit` values of each row: one from each equal stretch, at no regular stride.

    >>> thin(Ragged.from_rows([np.arange(2), np.arange(30)]), 3).values.tolist()
    [0, 1, 0, 16, 22]
    """
    lengths = np.minimum(rows.lengths, limit)
    if (lengths == rows.lengths).all():
        return rows
    place = ranges(np.zeros_like(lengths), lengths)
    stretch = np.repeat(rows.lengths / np.maximum(lengths, 1), lengths)
    start, end = (place * stretch).astype(np.int64), ((place + 1) * stretch).astype(np.int64)
    jitter = place * _GOLDEN_RATIO
    picks = start + ((jitter - np.floor(jitter)) * (end - start)).astype(np.int64)
    return Ragged.from_lengths(rows.values[np.repeat(rows.offsets[:-1], lengths) + picks], lengths)


def sample(values: np.ndarray, limit: int) -> np.ndarray:
    """`thin` for one array."""
    return thin(Ragged.from_rows([values]), limit).values


def owners(rows: Ragged) -> np.ndarray:
    """The row that each value belongs to."""
    return np.repeat(np.arange(len(rows)), rows.lengths)


def reduce_rows(operation: np.ufunc, rows: Ragged) -> np.ndarray:
    """Each row reduced along its first axis. An empty row gives zeros.

    >>> reduce_rows(np.add, Ragged.from_lengths(np.array([1, 2, 4]), [2, 0, 1, 0])).tolist()
    [3, 0, 4, 0]
    """
    filled = rows.lengths > 0
    reduced = np.zeros((len(rows), *rows.values.shape[1:]), rows.values.dtype)
    reduced[filled] = operation.reduceat(rows.values, rows.offsets[:-1][filled])
    return reduced
