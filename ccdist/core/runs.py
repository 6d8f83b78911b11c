"""The pixels of each region, as positions in the flattened image."""

from collections.abc import Iterator

import numpy as np

from ccdist.core.columns import Ragged, ranges
from ccdist.core.regions import Regions


def region_runs(used: np.ndarray, regions: Regions) -> Ragged:
    """For each region, the (start, length) of every unbroken run of its `used` pixels.

    >>> regions = Regions(np.array([[1, 1, 0], [0, 1, 1]], np.int32), 2)
    >>> [runs.tolist() for runs in region_runs(np.array([[1, 1, 1], [1, 0, 1]], bool), regions)]
    [[[2, 2]], [[0, 2], [5, 1]]]
    """
    flat = used.ravel()
    breaks = np.ones(flat.size + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=breaks[1:-1])
    if regions.labels is not None:
        labels = regions.labels.ravel()
        breaks[1:-1] |= labels[1:] != labels[:-1]
    bounds = np.flatnonzero(breaks)
    runs = np.stack([bounds[:-1], np.diff(bounds)], axis=1)[flat[bounds[:-1]]]
    if regions.labels is None:
        return Ragged.from_lengths(runs, [len(runs)])
    owners = labels[runs[:, 0]]
    order = np.argsort(owners, kind="stable")
    return Ragged.from_lengths(runs[order], np.bincount(owners, minlength=regions.count))


def region_positions(used: np.ndarray, regions: Regions) -> Iterator[np.ndarray]:
    """For each region, the ascending positions of its `used` pixels."""
    if regions.labels is None:
        return iter([np.flatnonzero(used)])
    return (ranges(runs[:, 0], runs[:, 1]) for runs in region_runs(used, regions))
