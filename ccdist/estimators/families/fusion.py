"""Fusion of other estimators' answers: Bleier et al., ICCV Workshops 2011.

A description is one light for each input, 12 bytes apiece. The regressors map the inputs' rg
chromaticities to the light's. An input that failed takes the mean of those that did not.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ccdist.core.columns import Columns
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.families.candidate_lights import chromaticity, outline
from ccdist.estimators.method import Ensemble, Learned, Model, NothingToLearnError, Training
from ccdist.estimators.parameters import Parameter, Params, integer, number, one_of
from ccdist.estimators.trees import BLOCK_ROWS, each_tree, export_trees, join_trees, sum_trees

INPUTS = (
    "white_patch",
    "grey_world",
    "grey_edge:order=1,p=1,sigma=1",
    "grey_edge:order=2,p=1,sigma=1",
    "gamut",
    "gamut_2d",
    "bayesian",
)
ROWS_PER_TASK = 250_000  # training rows times trees: about a second of work
BOOSTING_MIN_SPLIT = 10  # rows; trees that fit each row exactly leave later rounds nothing to learn


def _rg(rgb: np.ndarray) -> np.ndarray:
    return chromaticity(rgb)[..., :2]


def _complete(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have any answer, and those rows with their failed inputs filled in."""
    answered = np.isfinite(inputs).all(axis=-1, keepdims=True)
    rows = answered.any(axis=(1, 2))
    lights, answered = inputs[rows].astype(np.float64), answered[rows]
    return rows, np.where(answered, lights, lights.mean(axis=1, where=answered, keepdims=True))


def _snap(values: np.ndarray, bits: int) -> np.ndarray:
    """Ties between splits are common, and must not be broken by one CPU's rounding."""
    return np.round(values * 2**bits) / 2**bits


def _features(lights: np.ndarray) -> np.ndarray:
    return _snap(_rg(lights), 14).reshape(len(lights), 2 * lights.shape[1]).astype(np.float32)


def _examples(training: Training) -> tuple[np.ndarray, np.ndarray]:
    rows, lights = _complete(training.descriptions["inputs"])
    if not rows.any():
        raise NothingToLearnError
    return _features(lights), _snap(_rg(training.truth[rows]), 24)


def _grow(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None, **settings: Any
) -> Any:
    """One tree for both r and g. The input is known to be sound, and checks would dominate."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    with config_context(skip_parameter_validation=True, assume_finite=True):
        tree = DecisionTreeRegressor(max_features="sqrt", **settings)
        return tree.fit(features, targets, weights, check_input=False)


def _fit_boosting(training: Training, params: Params) -> Model:
    """Gradient boosting with squared loss: each tree fits what the earlier ones left over."""
    features, targets = _examples(training)
    start = targets.mean(axis=0)
    residuals, rounds = targets - start, []
    settings = {"max_depth": params["depth"], "min_samples_split": BOOSTING_MIN_SPLIT}
    random = np.random.RandomState(0)
    for _ in range(params["rounds"]):
        tree = _grow(features, residuals, random_state=random, **settings)
        residuals -= params["rate"] * tree.predict(features, check_input=False)
        rounds.append(export_trees([tree], params["rate"]))
    return {**join_trees(rounds), "start": start, **_fit_hull(training, params)}


def _forest_tasks(params: Params, rows: int) -> int:
    return min(params["trees"], 1 + params["trees"] * rows // ROWS_PER_TASK)


def _fit_trees(training: Training, params: Params, task: int) -> Model:
    """One task's share of the forest. A tree's seed is its number, so any split gives one model."""
    features, targets = _examples(training)
    shares = np.array_split(np.arange(params["trees"]), _forest_tasks(params, len(training)))

    def bootstrapped(seed: int) -> Any:
        random = np.random.RandomState(seed)
        draws = np.bincount(random.randint(len(targets), size=len(targets)), minlength=len(targets))
        return _grow(features, targets, draws, max_depth=params["depth"], random_state=random)

    return export_trees(map(bootstrapped, shares[task]))


def _assemble_forest(shares: Sequence[Model], training: Training, params: Params) -> Model:
    return {**join_trees(shares), **_fit_hull(training, params)}


def _fit_hull(training: Training, params: Params) -> Model:
    """The corners of the training lights' hull in rg, anticlockwise, if it is to be used."""
    return {"hull": outline(_rg(training.truth))} if params["constrain"] else {}


def _into_hull(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The nearest point of a convex polygon, which may be just a segment or a point."""
    nearest, least = points.copy(), np.full(len(points), np.inf)
    inside = np.ones(len(points), bool)
    for corner, side in zip(corners, np.roll(corners, -1, axis=0) - corners, strict=True):
        offsets = points - corner
        inside &= side[0] * offsets[:, 1] > side[1] * offsets[:, 0]
        foot = np.clip((offsets * side).sum(axis=1) / (side @ side or 1), 0, 1)[:, None] * side
        distance = np.hypot(*(offsets - foot).T)
        closer = distance < least
        nearest[closer], least[closer] = corner + foot[closer], distance[closer]
    return np.where(inside[:, None], points, nearest)


def _average(model: Model, lights: np.ndarray, params: Params) -> np.ndarray:
    return _rg(lights.mean(axis=1))


def _boost(model: Model, lights: np.ndarray, params: Params) -> np.ndarray:
    return model["start"] + sum_trees(model, _features(lights))


def _vote(model: Model, lights: np.ndarray, params: Params) -> np.ndarray:
    """Errors are angles, not their squares, and the median suits those better than the mean."""
    features = _features(lights)
    if params["vote"] == "mean":
        return sum_trees(model, features) / params["trees"]
    blocks = np.split(features, range(BLOCK_ROWS, len(features), BLOCK_ROWS))
    return np.concatenate([np.median(each_tree(model, block), axis=1) for block in blocks])


def _predict(
    fuse: Callable[[Model, np.ndarray, Params], np.ndarray],
    model: Model,
    descriptions: Columns,
    params: Params,
) -> Estimates:
    rows, lights = _complete(descriptions["inputs"])
    rg = fuse(model, lights, params)
    if params["constrain"]:
        rg = _into_hull(rg, model["hull"])
    rgb = np.zeros((len(rows), 3))
    rgb[rows] = np.maximum(np.column_stack([rg, 1 - rg.sum(axis=1)]), 0)
    return Estimates.of(rgb, np.where(rows, Status.OK, Status.MISSING))


_CONSTRAIN = Parameter("constrain", 0, one_of(0, 1))

FUSION_AVERAGE = Learned(
    family="fusion_average",
    version=1,
    summary="Mean of other estimators' answers (Bleier et al.)",
    parameters=(_CONSTRAIN,),
    inputs=INPUTS,
    per_level=True,
    learns=lambda params: bool(params["constrain"]),
    fit=_fit_hull,
    predict=partial(_predict, _average),
)

FUSION_BOOSTING = Learned(
    family="fusion_boosting",
    version=2,
    summary="Boosted trees on other estimators' answers (Bleier et al.)",
    parameters=(
        Parameter("rounds", 200, integer(1, 2000)),
        Parameter("depth", 20, integer(1, 100)),
        Parameter("rate", 0.02, number(0, 1, above=True)),
        _CONSTRAIN,
    ),
    inputs=INPUTS,
    per_level=True,
    fit=_fit_boosting,
    predict=partial(_predict, _boost),
)

FUSION_FOREST = Learned(
    family="fusion_forest",
    version=2,
    summary="A random forest on other estimators' answers (Bleier et al.)",
    parameters=(
        Parameter("trees", 100, integer(1, 2000)),
        Parameter("depth", 50, integer(1, 100)),
        Parameter("vote", "median", one_of("median", "mean")),
        _CONSTRAIN,
    ),
    inputs=INPUTS,
    per_level=True,
    fit=Ensemble(_forest_tasks, _fit_trees, _assemble_forest),
    predict=partial(_predict, _vote),
)
