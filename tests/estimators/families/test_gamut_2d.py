import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccdist.core.angles import recovery_error, unit
from ccdist.core.status import Status
from ccdist.estimators.families.candidate_lights import MAX_CANDIDATES, candidate_lights
from tests.estimators.mondrians import LIGHTS, SURFACES, answer, mondrian


def test_gamut_2d__a_full_gamut_leaves_one_light():
    estimates = answer("gamut_2d", map(mondrian, LIGHTS))
    assert recovery_error(estimates.rgb, LIGHTS).max() < 1e-3
    assert (estimates.status == Status.OK).all()


@pytest.mark.parametrize("selection", ["mean", "median"])
def test_gamut_2d__averages_the_feasible_maps_in_3d(selection):
    # This one colour is a known surface under every training light.
    flat = mondrian(LIGHTS[2], SURFACES.mean(axis=(0, 1), keepdims=True))
    expected = 1 / getattr(np, selection)(unit(1 / LIGHTS), axis=0)
    assert recovery_error(answer(f"gamut_2d:selection={selection}", [flat]).rgb, expected) < 1e-3


def test_gamut_2d__takes_the_nearest_light_if_none_is_feasible():
    estimates = answer("gamut_2d", [mondrian(LIGHTS[-1] * (0.8, 1, 1.2))])
    assert estimates.status == Status.RELAXED
    assert estimates.extras["slack"] > 0
    assert recovery_error(estimates.rgb, LIGHTS[-1]) < 1e-3


def test_candidate_lights__uniform_fills_the_hull_whatever_the_density():
    corners = 0.2 + 0.4 * np.eye(3)
    candidates = candidate_lights(corners[[0] * 50 + [1, 2]], "uniform")
    assert candidates.min() >= 0.2 - 1e-6
    assert_allclose(candidates.mean(axis=0), 1 / 3, atol=0.01)
    assert_allclose((candidates > 0.4).mean(axis=0), 1 / 4, atol=0.04)


def test_candidate_lights__empirical_keeps_the_density():
    candidates = candidate_lights(LIGHTS[[0, 0, 0, 5] * 500], "empirical")
    assert len(candidates) == MAX_CANDIDATES
    assert (recovery_error(candidates, LIGHTS[0]) < 1e-6).mean() == 3 / 4


@pytest.mark.parametrize("prior", ["empirical", "uniform"])
def test_candidate_lights__of_one_light(prior):
    assert recovery_error(candidate_lights(LIGHTS[:1], prior), LIGHTS[0]).max() < 1e-4
