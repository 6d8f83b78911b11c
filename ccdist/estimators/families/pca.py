"""The principal axis of the brightest and darkest pixels: Cheng, Prasad and Brown, JOSA A 2014."""

from collections.abc import Sequence

import numpy as np

from ccdist.core.frame import Frame
from ccdist.core.regions import Regions
from ccdist.core.runs import region_positions
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.method import Untrained
from ccdist.estimators.parameters import Parameter, Params, number


def estimate(frame: Frame, regions: Regions, sweep: Sequence[Params]) -> Estimates:
    colours = frame.linear.reshape(-1, 3)
    scatter = np.zeros((regions.count, len(sweep), 3, 3))
    status = np.full((regions.count, 1), Status.NO_PIXELS)
    for region, positions in enumerate(region_positions(frame.valid, regions)):
        if not len(positions):
            continue
        pixels = colours if len(positions) == len(colours) else colours.take(positions, axis=0)
        total = np.ones(len(pixels), np.float32) @ pixels
        status[region] = Status.OK if total.any() else Status.NO_SIGNAL
        brightness = pixels @ (total / (total.max() or 1))
        for member, params in enumerate(sweep):
            count = max(1, int(len(pixels) * params["percent"] / 100))
            ends = np.concatenate([_lowest(brightness, count), _lowest(-brightness, count)])
            chosen = pixels.take(ends, axis=0).astype(np.float64)
            # Not centred: the axis passes through black.
            scatter[region, member] = chosen.T @ chosen
    return Estimates.of(np.abs(np.linalg.eigh(scatter).eigenvectors[..., -1]), status)


def _lowest(values: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` lowest values lie. Unlike `argpartition`, all CPUs break ties alike."""
    limit = np.partition(values, count - 1)[count - 1]
    found = np.flatnonzero(values <= limit)
    if len(found) == count:
        return found
    tied = values[found] == limit
    return np.concatenate([found[~tied], found[tied]])[:count]


PCA = Untrained(
    family="pca",
    version=1,
    summary="Principal axis of the brightest and darkest pixels (Cheng et al.)",
    parameters=(Parameter("percent", 3.5, number(0, 50, above=True)),),
    estimate=estimate,
)
