import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from ccdist.core.filters import derivative, dilate, gaussian_taps, minkowski_valid
from ccdist.core.frame import Frame, Preprocessing

SQUARE = np.ones((3, 3))


def test_gaussian_taps__match_the_authors_code():
    assert_allclose(gaussian_taps(1, 1)[3:], [0, 0.24302974, 0.10845453, 0.01335373], atol=1e-8)
    second = [-0.40850635, 0.00059872, 0.16669777, 0.03695669]
    assert_allclose(gaussian_taps(1, 2)[3:], second, atol=1e-8)


@pytest.mark.parametrize("shape", [(20, 33, 3), (2, 1, 3), (9, 40)])
@pytest.mark.parametrize("orders", [(0, 0), (0, 1), (1, 1), (2, 0), (0, 2)])
def test_derivative__is_a_correlation_with_replicated_edges(shape, orders):
    image = expected = np.random.default_rng(0).random(shape)
    for axis, order in enumerate(orders):
        expected = ndimage.correlate1d(expected, gaussian_taps(1.5, order), axis, mode="nearest")
    assert_allclose(derivative(image, 1.5, *orders), expected, atol=1e-6)


@pytest.mark.parametrize("orders", [(0, 1), (1, 1), (2, 0), (0, 2)])
def test_derivative__of_a_flat_image_is_exactly_zero(orders):
    assert not derivative(np.full((9, 12, 3), 0.37), 2, *orders).any()


@pytest.mark.parametrize("times", [1, 2, 5])
def test_dilate__matches_scipy(times):
    mask = np.random.default_rng(0).random((30, 41)) < 0.01
    assert_array_equal(dilate(mask, times), ndimage.binary_dilation(mask, SQUARE, times))


@pytest.mark.parametrize("width", [9, 32, 53])
def test_minkowski_valid__leaves_out_the_mask_the_border_and_what_touches_clipping(width):
    random = np.random.default_rng(0)
    pixels, exclude = random.random((60, width, 3)), random.random((60, width)) < 0.1
    frame = Frame(pixels, Preprocessing(white_level=0.98), exclude)
    inside = np.pad(np.ones((56, width - 4), bool), 2)
    expected = inside & ~exclude & ~ndimage.binary_dilation(frame.clipped, SQUARE)
    assert_array_equal(minkowski_valid(frame, 1.5), expected)
