"""The small, display-like copy of an image on which its edges are looked for."""

from dataclasses import dataclass

import numpy as np

from ccdist.core.frame import Frame


@dataclass(frozen=True)
class Guide:
    """`colours`, float32 (y, x, 3) from 0 to 1, are the root of linear values times `gains`."""

    colours: np.ndarray
    gains: np.ndarray


def make_guide(frame: Frame, max_size: int) -> Guide:
    """A reduced copy that is balanced and exposed, so that neither light nor camera shapes it."""
    small = frame.reduced(max_size)
    lit = small.linear[small.valid & small.linear.any(axis=-1)]
    if not len(lit):
        return Guide(np.zeros((*small.shape, 3), np.float32), np.zeros(3, np.float32))
    means = lit.mean(axis=0, dtype=np.float64)
    gains = 1 / np.maximum(means, 1e-3 * means.max())
    gains /= np.percentile((lit * gains).max(axis=-1), 97)
    colours = np.sqrt(np.minimum(fill_nearest(small.linear, small.valid) * gains, 1))
    return Guide(colours.astype(np.float32, order="C"), gains.astype(np.float32))


def cell_centres(cells: tuple[int, ...], shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """An index that picks, from an image of `shape`, the centres of a coarser grid's `cells`.

    >>> np.arange(18).reshape(3, 6)[cell_centres((1, 2), (3, 6))].tolist()
    [[7, 10]]
    """
    sides = zip(cells, shape, strict=True)
    return np.ix_(*((2 * np.arange(count) + 1) * size // (2 * count) for count, size in sides))


def fill_nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`values` (y, x, ...) with each unknown pixel copied from the nearest `known` (y, x) one.

    >>> fill_nearest(np.array([[1, 0, 0, 4]]), np.array([[True, False, False, True]])).tolist()
    [[1, 1, 4, 4]]
    """
    if known.all() or not known.any():
        return values
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(~known, return_distances=False, return_indices=True)
    return values[tuple(nearest)]
