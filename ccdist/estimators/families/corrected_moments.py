"""Corrected moments, after Finlayson (ICCV 2013).

A region's moments are P = (mean R^a G^b B^c)^(1 / (a + b + c)), scaled together to unit length,
and its light is P C. Training minimises sum_i |d_i P_i C - L_i|^2 over the matrix C and one
brightness d_i for each region, by alternating least squares. A ridge draws C towards the matrix
that answers the first moments, which is grey world. Those also stand in, with the status RELAXED,
where P C has a channel that is not positive.

`feature`: moments of colours (`pixel`, default) or of gradient magnitudes at sigma 1 (`edge`).
`degree`: the highest a + b + c; 1, 2 or 3 (default) give 3, 9 or 19 moments.
`ridge`: tuned among 0.00001, 0.001, 0.1 and 10. The paper has none.

Images are reduced to 512 pixels a side. A description is 19 numbers.
"""

import math
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np

from ccdist.core.angles import unit
from ccdist.core.columns import Columns, Ragged
from ccdist.core.frame import Frame
from ccdist.core.ragged import reduce_rows
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.families.region_pixels import gradients, reduced_pixels, values_at
from ccdist.estimators.method import Learned, Model, Training
from ccdist.estimators.parameters import Parameter, Params, integer, number, one_of
from ccdist.estimators.usability import signal_status, usable

MAX_SIZE = 512
ALTERNATIONS = 100
TERMS = [term for degree in (1, 2, 3) for term in combinations_with_replacement(range(3), degree)]


def _describe(frame: Frame, regions: Regions, params: Params) -> Columns:
    edges = params["feature"] == "edge"
    image, pixels, status = reduced_pixels(frame, regions, MAX_SIZE, margin=int(edges))
    colours = values_at(gradients(image, 1)[2] if edges else image, pixels)
    channels = colours.values.T.astype(np.float64, order="C")
    products = (
        Ragged(reduce(np.multiply, [channels[c] for c in term]), pixels.offsets) for term in TERMS
    )
    sums = np.stack([reduce_rows(np.add, product) for product in products], axis=1)
    moments = (sums / np.maximum(pixels.lengths, 1)[:, None]) ** [1 / len(term) for term in TERMS]
    return {"status": signal_status(status, moments.any(axis=1)), "moments": moments}


def _moments(descriptions: Columns, params: Params) -> np.ndarray:
    return unit(descriptions["moments"][:, : math.comb(params["degree"] + 3, 3) - 1])


def _fit(training: Training, params: Params) -> Model:
    descriptions, lights = usable(training)
    moments = _moments(descriptions, params)
    grey_world = np.eye(moments.shape[1], 3) / np.linalg.norm(moments[:, :3], axis=1).mean()
    ridge = max(params["ridge"], 1e-10) * np.eye(moments.shape[1])
    scaled = moments
    for _ in range(ALTERNATIONS):
        residuals = scaled.T @ (lights - scaled @ grey_world)
        correction = grey_world + np.linalg.solve(scaled.T @ scaled + ridge, residuals)
        answers = moments @ correction
        brightness = np.vecdot(answers, lights) / np.vecdot(answers, answers)
        # Were the brightnesses free to grow together, they would undo the ridge.
        scaled = moments * (brightness / brightness.mean())[:, None]
    return {"correction": correction}


def _predict(model: Model, descriptions: Columns, params: Params) -> Estimates:
    moments, status = _moments(descriptions, params), descriptions["status"]
    lights = np.einsum("nm,mc->nc", moments, model["correction"])
    impossible = (lights <= 0).any(axis=1)
    lights[impossible] = moments[impossible, :3]
    return Estimates.of(lights, np.where(impossible, Status.RELAXED, status))


CORRECTED_MOMENTS = Learned(
    family="corrected_moments",
    version=2,
    summary="A learned linear map of the colours' moments",
    parameters=(
        Parameter("feature", "pixel", one_of("pixel", "edge"), describes=True),
        Parameter("degree", 3, integer(1, 3)),
        Parameter("ridge", 0.1, number(0, 1e6), candidates=(1e-5, 1e-3, 0.1, 10)),
    ),
    describe=_describe,
    fit=_fit,
    predict=_predict,
)
