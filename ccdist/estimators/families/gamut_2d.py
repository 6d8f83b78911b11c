"""Gamut mapping in the chromaticity plane (R/B, G/B), constrained to plausible lights.

After Finlayson (PAMI 1996) and Finlayson and Hordley (TIP 2000), as in Bleier et al. (2011).

The canonical gamut is the hull of the training chromaticities, each divided by its light. A
candidate light is feasible if every hull vertex of the region, divided by it, lies in that
gamut. The feasible maps 1/e are scaled to unit length in 3D, averaged and inverted. If none is
feasible, the gamut's edges move outward by the least `slack` that admits one, and the status is
RELAXED. Colours with a channel under 2% of its peak are left out.

`selection`: the `mean` (default) or the per-channel `median` of the feasible maps.
`prior`: the 128 candidates are training lights (`empirical`, default) or fill their hull evenly
(`uniform`, the papers' form).
`coverage`: each edge of the gamut moves inward until it bounds this percentage of the training
regions. It is tuned among 90, 94 and 99; 100 is the papers' plain hull, which real pixels
make too wide to rule much out.

Images are reduced to 512 pixels a side. A description holds at most 512 vertices (4 KB).
"""

import numba
import numpy as np

from ccdist.core.angles import unit
from ccdist.core.columns import Columns, Ragged
from ccdist.core.frame import Frame, read_only
from ccdist.core.ragged import owners, reduce_rows
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.families.candidate_lights import (
    PRIOR,
    candidate_lights,
    chromaticity,
    outline,
)
from ccdist.estimators.families.gamut import DARK
from ccdist.estimators.families.gamut_hull import hull_vertices
from ccdist.estimators.families.region_pixels import reduced_pixels, values_at
from ccdist.estimators.method import Learned, Model, Training
from ccdist.estimators.parameters import Parameter, Params, number, one_of
from ccdist.estimators.usability import signal_status, usable

MAX_SIZE = 512
BLOCK_ROWS = 4096
ROUNDING = 1e-4  # a vertex this far outside the gamut is on its edge


def _describe(frame: Frame, regions: Regions, params: Params) -> Columns:
    image, pixels, status = reduced_pixels(frame, regions, MAX_SIZE)
    colours = values_at(image, pixels)
    floors = np.repeat(DARK * reduce_rows(np.maximum, colours), colours.lengths, axis=0)
    red, green, blue = (colours.values > floors).T
    lit = np.flatnonzero(red & green & blue)
    # Any plane cuts the same corners from the cone of colours, and (r, g) is well conditioned.
    plane = chromaticity(colours.values.take(lit, axis=0))
    plane[:, 2] = 1
    members = Ragged(np.arange(len(lit)), np.searchsorted(lit, colours.offsets))
    hulls, _ = hull_vertices(plane, members)
    rg = hulls.values[:, :2]
    corners = rg / np.maximum(1 - rg[:, :1] - rg[:, 1:], np.finfo(np.float32).eps)
    return {
        "status": signal_status(status, hulls.lengths > 0),
        "hull": Ragged(corners, hulls.offsets),
    }


def _fit(training: Training, params: Params) -> Model:
    descriptions, lights = usable(training)
    hulls = descriptions["hull"]
    points = hulls.values * (lights[:, 2:] / lights[:, :2])[owners(hulls)]
    corners = outline(points)
    sides = np.roll(corners, -1, axis=0) - corners
    # The axes close a gamut that is only a line or a point.
    normals = np.concatenate([sides[:, ::-1] * (1, -1), np.eye(2), -np.eye(2)])
    normals = unit(normals[normals.any(axis=1)])
    reaches = [reduce_rows(np.maximum, Ragged(points @ each, hulls.offsets)) for each in normals]
    limits = np.percentile(reaches, params["coverage"], axis=1)
    return {
        "edges": np.column_stack([normals, limits]),
        "lights": candidate_lights(lights, params["prior"]),
    }


def _predict(model: Model, descriptions: Columns, params: Params) -> Estimates:
    hulls, status, lights = descriptions["hull"], descriptions["status"], model["lights"]
    maps = unit(1 / lights)
    gains = np.ascontiguousarray((maps[:, :2] / maps[:, 2:]).T, np.float32)
    vertices, edges = read_only(hulls.values, np.float32), model["edges"].astype(np.float32)
    chosen, slack = np.empty((len(status), 3)), np.empty(len(status))
    for start in range(0, len(status), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        excess = np.zeros((len(status[rows]), len(lights)), np.float32)
        _measure_excess(
            vertices, hulls.offsets[start:][: BLOCK_ROWS + 1].copy(), edges, gains, excess
        )
        slack[rows] = excess.min(axis=1)
        feasible = excess <= slack[rows, None] + ROUNDING
        chosen[rows] = _SELECTIONS[params["selection"]](maps, feasible)
    slack[slack <= ROUNDING] = 0
    return Estimates.of(1 / chosen, np.where(slack > 0, Status.RELAXED, status), slack=slack)


def _mean(maps: np.ndarray, feasible: np.ndarray) -> np.ndarray:
    return feasible @ maps


def _median(maps: np.ndarray, feasible: np.ndarray) -> np.ndarray:
    medians = []
    for channel in maps.T:
        order = channel.argsort()
        ranks = feasible[:, order].cumsum(axis=1)
        lower, upper = 2 * ranks >= ranks[:, -1:], 2 * ranks > ranks[:, -1:]
        medians.append(channel[order[lower.argmax(axis=1)]] + channel[order[upper.argmax(axis=1)]])
    return np.stack(medians, axis=1) / 2


_SELECTIONS = {"mean": _mean, "median": _median}


@numba.njit(cache=True, nogil=True, fastmath={"contract", "nnan", "nsz"})
def _measure_excess(
    vertices: np.ndarray, offsets: np.ndarray, edges: np.ndarray, gains: np.ndarray,
    excess: np.ndarray,
) -> None:  # fmt: skip
    """Raise `excess` (row, candidate) to the farthest that a mapped vertex lies past an edge."""
    red, green = gains[0], gains[1]
    for row in range(len(excess)):
        worst = excess[row]
        for vertex in range(offsets[row], offsets[row + 1]):
            for edge in range(len(edges)):
                x, y = edges[edge, 0] * vertices[vertex, 0], edges[edge, 1] * vertices[vertex, 1]
                limit = edges[edge, 2]
                for light in range(len(worst)):
                    worst[light] = max(worst[light], x * red[light] + y * green[light] - limit)


GAMUT_2D = Learned(
    family="gamut_2d",
    version=3,
    summary="The average of the plausible lights under which the chromaticities are known ones",
    parameters=(
        Parameter("selection", "mean", one_of(*_SELECTIONS)),
        PRIOR,
        Parameter("coverage", 94, number(50, 100), candidates=(90, 94, 99)),
    ),
    describe=_describe,
    fit=_fit,
    predict=_predict,
)
