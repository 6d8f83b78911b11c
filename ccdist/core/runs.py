"""The pixels of each region, as positions in the flattened image."""

import numba
import numpy as np

from ccdist.core.columns import Ragged
from ccdist.core.frame import read_only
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


def region_positions(used: np.ndarray, regions: Regions) -> Ragged:
    """For each region, the ascending int32 positions of its `used` pixels."""
    labels = read_only(np.empty(0) if regions.labels is None else regions.labels.ravel(), np.int32)
    positions = np.empty(np.count_nonzero(used) + 1, np.int32)
    offsets = np.zeros(regions.count + 2, np.int64)
    _counting_sort(read_only(used.ravel(), bool), labels, positions, offsets)
    return Ragged(positions[:-1], offsets[:-1])


@numba.njit(cache=True, nogil=True)
def _counting_sort(
    used: np.ndarray, labels: np.ndarray, positions: np.ndarray, offsets: np.ndarray
) -> None:
    """Without labels there is one region. Both outputs have a spare last element."""
    if not len(labels):
        end = 0
        for position in range(len(used)):
            positions[np.uint32(end)] = position
            end += used[position]
        offsets[1] = end
        return
    for position in range(len(used)):
        offsets[np.uint32(labels[position] + 2)] += used[position]
    for region in range(2, len(offsets)):
        offsets[region] += offsets[region - 1]
    for position in range(len(used)):
        if used[position]:
            cursor = np.uint32(labels[position] + 1)
            positions[np.uint32(offsets[cursor])] = position
            offsets[cursor] += 1
