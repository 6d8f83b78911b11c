import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ccdist.core.angles import recovery_error, unit
from ccdist.core.status import Status
from ccdist.estimators import training
from ccdist.estimators.families import fusion
from ccdist.estimators.method import Training
from ccdist.estimators.spec import resolve

REGRESSORS = ["fusion_forest:trees=20", "fusion_boosting:rounds=60,rate=0.1"]


def examples(rows, seed):
    """Lights, and four inputs that are all too red and a little noisy."""
    random = np.random.default_rng(seed)
    truth = unit(np.exp(random.uniform(-0.5, 0.5, (rows, 1)) * (1, 0, -1)))
    inputs = truth[:, None] * (1.3, 1, 1) * np.exp(random.normal(0, 0.02, (rows, 4, 3)))
    return Training({"inputs": unit(inputs).astype(np.float32)}, truth, np.arange(rows))


def fuse(spec, known, inputs):
    (estimator,) = resolve(spec)
    fitted = training.fit(estimator, known) if estimator.learns else training.Fitted({}, {})
    return training.predict(estimator, fitted, {"inputs": np.float32(inputs)}, len(inputs))


def to_rg(rgb):
    return rgb[..., :2] / rgb.sum(axis=-1, keepdims=True)


def from_rg(points):
    return unit([(r, g, 1 - r - g) for r, g in points])


def test_fusion_average__averages_the_inputs_that_answered():
    estimates = fuse("fusion_average", None, [[(1, 0, 0), (np.nan,) * 3, (0, 0.6, 0.8)]])
    assert_allclose(estimates.rgb[0], unit((1, 0.6, 0.8)), atol=1e-6)


def test_fusion_average__learns_only_when_constrained():
    assert [each.learns for each in resolve("fusion_average:constrain=0+1")] == [False, True]


@pytest.mark.parametrize(
    ("lights", "expected"),
    [
        ([(0.2, 0.2), (0.4, 0.2), (0.4, 0.4), (0.2, 0.4)], [(0.3, 0.25), (0.4, 0.3), (0.2, 0.2)]),
        ([(0.2, 0.3), (0.3, 0.3), (0.4, 0.3)], [(0.3, 0.3), (0.4, 0.3), (0.2, 0.3)]),
        ([(0.3, 0.3)] * 2, [(0.3, 0.3)] * 3),
    ],
)
def test_constrain__moves_estimates_to_the_nearest_point_of_the_hull(lights, expected):
    known = Training({}, from_rg(lights), np.arange(len(lights)))
    inputs = from_rg([(0.3, 0.25), (0.6, 0.3), (0.1, 0.1)])[:, None]
    estimates = fuse("fusion_average:constrain=1", known, inputs)
    assert_allclose(estimates.rgb, from_rg(expected), atol=1e-6)


@pytest.mark.parametrize("spec", REGRESSORS)
def test_regression__removes_a_bias_even_where_inputs_fail(spec):
    known, new = examples(200, 0), examples(50, 1)
    known.descriptions["inputs"][::3, 0] = known.descriptions["inputs"][7] = np.nan
    inputs = new.descriptions["inputs"]
    inputs[::2, 1:3] = np.nan
    assert recovery_error(fuse("fusion_average", None, inputs).rgb, new.truth).mean() > 6
    assert recovery_error(fuse(spec, known, inputs).rgb, new.truth).mean() < 1


@pytest.mark.parametrize("spec", [*REGRESSORS, "fusion_average", "fusion_average:constrain=1"])
def test_fusion__is_missing_where_every_input_failed(spec):
    estimates = fuse(spec, examples(20, 0), np.full((2, 4, 3), np.nan))
    assert estimates.status.tolist() == [Status.MISSING] * 2


@pytest.mark.parametrize("spec", REGRESSORS)
def test_regression__has_no_model_if_inputs_always_failed(spec):
    known = examples(5, 0)
    known.descriptions["inputs"][:] = np.nan
    assert fuse(spec, known, np.ones((1, 4, 3))).status == Status.NO_MODEL


def test_fusion_forest__is_the_same_however_it_is_split(monkeypatch):
    (forest,), known = resolve("fusion_forest:trees=10"), examples(60, 0)
    whole = training.fit(forest, known).model
    monkeypatch.setattr(fusion, "ROWS_PER_TASK", 200)
    assert training.member_count(forest, len(known)) == 4
    members = [training.fit_member(forest, known, index) for index in range(4)]
    for name, array in training.fit(forest, known, members).model.items():
        assert_array_equal(array, whole[name])


def test_fusion_forest__agrees_with_scikit_learns_forest():
    from sklearn.ensemble import RandomForestRegressor

    known, inputs = examples(200, 0), examples(50, 1).descriptions["inputs"]
    seen, new = (to_rg(each).reshape(-1, 8) for each in (known.descriptions["inputs"], inputs))

    def peer(seed):
        forest = RandomForestRegressor(max_depth=50, max_features="sqrt", random_state=seed)
        return from_rg(forest.fit(seen, to_rg(known.truth)).predict(new))

    expected = peer(0)
    between_seeds = recovery_error(peer(1), expected).mean()
    ours = fuse("fusion_forest:vote=mean", known, inputs).rgb
    assert recovery_error(ours, expected).mean() < 1.5 * between_seeds


def test_fusion_forest__by_default_outvotes_a_stray_training_light():
    known = examples(60, 0)
    inputs, usual = known.descriptions["inputs"][1:], unit((1, 1, 1))
    known.truth[:], known.truth[0] = usual, (1, 0, 0)
    median, mean = (fuse(f"fusion_forest{form}", known, inputs) for form in ("", ":vote=mean"))
    assert recovery_error(median.rgb, usual).max() < 1e-4
    assert recovery_error(mean.rgb, usual).max() > 1
