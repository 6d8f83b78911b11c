"""The principal axis of the brightest and darkest pixels: Cheng, Prasad and Brown, JOSA A 2014."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from ccdist.core.frame import Frame
from ccdist.core.regions import Regions
from ccdist.core.runs import region_positions
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.method import Untrained
from ccdist.estimators.parameters import Parameter, Params, number

SAMPLE_STEP = 61


def estimate(frame: Frame, regions: Regions, sweep: Sequence[Params]) -> Estimates:
    colours = frame.linear.reshape(-1, 3)
    scatter = np.zeros((regions.count, len(sweep), 3, 3))
    status = np.full((regions.count, 1), Status.NO_PIXELS)
    for region, positions in enumerate(region_positions(frame.valid, regions)):
        if not len(positions):
            continue
        brightness = np.empty(len(positions), np.float32)
        is_lit = _project_on_mean(colours, positions, brightness)
        status[region] = Status.OK if is_lit else Status.NO_SIGNAL
        for member, params in enumerate(sweep):
            count = max(1, int(len(positions) * params["percent"] / 100))
            ends = np.concatenate([_lowest(brightness, count), _lowest(-brightness, count)])
            chosen = colours.take(positions[ends], axis=0).astype(np.float64)
            # Not centred: the axis passes through black.
            scatter[region, member] = chosen.T @ chosen
    return Estimates.of(np.abs(np.linalg.eigh(scatter).eigenvectors[..., -1]), status)


@njit(cache=True, nogil=True)
def _project_on_mean(colours: np.ndarray, positions: np.ndarray, brightness: np.ndarray) -> bool:
    """Each pixel's dot product with the mean colour, at some scale. False if all are black."""
    red = green = blue = 0.0
    for position in positions.view(np.uint32):
        red += colours[position, 0]
        green += colours[position, 1]
        blue += colours[position, 2]
    peak = max(red, green, blue)
    red, green, blue = red / (peak or 1), green / (peak or 1), blue / (peak or 1)
    for i, at in enumerate(positions.view(np.uint32)):
        brightness[i] = red * colours[at, 0] + green * colours[at, 1] + blue * colours[at, 2]
    return peak > 0


def _lowest(values: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` lowest values lie. Unlike `argpartition`, all CPUs break ties alike."""
    # A sample gives a generous limit, so that only the few values below it need ranking.
    sample = values[::SAMPLE_STEP]
    rank = min(count * 5 // 4 // SAMPLE_STEP + 8, len(sample) - 1)
    found = np.flatnonzero(values <= np.partition(sample, rank)[rank])
    if len(found) < count:
        found = np.arange(len(values))
    values = values[found]
    limit = np.partition(values, count - 1)[count - 1]
    return np.concatenate([found[values < limit], found[values == limit]])[:count]


PCA = Untrained(
    family="pca",
    version=2,
    summary="Principal axis of the brightest and darkest pixels (Cheng et al.)",
    parameters=(Parameter("percent", 3.5, number(0, 50, above=True)),),
    estimate=estimate,
)
