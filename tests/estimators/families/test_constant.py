import numpy as np

from ccdist.core.angles import recovery_error
from tests.estimators import mondrians, scenes


def test_do_nothing__answers_white():
    assert scenes.error("do_nothing", scenes.textured_grey(), (1, 1, 1)) < 1e-5


def test_average_illuminant__weighs_bright_and_dim_lights_alike():
    described = mondrians.describe("average_illuminant", np.ones((2, 4, 4, 3)))
    estimates = mondrians.learn("average_illuminant", described, [[9, 0, 0], [0, 1, 0]])(described)
    assert recovery_error(estimates.rgb, (1, 1, 0)).max() < 1e-5
