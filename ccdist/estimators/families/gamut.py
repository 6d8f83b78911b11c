"""Gamut mapping in 3D, choosing the map of maximum trace.

After Forsyth (IJCV 1990) and Gijsenij, Gevers and van de Weijer (IJCV 2010).

Each training region is divided by its light and scaled to a brightest value of 1. The canonical
gamut is the convex hull of all their points and the origin, with facets a_j . z <= b_j. For a
region with hull vertices q_i, the light is 1/d for the d >= 0 that maximises d_R + d_G + d_B
subject to a_j . (d q_i) <= b_j. If that d all but extinguishes a channel, the region does not
fit: every facet moves outward by a doubling `slack` until it does, and the status is RELAXED.
If the gamut's own size is not slack enough, each channel's peak is the answer.

`feature`: `pixel` (default) uses colours, without those that have a channel under 2% of its
peak; `edge` uses gradient magnitudes; `intersection` meets the constraints of colours, both first
derivatives and gradient magnitudes at once. Derivative gamuts also hold their points' negatives.
`sigma`: Gaussian smoothing in pixels, 1 by default; 0 is none, with plain differences for edges.

A description holds at most 512 vertices (6 KB) for each of its one or four kinds of point.
"""

import numba
import numpy as np

from ccdist.core.columns import Columns, Ragged
from ccdist.core.filters import MAX_SIGMA, derivative
from ccdist.core.frame import Frame
from ccdist.core.ragged import owners, reduce_rows
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.families.gamut_hull import TOLERANCE, hull_facets, hull_vertices
from ccdist.estimators.families.region_pixels import gradients, region_pixels
from ccdist.estimators.method import Learned, Model, NothingToLearnError, Training
from ccdist.estimators.parameters import Parameter, Params, number, one_of
from ccdist.estimators.usability import signal_status, usable

DARK = 0.0200007  # of a channel's peak; not round, so that integer pixels do not tie with it
KINDS = {
    "pixel": ("pixel",),
    "edge": ("gradient",),
    "intersection": ("pixel", "across", "down", "gradient"),
}
EXTINGUISHED = 0.1  # a channel's mapped peak, as a share of the canonical gamut's
FIRST_SLACK, LAST_SLACK = 2.0**-9, 1.0

_MAX_STEPS = 500


def _describe(frame: Frame, regions: Regions, params: Params) -> Columns:
    sigma, kinds = params["sigma"], KINDS[params["feature"]]
    filters = sigma > 0 or "gradient" in kinds
    pixels, status = region_pixels(frame, regions, margin=max(int(sigma), int(filters)))
    smooth = derivative(frame.linear, sigma) if sigma and "pixel" in kinds else frame.linear
    colours, peaks = hull_vertices(smooth, pixels, DARK)
    hulls = {"pixel": colours}
    if "gradient" in kinds:
        images = zip(("across", "down", "gradient"), gradients(frame.linear, sigma), strict=True)
        hulls |= {kind: hull_vertices(image, pixels)[0] for kind, image in images if kind in kinds}
    has_signal = (hulls[kinds[0]].lengths > 0) & peaks.all(axis=1)
    status = signal_status(status, has_signal)
    return {"status": status, "peak": peaks} | {kind: hulls[kind] for kind in kinds}


def _fit(training: Training, params: Params) -> Model:
    descriptions, lights = usable(training)
    gains = 1 / (lights * (descriptions["peak"] / lights).max(axis=1, keepdims=True))
    model = {}
    for kind in KINDS[params["feature"]]:
        hulls = descriptions[kind]
        points = (hulls.values * gains[owners(hulls)]).astype(np.float32)
        if not len(points):
            raise NothingToLearnError
        model[kind] = hull_facets(points if kind == "pixel" else np.concatenate([points, -points]))
        model.setdefault("extent", np.array(points.max()))
    return model


def _predict(model: Model, descriptions: Columns, params: Params) -> Estimates:
    kinds, status = KINDS[params["feature"]], descriptions["status"]
    # The solver finds d times each channel's peak, which is near 1 at any exposure.
    peaks = np.where(
        status[:, None] == Status.OK, reduce_rows(np.maximum, descriptions[kinds[0]]), 1
    )
    hulls: list[Ragged] = [descriptions[kind] for kind in kinds]
    vertices = np.concatenate([hull.values / peaks[owners(hull)] for hull in hulls])
    firsts = np.cumsum([0, *(len(hull.values) for hull in hulls)])
    offsets = np.stack([hull.offsets for hull in hulls]) + firsts[:-1, None]
    facets = np.concatenate([model[kind] for kind in kinds]) / (1, 1, 1, model["extent"])
    facet_offsets = np.cumsum([0, *(len(model[kind]) for kind in kinds)])
    trace = peaks.min(axis=1, keepdims=True) / peaks.astype(np.float64)
    planes = np.ascontiguousarray((facets + np.array([0, 0, 0, 2 * TOLERANCE])).T)
    maps, slack = np.zeros((len(status), 3)), np.zeros(len(status))
    _maximise_trace(
        vertices, offsets, planes, facet_offsets, trace, np.flatnonzero(status == Status.OK),
        maps, slack, np.empty((3, 3)), np.empty(3), np.empty(3),
    )  # fmt: skip
    lights = peaks / np.where(maps > 0, maps, np.nan)
    return Estimates.of(lights, np.where(slack > 0, Status.RELAXED, status), slack=slack)


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _maximise_trace(
    vertices: np.ndarray, offsets: np.ndarray, planes: np.ndarray, facet_offsets: np.ndarray,
    trace: np.ndarray, rows: np.ndarray, maps: np.ndarray, slack: np.ndarray,
    inverse: np.ndarray, entering: np.ndarray, is_facet: np.ndarray,
) -> None:  # fmt: skip
    """The dual simplex method: three constraints hold with equality, and the most violated of
    the others replaces one of them. `inverse` is the inverse of those three's matrix.
    """
    for row in rows:
        d = maps[row]
        for i in range(3):
            d[i], is_facet[i] = 1e3, 0  # a box, far outside any gamut
            for j in range(3):
                inverse[i, j] = i == j
        for _ in range(_MAX_STEPS):
            worst, from_facet, allowed = 1e-9, False, slack[row]
            for i in range(3):
                if -d[i] > worst:
                    worst = -d[i]
                    for j in range(3):
                        entering[j] = -1.0 * (i == j)
            for kind in range(len(offsets)):
                first, last = facet_offsets[kind], facet_offsets[kind + 1]
                a, b, c = planes[0][first:last], planes[1][first:last], planes[2][first:last]
                limit = planes[3][first:last]
                for vertex in range(offsets[kind, row], offsets[kind, row + 1]):
                    q = vertices[vertex]
                    x, y, z, worse = q[0] * d[0], q[1] * d[1], q[2] * d[2], False
                    for k in range(len(a)):  # vectorises, unlike the search that follows
                        worse |= a[k] * x + b[k] * y + c[k] * z - limit[k] > worst + allowed
                    for k in range(len(a) if worse else 0):
                        excess = a[k] * x + b[k] * y + c[k] * z - limit[k] - allowed
                        if excess > worst:
                            worst, from_facet = excess, True
                            for j in range(3):
                                entering[j] = planes[j, first + k] * q[j]
            if worst <= 1e-9:
                if min(d[0], d[1], d[2]) >= EXTINGUISHED:
                    break
                if allowed >= LAST_SLACK:
                    d[0] = d[1] = d[2] = 1
                    break
                # Moving the facets changes no price, so the search goes on from where it is.
                growth = max(allowed, FIRST_SLACK)
                slack[row] += growth
                for i in range(3):
                    for j in range(3):
                        d[i] += growth * inverse[i, j] * is_facet[j]
                continue
            leaving, least, pivot = 0, np.inf, 1.0
            x, y, z = entering[0], entering[1], entering[2]
            for j in range(3):
                share, price = x * inverse[0, j] + y * inverse[1, j] + z * inverse[2, j], 0.0
                for i in range(3):
                    price += trace[row, i] * inverse[i, j]
                if share > 1e-12 and price < least * share:
                    leaving, least, pivot = j, price / share, share
                entering[j] = share
            is_facet[leaving] = from_facet
            for i in range(3):
                step = inverse[i, leaving] / pivot
                d[i] -= worst * step
                for j in range(3):
                    inverse[i, j] -= entering[j] * step
                inverse[i, leaving] = step
        else:
            d[0] = np.nan  # no convergence, so no answer


GAMUT = Learned(
    family="gamut",
    version=2,
    summary="The brightest diagonal map of the colours into the training colours' hull",
    parameters=(
        Parameter("feature", "pixel", one_of(*KINDS), describes=True),
        Parameter("sigma", 1, number(0, MAX_SIGMA), describes=True),
    ),
    describe=_describe,
    fit=_fit,
    predict=_predict,
)
