"""Grey world, white patch, shades of grey and grey edge: Minkowski norms of Gaussian derivatives.

Van de Weijer, Gevers and Gijsenij, "Edge-based color constancy", IEEE TIP 2007.
"""

import math
from collections.abc import Sequence

import numpy as np

from ccdist.core.filters import MAX_SIGMA, MIN_DERIVATIVE_SIGMA, derivative, minkowski_valid
from ccdist.core.frame import Frame
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.method import Untrained
from ccdist.estimators.parameters import Parameter, Params, integer, number
from ccdist.exceptions import InputError


def estimate(frame: Frame, regions: Regions, sweep: Sequence[Params]) -> Estimates:
    """Every member's light in every region, shape (region, member)."""
    rgb = np.zeros((regions.count, len(sweep), 3))
    status = np.zeros(rgb.shape[:2], np.uint8)
    for member, params in enumerate(sweep):
        order, p, sigma = params["order"], params["p"], params["sigma"]
        valid = minkowski_valid(frame, sigma)
        terms = [[(0, 0, 1)], [(0, 1, 1), (1, 0, 1)], [(0, 2, 1), (1, 1, 4), (2, 0, 1)]][order]
        size = np.sqrt(
            sum(
                w * derivative(frame.linear, sigma, y, x)[valid].astype(float) ** 2
                for y, x, w in terms
            )
        )
        labels = np.zeros(len(size), int) if regions.labels is None else regions.labels[valid]
        for region in range(regions.count):
            values = size[labels == region]
            if not len(values):
                status[region, member] = Status.NO_PIXELS
            elif p == math.inf:
                rgb[region, member] = np.percentile(values, params.get("percentile", 100), axis=0)
            elif values.any():
                rgb[region, member] = ((values / values.max()) ** p).sum(axis=0) ** (1 / p)
    return Estimates.of(rgb, status)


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


_P = Parameter("p", 6, number(0, above=True))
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
