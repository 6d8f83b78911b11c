import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccdist.core.angles import recovery_error
from ccdist.core.status import Status
from tests.estimators.mondrians import LIGHTS, describe, learn, mondrian

RIGHT, WRONG = LIGHTS[0], LIGHTS[5]


def two_kinds_of_scene():
    """One input is right on smooth scenes, and the other on busy ones."""
    random = np.random.default_rng(0)
    images = [mondrian(RIGHT, random.uniform(low, 1, (4, 4, 3))) for low in [0.9, 0.1] * 20]
    inputs = np.array([[RIGHT, WRONG], [WRONG, RIGHT]] * 20, np.float32)
    return describe("cart", images) | {"inputs": inputs}


@pytest.mark.parametrize("spec", ["cart", "cart:output=selection,cues=image"])
def test_cart__picks_the_input_that_suits_the_scene(spec):
    described = two_kinds_of_scene()
    estimates = learn(spec, described, [RIGHT] * 40)(described)
    assert recovery_error(estimates.rgb, RIGHT).max() < 1


def test_cart__prefers_a_safe_input_to_one_that_is_more_often_best():
    inputs = np.array([[RIGHT, LIGHTS[1]]] * 28 + [[(0, 0, 1), LIGHTS[1]]] * 12, np.float32)
    described = describe("cart", [mondrian(RIGHT)] * 40) | {"inputs": inputs}
    estimates = learn("cart:output=selection,cues=image", described, [RIGHT] * 40)(described)
    assert recovery_error(estimates.rgb, LIGHTS[1]).max() < 1e-3


def test_cart__does_without_failed_inputs():
    described = two_kinds_of_scene()
    predict = learn("cart:cues=image", described, [RIGHT] * 40)
    described["inputs"][0, 0] = described["inputs"][1] = np.nan
    estimates = predict(described)
    assert recovery_error(estimates.rgb[0], WRONG) < 1e-3
    assert estimates.status[1] == Status.MISSING


def test_describe__features_of_a_black_and_white_edge():
    image = np.zeros((16, 16, 3), np.float32)
    image[:, 8:] = 7
    (features,) = describe("cart", [image])["features"]
    assert features.shape == (87,)
    assert_allclose(features[[0, 26]], 0.5)  # the darkest and brightest colour bins
    assert features[27:45].nonzero()[0].tolist() == [0]  # one edge direction
    assert_allclose(features[70:77], [0.5, 0.5, 0, 0, 0, 0, 2], atol=1e-3)  # YCbCr; two colours
