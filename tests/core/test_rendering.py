import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ccdist.core.frame import Frame, Preprocessing, prepare
from ccdist.core.rendering import to_linear16, to_preview, white_balance

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LIGHT = np.array([0.5, 1, 0.7])
RAMP = np.tile(np.linspace(0, 1, 200)[:, None], (8, 1, 3))


def tint(picture):
    return np.ptp(picture.astype(float), axis=-1).max()


def test_to_preview__a_grey_ramp_is_neutral_at_every_level():
    pixels = np.rint(RAMP * LIGHT * 40_000 + 2048).astype(np.uint16)
    frame = Frame(pixels, Preprocessing(black_level=2048, white_level=65535))
    preview = to_preview(frame, LIGHT)
    assert preview.dtype == np.uint8
    assert tint(preview) <= 1
    assert_allclose(preview[0, [0, 36, 199], 0], [0, 118, 255], atol=1)  # 18% grey is 118
    assert tint(to_preview(frame, None)) > 50


@pytest.mark.parametrize("max_size", [None, 100])
@pytest.mark.parametrize("gains", [(1, 1, 1), (1, 0.6, 0.3)])
def test_rendering__clipped_highlights_stay_white(gains, max_size):
    pixels = np.minimum(RAMP * LIGHT * 3000, 1023).astype(np.uint16)
    frame = prepare(pixels, Preprocessing(white_level=1023, gains=gains, max_size=max_size))
    assert (to_preview(frame, LIGHT * gains)[:, -9:] == 255).all()
    assert (to_linear16(frame, LIGHT * gains)[:, -9:] == 65535).all()
    red, green, blue = np.moveaxis(white_balance(frame, LIGHT * gains), -1, 0)
    assert (green >= np.minimum(red, blue) - 3).all()  # nowhere pink


def test_white_balance__a_clipped_red_stays_red():
    frame = Frame(np.uint8([[[255, 20, 10]]]), Preprocessing(white_level=255))
    assert_allclose(white_balance(frame, [1, 1, 1]), frame.pixels, rtol=1e-6)


def test_to_preview__ten_bit_data_in_a_sixteen_bit_file_is_visible():
    pixels = (RAMP * LIGHT * 1023).astype(np.uint16)
    pixels[0, 0] = 60_000  # a hot pixel must not set the exposure
    assert np.median(to_preview(Frame(pixels, Preprocessing(white_level=65535)), LIGHT)) > 170


def test_to_preview__applies_the_colour_matrix_after_balancing():
    frame = Frame(np.float32([[[0.5, 0, 0]]]), Preprocessing())
    assert to_preview(frame, LIGHT, [[0, 0, 1], [1, 0, 0], [-1, 1, 0]]).tolist() == [[[0, 255, 0]]]


def test_white_balance__undoes_a_map():
    lights = np.linspace(LIGHT, LIGHT[::-1], 200) * np.ones((8, 1, 1))
    frame = Frame((RAMP * lights).astype(np.float32), Preprocessing())
    balanced = white_balance(frame, lights)
    assert balanced.dtype == np.float32
    assert tint(balanced) < 1e-6


def test_white_balance__unknown_lights():
    frame = Frame((RAMP * LIGHT).astype(np.float32), Preprocessing())
    assert tint(white_balance(frame, [[LIGHT, [np.nan] * 3]])) < 1e-6
    assert_array_equal(white_balance(frame, [np.nan] * 3), frame.pixels)
    assert np.isfinite(white_balance(frame, [1, 1, 0])).all()


def test_white_balance__shows_what_lies_under_the_mask():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    settings = Preprocessing(exclude_zeros=True)
    frame = Frame(pixels, settings, np.tri(20, 30, dtype=bool))
    assert_allclose(white_balance(frame, [1, 1, 1]), pixels, rtol=1e-6)


def test_to_linear16__keeps_exposure_and_clips_nothing():
    pixels = np.uint8([[[51, 51, 51], [250, 9, 9], [125, 9, 9]]])
    frame = Frame(pixels, Preprocessing(white_level=255))
    assert to_linear16(frame, [1, 1, 1])[0, 0].tolist() == [13107] * 3
    assert_allclose(to_linear16(frame, LIGHT)[0, 1:, 0], [65535, 32767.5], atol=1)


@pytest.mark.parametrize("render", [to_preview, to_linear16])
def test_rendering__black_and_all_masked(render):
    everywhere = np.ones((8, 200), bool)
    assert not render(Frame(np.zeros((8, 200, 3), np.float32), Preprocessing()), LIGHT).any()
    assert render(Frame(RAMP.astype(np.float32), Preprocessing(), everywhere), LIGHT).max() >= 255
