"""The member of a sweep with the lowest median error on the training set.

This is the "Best Gray World / Edge" of Bleier et al. (2011), except that the choice never sees the
test images. The inputs are the 143 members of `grey_edge:order=0..2,p=1..10+inf,sigma=0..4`,
unless others are given. A failure counts as 45 degrees. Images and superpixels choose apart, and
the results name the choice as `member`. Where that member fails, the best one that has an answer
stands in, with the status RELAXED.

There are no parameters. A description is the inputs' estimates (12 bytes each).
"""

from collections.abc import Sequence

import numpy as np

from ccdist.core.angles import recovery_error
from ccdist.core.columns import Columns
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.method import Learned, Model, NothingToLearnError, Training
from ccdist.estimators.parameters import Params
from ccdist.estimators.training import FAILURE_PENALTY


def input_errors(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """The rows that some input answered, and every input's error on them (row, input)."""
    inputs = training.descriptions["inputs"].swapaxes(0, 1)
    errors = np.stack([recovery_error(estimates, training.truth) for estimates in inputs], axis=1)
    rows = np.flatnonzero(~np.isnan(errors).all(axis=1))
    if not len(rows):
        raise NothingToLearnError
    return rows, np.nan_to_num(errors[rows], nan=FAILURE_PENALTY)


def _fit(training: Training, params: Params) -> Model:
    _, errors = input_errors(training)
    return {"ranking": np.median(errors, axis=0).argsort(kind="stable")}


def _predict(model: Model, descriptions: Columns, params: Params) -> Estimates:
    inputs, ranking = descriptions["inputs"], model["ranking"]
    answered = ~np.isnan(inputs[:, ranking, 0])
    rank = answered.argmax(axis=1)
    status = np.select([answered[:, 0], rank > 0], [Status.OK, Status.RELAXED], Status.MISSING)
    return Estimates.of(inputs[np.arange(len(inputs)), ranking[rank]], status)


def _chosen(model: Model, input_labels: Sequence[str]) -> Params:
    return {"member": input_labels[model["ranking"][0]]}


BEST_GREY_EDGE = Learned(
    family="best_grey_edge",
    version=1,
    summary="The grey edge setting with the lowest median error in training",
    inputs=("grey_edge:order=0..2,p=1..10+inf,sigma=0..4",),
    fit=_fit,
    predict=_predict,
    per_level=True,
    chosen=_chosen,
)
