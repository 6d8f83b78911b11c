import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import distance_transform_edt

from benchmarks.images import photo
from ccdist.core.frame import Frame, Preprocessing, prepare
from ccdist.exceptions import InputError

LEVELS = Preprocessing(black_level=10, white_level=100)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", ">u2", "i2", "u4", "i8", "f2", "f4", "f8"])
def test_linear__clamps_to_the_levels_and_removes_black(dtype):
    frame = Frame(np.array([[[3, 10, 50], [99, 11, 20], [100, 120, 30]]], dtype), LEVELS)
    assert frame.linear.dtype == np.float32
    assert frame.linear.tolist() == [[[0, 0, 40], [89, 1, 10], [90, 90, 20]]]
    assert frame.clipped.tolist() == [[False, False, True]]
    assert frame.full_scale == 90


@pytest.mark.parametrize(("white", "clipped"), [(254.5, [0, 1]), (254, [1, 1]), (300, [0, 0])])
def test_clipped__white_level_need_not_be_a_value_of_the_type(white, clipped):
    frame = Frame(np.uint8([[[254, 0, 0], [0, 0, 255]]]), Preprocessing(white_level=white))
    assert frame.clipped[0].tolist() == clipped


def test_linear__takes_strided_and_read_only_input():
    pixels = photo(20, 30)[::-2, ::3, ::-1]
    pixels.flags.writeable = False
    exclude = np.zeros((10, 10), np.uint8).T
    assert_array_equal(Frame(pixels, Preprocessing(), exclude).linear, pixels)


def test_frame__refuses_a_mask_of_another_shape():
    with pytest.raises(InputError, match=r"\(5, 4\)"):
        Frame(np.ones((4, 5, 3)), Preprocessing(), np.ones((5, 4), bool))


def test_linear__relights_after_black_and_keeps_the_clip_mask():
    settings = Preprocessing(black_level=10, white_level=100, gains=(2, 1, 0.5))
    frame = Frame(np.uint8([[[90, 20, 15], [20, 20, 100]]]), settings)
    assert frame.linear.tolist() == [[[160, 10, 2.5], [20, 10, 45]]]
    assert frame.clipped.tolist() == [[False, True]]
    assert frame.full_scale == 180


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u1", None), ("f4", 255)])
def test_linear__decodes_srgb(dtype, white):
    settings = Preprocessing(white_level=white, encoding="srgb")
    frame = Frame(np.array([[[10, 128, 255]]], dtype), settings)
    assert_allclose(frame.linear[0, 0] / 255, [0.00303527, 0.2158605, 1], rtol=1e-6)
    assert frame.full_scale == pytest.approx(255)


@pytest.mark.parametrize("mask_fill", ["nearest", "none"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_excluded__covers_pixels_that_are_not_finite(bad, mask_fill):
    pixels = np.float32([[[1, 2, 3], [9, bad, 9]]])
    frame = Frame(pixels, Preprocessing(mask_fill=mask_fill))
    assert frame.excluded.tolist() == [[False, True]]
    assert not frame.clipped.any()
    assert frame.linear.tolist() == [[[1, 2, 3], [1, 2, 3]]]
    assert frame.full_scale == 3


def test_excluded__covers_zero_channels_on_request():
    pixels = np.uint8([[[1, 2, 3], [4, 0, 6]]])
    assert Frame(pixels, Preprocessing(exclude_zeros=True)).valid.tolist() == [[True, False]]
    assert Frame(pixels, Preprocessing()).valid.all()


@pytest.mark.parametrize(("dtype", "scale"), [("f8", 1e300), ("f8", 1e-300), ("f4", 2.0**-140)])
def test_linear__brings_extreme_values_into_range(dtype, scale):
    frame = Frame((np.array([[[1, 2, 4], [3, 2, 1]]]) * scale).astype(dtype), Preprocessing())
    assert 0.5 <= frame.full_scale <= 1
    assert_allclose(frame.linear / frame.full_scale * 4, [[[1, 2, 4], [3, 2, 1]]], rtol=1e-6)


@given(st.integers(1, 30), st.integers(1, 30), st.floats(0.05, 1), st.integers(0, 99))
def test_linear__fills_each_hole_from_a_nearest_kept_pixel(height, width, share, seed):
    random = np.random.default_rng(seed)
    exclude = random.random((height, width)) < share**0.2
    exclude[random.integers(height), random.integers(width)] = False
    y, x = np.indices((height, width))
    frame = Frame(np.dstack([y, x, exclude]).astype(np.uint8), Preprocessing(), exclude)
    from_y, from_x, from_hole = np.moveaxis(frame.linear, -1, 0)
    assert not from_hole.any()
    assert_allclose(np.hypot(from_y - y, from_x - x), distance_transform_edt(exclude), rtol=1e-6)


@pytest.mark.parametrize("max_size", [None, 13])
@pytest.mark.parametrize("white", [None, 1])
@pytest.mark.parametrize("rows", [slice(5, 30), slice(None)])
def test_prepare__nothing_under_the_mask_shows(rows, white, max_size):
    pixels, exclude = photo(40, 50, np.float32), np.zeros((40, 50), bool)
    exclude[rows] = True
    settings = Preprocessing(white_level=white, max_size=max_size)
    plain = prepare(pixels, settings, exclude)
    painted = prepare(np.where(exclude[..., None], np.float32(3e38), pixels), settings, exclude)
    for name in ("linear", "clipped", "excluded", "full_scale"):
        assert_array_equal(getattr(painted, name), getattr(plain, name))


def test_linear__without_filling_shows_what_is_under_the_mask():
    pixels, exclude = np.uint8([[[20, 20, 20], [100, 50, 50]]]), np.array([[False, True]])
    frame = Frame(pixels, Preprocessing(white_level=100, mask_fill="none"), exclude)
    assert_array_equal(frame.linear, pixels)
    assert frame.clipped.tolist() == frame.excluded.tolist() == [[False, True]]


@pytest.mark.parametrize(("max_size", "shape"), [(22, (15, 22)), (7, (5, 7)), (1, (1, 1))])
def test_reduced__is_the_area_average_of_valid_pixels(max_size, shape):
    pixels = photo(16, 23)
    exclude = np.random.default_rng(0).random((16, 23)) < 0.2
    frame = Frame(pixels, Preprocessing(black_level=900, white_level=30000), exclude)

    def cell_sums(values):
        fine = values.astype(float).repeat(shape[0], axis=0).repeat(shape[1], axis=1)
        return fine.reshape(shape[0], 16, shape[1], 23, -1).sum(axis=(1, 3))

    small, area = frame.reduced(max_size), cell_sums(frame.valid)
    assert_array_equal(small.valid, area[..., 0] > 0)
    expected = cell_sums(frame.linear * frame.valid[..., None])[small.valid] / area[small.valid]
    assert_allclose(small.linear[small.valid], expected, rtol=1e-6)


def test_reduced__marks_cells_without_valid_pixels():
    grey, red = [20, 20, 20], [100, 30, 30]
    pixels = np.uint8([[grey, red, red, grey, grey, red]])
    small = Frame(pixels, LEVELS, np.array([[0, 0, 0, 1, 1, 1]], bool)).reduced(3)
    assert small.linear[0, :2].tolist() == [[10, 10, 10], [90, 20, 20]]
    assert small.clipped.tolist() == [[False, True, False]]
    assert small.excluded.tolist() == [[False, False, True]]
    assert small.full_scale == 90


def test_reduced__keeps_a_flat_image_exactly_flat():
    exclude = np.random.default_rng(0).random((61, 97)) < 0.3
    pixels = np.full((61, 97, 3), [0.1, 0.7, 0.3], np.float32)
    assert (Frame(pixels, Preprocessing(), exclude).reduced(17).linear == pixels[0, 0]).all()
