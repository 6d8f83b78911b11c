"""Grey edge that favours specular edges: Gijsenij, Gevers and van de Weijer, TPAMI 2012.

Unlike the authors' code, every pass leaves out the pixels that were clipped in the input.
"""

from collections.abc import Sequence

import numba
import numpy as np

from ccdist.core.angles import recovery_error, unit
from ccdist.core.columns import Ragged
from ccdist.core.filters import MAX_SIGMA, MIN_DERIVATIVE_SIGMA, derivative, minkowski_valid
from ccdist.core.frame import Frame
from ccdist.core.regions import Regions
from ccdist.core.runs import region_runs
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.method import Untrained
from ccdist.estimators.parameters import Parameter, Params, number

MAX_PASSES = 10
SETTLED = 0.05  # degrees between a pass's correction and none
BLOCK = 512  # pixels whose intermediate values stay in the fastest cache
R, G, B, SPARE = range(BLOCK, 5 * BLOCK, BLOCK)  # a block's parts, which follow the weights
TINY = np.float32(1e-36)


def estimate(frame: Frame, regions: Regions, sweep: Sequence[Params]) -> Estimates:
    lights = np.zeros((regions.count, len(sweep), 3))
    status = np.zeros((regions.count, len(sweep)), np.uint8)
    # High powers of a dark image's edges would underflow if measured against its white level.
    brightest = min(frame.source.peak, frame.full_scale) or 1
    for sigma in {params["sigma"] for params in sweep}:
        runs = region_runs(minkowski_valid(frame, sigma), regions)
        across, down = (derivative(frame.linear, sigma, y, 1 - y).ravel() for y in (0, 1))
        for member, params in enumerate(sweep):
            if params["sigma"] == sigma:
                lights[:, member] = _settle(across, down, runs, brightest, params)
                status[runs.lengths == 0, member] = Status.NO_PIXELS
    return Estimates.of(lights, status)


def _settle(
    across: np.ndarray, down: np.ndarray, runs: Ragged, brightest: float, params: Params
) -> np.ndarray:
    """Correct each region by its estimate and estimate again, until nothing is left to correct."""
    kappa, p = float(params["kappa"]), float(params["p"])
    lights = np.ones((len(runs), 3))
    moving = np.arange(len(runs))
    block = np.empty(SPARE + BLOCK)
    for _ in range(MAX_PASSES):
        with np.errstate(over="ignore"):  # only beside huge values under an unfilled mask
            gains = (1 / (lights[moving] * brightest)).astype(np.float32)
        sums = np.zeros((len(moving), 3))
        spans = runs.offsets[moving], runs.offsets[moving + 1]
        _sum_edges(across, down, runs.values, *spans, gains, kappa, p, block, sums)
        change = sums ** (1 / p)
        lights[moving] = np.nan_to_num(unit(lights[moving] * change))
        # A channel without edges cannot be divided out, so its region stops too.
        divisible = lights[moving].min(axis=1) > 1e-9
        moving = moving[divisible & (recovery_error(change, (1, 1, 1)) >= SETTLED)]
        if not len(moving):
            break
    return lights


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _sum_edges(
    across: np.ndarray, down: np.ndarray, runs: np.ndarray, firsts: np.ndarray, lasts: np.ndarray,
    gains: np.ndarray, kappa: float, p: float, block: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """Add each region's (weight * edge strength)^p to `sums`, after correction by its `gains`."""
    for region in range(len(sums)):
        red, green, blue = gains[region, 0], gains[region, 1], gains[region, 2]
        for run in range(firsts[region], lasts[region]):
            start, stop = runs[run, 0], runs[run, 0] + runs[run, 1]
            while start < stop:
                count = min(BLOCK, stop - start)
                x, y = across[3 * start :], down[3 * start :]
                start += count
                for i in range(count):
                    xr, xg, xb = x[3 * i] * red, x[3 * i + 1] * green, x[3 * i + 2] * blue
                    yr, yg, yb = y[3 * i] * red, y[3 * i + 1] * green, y[3 * i + 2] * blue
                    r, g, b = xr * xr + yr * yr, xg * xg + yg * yg, xb * xb + yb * yb
                    sx, sy = xr + xg + xb, yr + yg + yb
                    # The share of the edge that has the light's colour. It never exceeds 1.
                    block[i] = np.sqrt((sx * sx + sy * sy) / (np.float32(3) * (r + g + b) + TINY))
                    block[R + i], block[G + i], block[B + i] = np.sqrt(r), np.sqrt(g), np.sqrt(b)
                for part in range(0, SPARE, BLOCK):
                    exponent = p if part else kappa * p
                    if exponent != 1:
                        _raise(block, part, count, exponent)
                in_red = in_green = in_blue = 0.0
                for i in range(count):
                    in_red += block[i] * block[R + i]
                    in_green += block[i] * block[G + i]
                    in_blue += block[i] * block[B + i]
                sums[region, 0] += in_red
                sums[region, 1] += in_green
                sums[region, 2] += in_blue


@numba.njit(cache=True, nogil=True)
def _raise(block: np.ndarray, start: int, count: int, exponent: float) -> None:
    """Raise part of a block to a power. Whole ones go by squaring, many times faster than `pow`."""
    values, bits = block[start:], int(exponent)
    if bits != exponent:
        for i in range(count):
            values[i] **= exponent
        return
    squares = block[SPARE:]
    for i in range(count):
        squares[i], values[i] = values[i], 1
    while bits:
        for i in range(count):
            values[i] *= squares[i] if bits & 1 else 1
            squares[i] *= squares[i]
        bits >>= 1


WEIGHTED_GREY_EDGE = Untrained(
    family="weighted_grey_edge",
    version=1,
    summary="Grey edge that favours specular edges, iterated (Gijsenij et al.)",
    parameters=(
        Parameter("kappa", 1, number(0, 100)),
        Parameter("p", 1, number(1, 30)),
        Parameter("sigma", 1, number(MIN_DERIVATIVE_SIGMA, MAX_SIGMA)),
    ),
    estimate=estimate,
)
