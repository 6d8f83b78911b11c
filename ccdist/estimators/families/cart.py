"""Choosing among estimators with decision trees, after Bianco, Ciocca, Cusano and Schettini.

Each training region is labelled with its best input, and 30 bootstrapped trees learn the labels.
The cost of choosing k where h is best is the mean of error_k - error_h over the regions labelled
h, and a leaf votes for the input of least expected cost. Votes for an input that failed are
void; if all are, the inputs that answered are averaged, with the status RELAXED.

The inputs are grey world, white patch, general grey world and both grey edges, unless others are
given. Images and superpixels get separate trees.

`output`: `combination` (default) averages the inputs by their share of the votes; `selection`
answers the input with the most.
`cues`: `image` is the papers' 87 low-level features; `all` (default) adds each input's
chromaticity and its offset from the inputs' mean.

Images are reduced to 256 pixels a side, and at most 5,000 regions train the trees. A description
is the 87 features and the inputs' estimates. Sources: Computational Color Imaging Workshop 2009;
Pattern Recognition 2010.
"""

import numpy as np

from ccdist.core.columns import Columns, take
from ccdist.core.ragged import sample
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.families.best_grey_edge import input_errors
from ccdist.estimators.families.candidate_lights import chromaticity
from ccdist.estimators.families.cart_features import describe
from ccdist.estimators.method import Learned, Model, Training
from ccdist.estimators.parameters import Parameter, Params, one_of
from ccdist.estimators.trees import export_trees, sum_trees

TREES = 30
MIN_LEAF = 5
MAX_TRAINING_ROWS = 5000


def _cues(descriptions: Columns, params: Params) -> np.ndarray:
    if params["cues"] == "image":
        return descriptions["features"]
    lights = chromaticity(descriptions["inputs"])
    answered = np.maximum(np.isfinite(lights).sum(axis=1, keepdims=True), 1)
    offsets = lights - np.nansum(lights, axis=1, keepdims=True) / answered
    return np.hstack([descriptions["features"], *lights.swapaxes(0, 1), *offsets.swapaxes(0, 1)])


def _fit(training: Training, params: Params) -> Model:
    from sklearn.ensemble import RandomForestClassifier

    rows, errors = input_errors(training)
    kept = sample(np.arange(len(rows)), MAX_TRAINING_ROWS)
    errors, best = errors[kept], errors[kept].argmin(axis=1)
    forest = RandomForestClassifier(
        TREES, min_samples_leaf=MIN_LEAF, max_features=0.3, random_state=0
    )
    forest.fit(_cues(take(training.descriptions, rows[kept]), params), best)
    regrets = errors - errors.min(axis=1, keepdims=True)
    costs = np.stack([regrets[best == label].mean(axis=0) for label in forest.classes_])
    model = export_trees(forest.estimators_)
    votes = np.eye(errors.shape[1], dtype=np.float32)[(model["tree_leaves"] @ costs).argmin(axis=1)]
    return model | {"tree_leaves": votes}


def _predict(model: Model, descriptions: Columns, params: Params) -> Estimates:
    inputs = descriptions["inputs"]
    answered = ~np.isnan(inputs[..., 0])
    votes = sum_trees(model, _cues(descriptions, params)) * answered
    void = ~votes.any(axis=1)
    if params["output"] == "selection":
        votes = np.eye(votes.shape[1])[votes.argmax(axis=1)]
    votes[void] = answered[void]
    status = np.select(
        [descriptions["status"] != Status.OK, ~answered.any(axis=1), void],
        [descriptions["status"], Status.MISSING, Status.RELAXED],
        Status.OK,
    )
    return Estimates.of(np.einsum("ni,nic->nc", votes, np.nan_to_num(inputs)), status)


CART = Learned(
    family="cart",
    version=1,
    summary="Decision trees that vote for the estimator that suits the image",
    parameters=(
        Parameter("output", "combination", one_of("combination", "selection")),
        Parameter("cues", "all", one_of("all", "image")),
    ),
    describe=describe,
    inputs=(
        "grey_world",
        "white_patch",
        "general_grey_world:p=9,sigma=1",
        "grey_edge:order=1,p=1,sigma=1",
        "grey_edge:order=2,p=1,sigma=1",
    ),
    fit=_fit,
    predict=_predict,
    per_level=True,
)
