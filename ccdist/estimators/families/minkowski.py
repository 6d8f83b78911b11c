"""Grey world, white patch, shades of grey and grey edge: Minkowski norms of Gaussian derivatives.

Van de Weijer, Gevers and Gijsenij, "Edge-based color constancy", IEEE TIP 2007.
"""

import math
from collections.abc import Sequence

import numpy as np

from ccdist.core.filters import MAX_SIGMA, MIN_DERIVATIVE_SIGMA, minkowski_valid
from ccdist.core.frame import Frame
from ccdist.core.norms import minkowski_norms
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.method import Untrained
from ccdist.estimators.parameters import Parameter, Params, integer, number
from ccdist.exceptions import InputError

MIN_P = 0.01  # a p-th root magnifies rounding errors 1 / p times


def estimate(frame: Frame, regions: Regions, sweep: Sequence[Params]) -> Estimates:
    """Every member's light in every region, shape (region, member)."""
    members = tuple((params["order"], params["p"], params["sigma"]) for params in sweep)
    norms = minkowski_norms(frame, regions, members)
    if ranked := [index for index, params in enumerate(sweep) if "percentile" in params]:
        norms[..., ranked] = _percentiles(frame, regions, [sweep[i]["percentile"] for i in ranked])
    status = np.where(norms[0] < 0, Status.NO_PIXELS.value, Status.OK.value)
    return Estimates.of(norms.transpose(1, 2, 0), status)


def _percentiles(frame: Frame, regions: Regions, percentiles: list[float]) -> np.ndarray:
    """Interpolated percentiles (channel, region, percentile), or -1 where no pixel counts."""
    counted = minkowski_valid(frame, 0)
    labels = None if regions.labels is None else regions.labels[counted]
    counts = (
        np.array([counted.sum()]) if labels is None else np.bincount(labels, None, regions.count)
    )
    filled = counts > 0
    ranks = (counts[filled, None] - 1) * np.divide(percentiles, 100)
    starts = (np.cumsum(counts) - counts)[filled, None]
    neighbours = starts + np.array([np.floor(ranks), np.ceil(ranks)], np.int64)

    levels = np.full((3, regions.count, len(percentiles)), -1.0)
    for channel in range(3):
        # Floats that are not negative sort as their bits do, so one sort serves all regions.
        keys = frame.linear[..., channel][counted].view(np.uint32)
        if labels is not None:
            keys = labels.astype(np.uint64) << 32 | keys
        keys.sort()
        low, high = keys[neighbours].astype(np.uint32).view(np.float32)
        levels[channel, filled] = low + (high - low) * (ranks % 1)
    return levels


def _canonical(params: Params) -> Params:
    order, sigma = params["order"], params["sigma"]
    if sigma < MIN_DERIVATIVE_SIGMA:
        if order:
            raise InputError(f"sigma={sigma} is too small for order={order}. Use 0.17 or more.")
        sigma = 0
    canonical = {"order": order, "p": params["p"], "sigma": sigma}
    if params.get("percentile", 100) < 100:
        canonical["percentile"] = params["percentile"]
    return canonical


def _member(summary: str, *parameters: Parameter, **fixed: float) -> Untrained:
    return Untrained(
        family="minkowski",
        version=1,
        summary=summary,
        parameters=parameters,
        fixed=fixed,
        canonical=_canonical,
        estimate=estimate,
    )


_P = Parameter("p", 6, number(MIN_P))
_SIGMA = Parameter("sigma", 2, number(0, MAX_SIGMA))

GREY_WORLD = _member("The mean colour (Buchsbaum 1980)", order=0, p=1, sigma=0)
WHITE_PATCH = _member(
    "Each channel's maximum, or a percentile (Land 1977)",
    Parameter("percentile", 100, number(0, 100, above=True)),
    order=0,
    p=math.inf,
    sigma=0,
)
SHADES_OF_GREY = _member(
    "The p-norm of the pixels (Finlayson and Trezzi 2004)", _P, order=0, sigma=0
)
GENERAL_GREY_WORLD = _member(
    "The p-norm of the smoothed image (van de Weijer et al. 2007)", _P, _SIGMA, order=0
)
GREY_EDGE = _member(
    "The p-norm of the image's derivatives (van de Weijer et al. 2007)",
    Parameter("order", 1, integer(0, 2)),
    _P,
    _SIGMA,
)
