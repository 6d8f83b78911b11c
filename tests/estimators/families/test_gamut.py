import numpy as np
import pytest
from scipy.optimize import linprog

from ccdist.core.angles import recovery_error
from ccdist.core.status import Status
from ccdist.estimators.families.gamut import KINDS
from ccdist.estimators.families.gamut_hull import TOLERANCE
from tests.estimators.mondrians import LIGHTS, SURFACES, answer, describe, learn, mondrian


@pytest.mark.parametrize("feature", KINDS)
@pytest.mark.parametrize("sigma", [0, 1, 20])
def test_gamut__recovers_a_new_light_on_known_surfaces(feature, sigma):
    estimates = answer(f"gamut:feature={feature},sigma={sigma}", [mondrian((7, 2, 4))])
    assert recovery_error(estimates.rgb, (7, 2, 4)) < 0.1
    assert (estimates.status, estimates.extras["slack"]) == (Status.OK, 0)


@pytest.mark.parametrize("feature", KINDS)
def test_gamut__solves_the_same_programme_as_scipy(feature):
    spec, random = f"gamut:feature={feature},sigma=0", np.random.default_rng(0)
    predict = learn(spec, describe(spec, map(mondrian, LIGHTS)), LIGHTS)
    scenes = [random.uniform(low, 1, (3, 3, 3)) for low in np.linspace(0.02, 0.6, 12)]
    described = describe(spec, [mondrian(LIGHTS[1], scene) for scene in scenes])
    estimates, model = predict(described), predict.fitted.model
    for row, slack in enumerate(estimates.extras["slack"]):
        pairs = [(model[kind], q) for kind in KINDS[feature] for q in described[kind][row]]
        limits = np.concatenate([facets[:, 3] for facets, _ in pairs])
        solved = linprog(
            -np.ones(3),
            np.concatenate([facets[:, :3] * q for facets, q in pairs]),
            limits + (slack + 2 * TOLERANCE) * model["extent"],
        )
        assert recovery_error(estimates.rgb[row], 1 / solved.x) < 0.01


def test_gamut__is_relaxed_where_no_map_fits():
    spec, greys = "gamut:sigma=0", SURFACES.mean(axis=2, keepdims=True)
    predict = learn(spec, describe(spec, [mondrian(LIGHTS[0], greys)]), LIGHTS[:1])
    estimates = predict(describe(spec, [mondrian(LIGHTS[4], greys), mondrian(LIGHTS[4])]))
    assert estimates.status.tolist() == [Status.OK, Status.RELAXED]
    assert estimates.extras["slack"][1] > 0
    assert recovery_error(estimates.rgb[0], LIGHTS[4]) < 0.1
    assert np.isfinite(estimates.rgb).all()


def test_gamut__answers_however_badly_the_colours_fit():
    random = np.random.default_rng(0)
    images = [mondrian(random.lognormal(size=3), random.random((2, 2, 3))) for _ in range(40)]
    for image in images[:8]:
        predict = learn("gamut", describe("gamut", [image]), random.lognormal(size=(1, 3)))
        estimates = predict(describe("gamut", images))
        assert (estimates.status <= Status.RELAXED).all()
