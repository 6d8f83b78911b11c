import numpy as np
from numpy.testing import assert_allclose

from ccdist.core.angles import recovery_error
from ccdist.core.frame import Preprocessing, prepare
from ccdist.estimators.families.local_average import paint


def test_paint__is_the_fixed_point_of_ebners_iteration():
    image = np.random.default_rng(0).random((12, 20, 3))
    p, average = 1 / 17, image  # a reach of two pixels
    for _ in range(400):
        wide = np.pad(average, ((1, 1), (1, 1), (0, 0)), "edge")
        neighbours = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
        average = p * image + (1 - p) * neighbours / 4
    lights = paint(prepare(image, Preprocessing()), {"reach": 0.1}).lights
    assert_allclose(lights, average / average.max(), rtol=1e-5)


def test_paint__follows_two_lights_across_a_large_image():
    image = np.ones((200, 600, 3))
    image[:, :300], image[:, 300:] = (1, 0.7, 0.4), (0.4, 0.7, 1)
    lights = paint(prepare(image, Preprocessing()), {"reach": 0.093}).lights
    assert recovery_error(lights[0, [0, -1]], image[0, [0, -1]]).max() < 0.3


def test_paint__leaves_unknown_what_is_out_of_reach():
    image = np.zeros((4, 400, 3))
    image[:, 0] = 1, 2, 3
    lights = paint(prepare(image, Preprocessing()), {"reach": 0.01}).lights
    assert recovery_error(lights[0, 50], (1, 2, 3)) < 1e-3
    assert np.isnan(lights[:, 200:]).all()
