"""Fitting and applying a learned estimator, with tuning kept inside the training set."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ccdist.core.angles import recovery_error
from ccdist.core.columns import Columns
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import (
    Ensemble,
    Learned,
    Model,
    NothingToLearnError,
    Trained,
    Training,
)
from ccdist.estimators.parameters import Params

INNER_FOLDS = 3
FAILURE_PENALTY = 45.0  # degrees, so that a setting cannot win by failing on hard images


@dataclass(frozen=True)
class Fitted:
    """A model, or None if there was nothing to learn from, and the values tuned for it."""

    model: Model | None
    tuned: Params


def inner_folds(groups: np.ndarray, count: int = INNER_FOLDS) -> list[np.ndarray]:
    """Boolean masks of up to `count` held-out parts. A lone group cannot be split: it gives none.

    >>> [mask.nonzero()[0].tolist() for mask in inner_folds(np.array([7, 7, 2, 5, 9]))]
    [[0, 1, 4], [2], [3]]
    """
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    if len(first) < 2:
        return []
    # Groups are dealt out in order of appearance, so their numbering does not matter.
    folds = first.argsort().argsort()[inverse] % count
    return [folds == fold for fold in range(min(count, len(first)))]


def member_count(estimator: Estimator, rows: int) -> int:
    """How many pieces of the training can run apart; 0 where it does not split."""
    method = estimator.method
    if isinstance(method, Trained) and isinstance(method.fit, Ensemble) and not _open(estimator):
        return method.fit.size(estimator.params, rows)
    return 0


def fit_member(estimator: Estimator, training: Training, index: int) -> Model | None:
    method = estimator.method
    assert isinstance(method, Trained) and isinstance(method.fit, Ensemble)  # noqa: PT018
    try:
        return method.fit.fit_member(training, estimator.params, index)
    except NothingToLearnError:
        return None


def fit(
    estimator: Estimator, training: Training, members: Sequence[Model | None] | None = None
) -> Fitted:
    """Tune and fit. `members` are the pieces from `fit_member`, if they were made elsewhere."""
    method = estimator.method
    assert isinstance(method, Trained)
    tuned = _tune(estimator, training)
    return Fitted(_fit(method, training, {**estimator.params, **tuned}, members), tuned)


def predict(estimator: Estimator, fitted: Fitted, descriptions: Columns, rows: int) -> Estimates:
    assert isinstance(estimator.method, Learned)
    if fitted.model is None:
        return Estimates.failed((rows,), Status.NO_MODEL)
    params = {**estimator.params, **fitted.tuned}
    return estimator.method.predict(fitted.model, descriptions, params)


def _fit(
    method: Trained,
    training: Training,
    params: Params,
    members: Sequence[Model | None] | None = None,
) -> Model | None:
    if not len(training):
        return None
    try:
        if not isinstance(method.fit, Ensemble):
            return method.fit(training, params)
        if members is None:
            pieces = range(method.fit.size(params, len(training)))
            members = [method.fit.fit_member(training, params, index) for index in pieces]
        models = [member for member in members if member is not None]
        whole = len(models) == len(members)
        return method.fit.assemble(models, training, params) if whole else None
    except NothingToLearnError:
        return None


def _open(estimator: Estimator) -> list:
    """The tunable parameters that the user left open."""
    parameters = estimator.method.parameters
    return [each for each in parameters if each.candidates and each.name not in estimator.params]


def _tune(estimator: Estimator, training: Training) -> Params:
    """The candidate values with the lowest mean error over the inner folds."""
    parameters, method = _open(estimator), estimator.method
    splits = inner_folds(training.groups)
    if not (parameters and splits and isinstance(method, Learned)):
        return {parameter.name: parameter.default for parameter in parameters}
    names = [parameter.name for parameter in parameters]
    grid = itertools.product(*(parameter.candidates for parameter in parameters))
    settings = [dict(zip(names, values, strict=True)) for values in grid]
    totals = np.zeros(len(settings))
    for held_out in splits:
        inside, outside = (training.take(np.flatnonzero(mask)) for mask in (~held_out, held_out))
        for index, tuned in enumerate(settings):
            fitted = Fitted(_fit(method, inside, {**estimator.params, **tuned}), tuned)
            estimates = predict(estimator, fitted, outside.descriptions, len(outside))
            errors = recovery_error(estimates.rgb, outside.truth)
            totals[index] += np.nan_to_num(errors, nan=FAILURE_PENALTY).sum()
    return settings[int(totals.argmin())]
