import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccdist.core.angles import recovery_error, unit
from ccdist.core.frame import Frame, Preprocessing
from ccdist.core.maps import (
    painted_map_error,
    region_map_errors,
    region_means,
    resize_map,
    smooth_map,
)
from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.core.superpixels import segment

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WARM, COOL = unit([3, 2, 1]), unit([1, 2, 3])
SHAPE = (40, 60)
EVERYWHERE = np.ones(SHAPE, bool)
HALVES = Regions(np.tile(np.repeat(np.int32([0, 1]), 30), (40, 1)), 2)
TWO_LIGHTS = np.array([WARM, COOL], np.float32)[HALVES.labels]


def test_resize_map__aligns_pixel_centres():
    resized = resize_map([[[5, 0, 0], [0, 0.1, 0]]], (2, 4))
    assert resized.dtype == np.float32
    assert_allclose(resized[1], unit([[1, 0, 0], [3, 1, 0], [1, 3, 0], [0, 1, 0]]), atol=1e-6)


@pytest.mark.parametrize("shape", [(7, 5), (90, 131), (40, 60)])
def test_resize_map__matches_scikit_image(shape):
    from skimage.transform import resize

    lights = np.random.default_rng(0).uniform(0.1, 1, (*SHAPE, 3))
    expected = unit(resize(unit(lights), shape, order=1, mode="edge", anti_aliasing=False))
    assert_allclose(resize_map(lights, shape), expected, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_resize_map__spreads_one_light_of_any_scale(scale):
    assert_allclose(resize_map(WARM * scale, (2, 3)), np.tile(WARM, (2, 3, 1)), atol=1e-6)


@pytest.mark.parametrize("unknown", [np.nan, 0, np.inf, -1])
def test_resize_map__unknown_lights_do_not_bleed(unknown):
    resized = resize_map([[WARM], [[unknown] * 3]], (4, 1))[:, 0]
    assert_allclose(resized, [WARM, WARM, WARM, [np.nan] * 3], atol=1e-6)


def test_region_means__weighs_valid_known_pixels_equally():
    lights = np.float32([[[9, 0, 0], [0, 1, 0], [0, 0, 1], [np.nan] * 3, [0, 0, 0]]])
    regions = Regions(np.int32([[0, 0, 0, 0, 1]]), 2)
    means = region_means(lights, regions, np.array([[True, True, False, True, True]]))
    assert_allclose(means, [unit([1, 1, 0]), [np.nan] * 3])


@pytest.mark.parametrize("size", [(1, 1), (4, 6), (23, 5), (40, 90)])
@pytest.mark.parametrize("count", [1, 4])
def test_region_means__a_map_of_another_size_counts_as_resized(size, count):
    random, shape = np.random.default_rng(0), (23, 37)
    lights = random.uniform(0.1, 1, (*size, 3))
    lights[1:3, 1:4] = np.nan
    valid, labels = random.random(shape) < 0.8, np.sort(random.integers(3, size=shape, dtype="i4"))
    regions = Regions(labels, count) if count > 1 else WHOLE_IMAGE
    expected = region_means(resize_map(lights, shape), regions, valid)
    assert_allclose(region_means(lights, regions, valid), expected, 1e-6)


def test_region_means__whole_image():
    assert_allclose(region_means(TWO_LIGHTS, WHOLE_IMAGE, EVERYWHERE), [unit([1, 1, 1])], 1e-6)


@pytest.mark.parametrize("spread", [1e-5, 0.05, 3])
def test_region_map_errors__match_the_definition(spread):
    random = np.random.default_rng(1)
    truth = np.exp(random.normal(0, spread, (*SHAPE, 3))).astype(np.float32)
    estimates = np.exp(random.normal(0, spread, (5, 37, 3)))
    labels = random.integers(0, 5, SHAPE, np.int32)
    scored = random.random(SHAPE) < 0.7
    truth[:3], truth[3], estimates[2, 4] = np.nan, 0, np.nan
    expected = np.nanmean(recovery_error(estimates[labels], truth[:, :, None])[scored], axis=0)
    errors = region_map_errors(estimates, Regions(labels, 5), truth, scored)
    assert_allclose(errors, expected, atol=2e-5, rtol=0)


def test_region_map_errors__nothing_to_score_is_nan():
    estimates = np.array([[WARM, [np.nan] * 3]])
    errors = region_map_errors(estimates, WHOLE_IMAGE, TWO_LIGHTS, EVERYWHERE)
    assert_allclose(errors, [recovery_error(WARM, COOL) / 2, np.nan], atol=1e-4)
    assert np.isnan(region_map_errors(estimates, WHOLE_IMAGE, TWO_LIGHTS, ~EVERYWHERE)).all()


def test_painted_map_error__counts_scored_pixels_only():
    painted = np.tile(7 * WARM, (*SHAPE, 1))
    angle = recovery_error(WARM, COOL)
    assert painted_map_error(painted, TWO_LIGHTS, EVERYWHERE) == pytest.approx(angle / 2, abs=1e-4)
    assert painted_map_error(WARM, TWO_LIGHTS, HALVES.labels == 1) == pytest.approx(angle, abs=1e-4)
    assert np.isnan(painted_map_error(painted, TWO_LIGHTS, ~EVERYWHERE))


def largest_step(lights):
    return recovery_error(lights[:, 1:], lights[:, :-1]).max()


def test_smooth_map__hides_seams_but_keeps_a_change_at_an_edge():
    flat = np.ones((*SHAPE, 3), np.float32)
    edged = flat * np.where(HALVES.labels, 1, 0.02)[..., None].astype(np.float32)
    blended, kept = (
        smooth_map(Frame(pixels, Preprocessing()), HALVES, np.array([WARM, COOL]))
        for pixels in (flat, edged)
    )
    assert largest_step(blended) < largest_step(TWO_LIGHTS) / 15
    errors = [painted_map_error(lights, TWO_LIGHTS, EVERYWHERE) for lights in (kept, blended)]
    assert errors[0] < errors[1] / 3


def test_smooth_map__fills_failed_regions_from_neighbours():
    frame = Frame(np.ones((30, 900, 3), np.float32), Preprocessing())
    regions = segment(frame, 30, "grid")
    estimates = np.full((30, 3), np.nan)
    estimates[[0, 29]] = WARM, COOL
    lights = smooth_map(frame, regions, estimates)
    assert lights.shape == (30, 900, 3)
    assert_allclose(lights[5, [200, 700]], [WARM, COOL], atol=1e-4)


def test_smooth_map__all_masked():
    frame = Frame(TWO_LIGHTS, Preprocessing(), EVERYWHERE)
    assert np.isnan(smooth_map(frame, HALVES, np.full((2, 3), np.nan))).all()
    assert np.isfinite(smooth_map(frame, HALVES, np.array([WARM, COOL]))).all()
