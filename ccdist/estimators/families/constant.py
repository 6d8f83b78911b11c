"""The two baselines that never look at the image.

`do_nothing` answers white, (1, 1, 1). `average_illuminant` answers the mean of the training
lights, each of unit length. Neither has parameters, and both answer for any
region, even a black or fully masked one. Source: Bleier et al., ICCV Workshops 2011.
"""

from collections.abc import Sequence

import numpy as np

from ccdist.core.columns import Columns
from ccdist.core.frame import Frame
from ccdist.core.regions import Regions
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.method import Learned, Model, Training, Untrained
from ccdist.estimators.parameters import Params


def _white(frame: Frame, regions: Regions, sweep: Sequence[Params]) -> Estimates:
    return Estimates.of(np.ones((regions.count, len(sweep), 3)))


def _describe(frame: Frame, regions: Regions, params: Params) -> Columns:
    # A column without content still tells `_predict` how many rows there are.
    return {"row": np.zeros(regions.count, np.uint8)}


def _fit(training: Training, params: Params) -> Model:
    return {"light": training.truth.mean(axis=0)}


def _predict(model: Model, descriptions: Columns, params: Params) -> Estimates:
    return Estimates.of(np.tile(model["light"], (len(descriptions["row"]), 1)))


DO_NOTHING = Untrained(
    family="do_nothing", version=1, summary="Assumes that the light is white", estimate=_white
)

AVERAGE_ILLUMINANT = Learned(
    family="average_illuminant",
    version=1,
    summary="The mean of the training lights",
    describe=_describe,
    fit=_fit,
    predict=_predict,
)
