import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ccdist.estimators.trees import BLOCK_ROWS, export_trees, join_trees, sum_trees

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.random((300, 4))
TARGETS = FEATURES[:, :2] * FEATURES[:, 2:]


@pytest.mark.parametrize("missing", [0, 0.2])
def test_sum_trees__matches_a_forest(missing):
    random = np.random.default_rng(1)
    seen, unseen = FEATURES.copy(), random.random((BLOCK_ROWS + 7, 4))
    seen[random.random(seen.shape) < missing] = np.nan
    unseen[random.random(unseen.shape) < 0.1] = np.nan
    forest = RandomForestRegressor(5, random_state=0).fit(seen, TARGETS)
    model = export_trees(forest.estimators_, 1 / 5)
    assert_allclose(sum_trees(model, unseen), forest.predict(unseen), atol=1e-6)


def test_sum_trees__separates_neighbouring_floats():
    values = (1000 + np.arange(8) * np.spacing(np.float32(1000)))[:, None]
    tree = DecisionTreeRegressor().fit(values, np.arange(8))
    assert_array_equal(sum_trees(export_trees([tree]), values)[:, 0], np.arange(8))


def test_export_trees__classifier_gives_class_shares():
    tree = DecisionTreeClassifier(max_leaf_nodes=5).fit(FEATURES, FEATURES.argmax(axis=1))
    shares = sum_trees(export_trees([tree]), FEATURES)
    assert_allclose(shares, tree.predict_proba(FEATURES), atol=1e-6)


def test_join_trees__places_outputs_and_keeps_stumps():
    deep = DecisionTreeRegressor().fit(FEATURES, TARGETS[:, 0])
    stump = DecisionTreeRegressor().fit(FEATURES, np.full(300, 3.0))
    model = join_trees([export_trees([stump], (0, 2)), export_trees([deep, stump], (1, 0))])
    assert_allclose(sum_trees(model, FEATURES), TARGETS * (1, 0) + (3, 6), atol=1e-6)
