import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ccdist.core.frame import Preprocessing, prepare
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.estimators.families.region_pixels import gradients, reduced_pixels, region_pixels
from tests.estimators.mondrians import LIGHTS, describe, mondrian


def test_region_pixels__lists_each_regions_valid_pixels():
    random = np.random.default_rng(0)
    labels, exclude = random.integers(0, 4, (9, 13), np.int32), random.random((9, 13)) < 0.3
    frame = prepare(np.ones((9, 13, 3)), Preprocessing(), exclude)
    pixels, status = region_pixels(frame, Regions(labels, 5))
    for region, positions in enumerate(pixels):
        assert_array_equal(positions, np.flatnonzero((labels == region) & ~exclude))
    assert status.tolist() == [Status.OK] * 4 + [Status.NO_PIXELS]


def test_region_pixels__margin_never_empties_a_region():
    image = np.ones((1, 7, 3))
    image[0, 1] = 9
    labels = np.array([[0, 1, 1, 1, 1, 1, 1]], np.int32)
    pixels, _ = region_pixels(prepare(image, Preprocessing(white_level=9)), Regions(labels, 2), 2)
    assert [row.tolist() for row in pixels] == [[0], [4, 5, 6]]


def test_reduced_pixels__keeps_a_region_of_one_pixel():
    image, labels = np.ones((300, 500, 3)), np.zeros((300, 500), np.int32)
    image[200:, 400:], labels[251, 463] = 5, 1
    small, pixels, _ = reduced_pixels(prepare(image, Preprocessing()), Regions(labels, 2), 50)
    assert pixels.lengths.tolist() == [30 * 50 - 1, 1]
    assert_allclose(small.reshape(-1, 3)[pixels[1]], 5)


def test_gradients__of_a_ramp():
    y, x = np.indices((40, 9))
    assert_allclose(gradients(3.0 * x + 4 * y, 0)[2][1:-1, 1:-1], 5, rtol=1e-5)


@pytest.mark.parametrize("spec", ["gamut", "spatio_spectral", "corrected_moments:feature=edge"])
def test_describe__black_region_borrows_no_light_from_its_neighbour(spec):
    image, labels = mondrian(LIGHTS[0]), np.zeros((32, 32), np.int32)
    image[:, 16:], labels[:, 16:] = 0, 1
    status = describe(spec, [image], Regions(labels, 2))["status"]
    assert status.tolist() == [Status.OK, Status.NO_SIGNAL]
