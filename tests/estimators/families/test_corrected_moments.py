import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccdist.core.angles import recovery_error
from ccdist.core.status import Status
from tests.estimators.mondrians import LIGHTS, answer, describe, learn, mondrian


def flat_moments(colours):
    return describe("corrected_moments", np.asarray(colours, np.float32)[:, None, None])


def test_describe__takes_each_moments_own_root():
    image = np.array([[[1, 2, 3], [3, 2, 1]]], np.float32)
    moments = describe("corrected_moments", [image])["moments"][0]
    assert_allclose(moments[:9], [2, 2, 2, *np.sqrt([5, 4, 3, 4, 4, 5])])
    assert_allclose(moments[[9, 13]], np.cbrt([14, 6]))  # R^3 and RGB


def test_corrected_moments__finds_a_linear_map_despite_unknown_brightness():
    random = np.random.default_rng(0)
    means = random.uniform(0.2, 1, (60, 3))
    lights = means @ [[1, 0.2, 0], [0.1, 0.8, 0.1], [0, 0.3, 0.6]]
    described = flat_moments(means * random.uniform(1, 100, (60, 1)))
    predict = learn("corrected_moments:degree=1,ridge=0", described, lights)
    assert recovery_error(predict(described).rgb, lights).max() < 0.05


@pytest.mark.parametrize("feature", ["pixel", "edge"])
def test_corrected_moments__removes_the_bias_of_known_surfaces(feature):
    light = LIGHTS[2] + LIGHTS[3]
    estimates = answer(f"corrected_moments:feature={feature}", [mondrian(light)])
    assert recovery_error(estimates.rgb, light) < 0.2


def test_corrected_moments__falls_back_on_grey_world_for_a_negative_light():
    means = np.random.default_rng(0).uniform(0.6, 1, (30, 3))
    lights = means @ [[1, 0, 0], [-0.5, 1, 0], [0, 0, 1]]
    predict = learn("corrected_moments:degree=1,ridge=0", flat_moments(means), lights)
    estimates = predict(flat_moments([[0.1, 1, 1]]))
    assert estimates.status == Status.RELAXED
    assert recovery_error(estimates.rgb, (0.1, 1, 1)) < 1e-3
