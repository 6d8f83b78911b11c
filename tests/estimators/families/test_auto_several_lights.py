import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ccdist.core.angles import recovery_error, unit
from ccdist.core.columns import Ragged, concatenate
from ccdist.core.frame import Frame, Preprocessing
from ccdist.core.maps import painted_map_error, resize_map
from ccdist.core.regions import WHOLE_IMAGE
from ccdist.core.status import Status
from ccdist.estimators import training
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.families.auto.several_lights.recipe import AUTO_SEVERAL_LIGHTS as METHOD
from ccdist.estimators.method import Training

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WARM, COOL = unit([1, 0.8, 0.4]), unit([0.55, 0.9, 1])
SHAPE = (32, 48)


def scene(seed, shape=SHAPE):
    """Shaded tiles under two lights that meet somewhere, and the true map."""
    random = np.random.default_rng(seed)
    y, x = np.indices(shape) / np.reshape(shape, (2, 1, 1))
    tiles = random.uniform(0.6, 1, (6, 8, 3)) * random.uniform(0.2, 1, (6, 8, 1))
    share = 1 / (1 + np.exp(random.choice([-12, 12]) * (x - random.uniform(0.3, 0.7))))
    lights = unit(WARM + share[..., None] * (COOL - WARM))
    pixels = tiles[(6 * y).astype(int), (8 * x).astype(int)] * lights
    return (pixels * random.uniform(0.9, 1, (*shape, 1))).astype("f4"), lights.astype("f4")


def describe(pixels, exclude=None, **settings):
    return METHOD.describe(Frame(pixels, Preprocessing(**settings), exclude), WHOLE_IMAGE, {})


def fit(examples, steps, groups=None):
    rows = [describe(pixels) | METHOD.describe_truth(lights) for pixels, lights in examples]
    groups = np.arange(len(rows)) if groups is None else np.array(groups)
    estimator = Estimator("auto", "auto", METHOD, {"steps": steps})
    return training.fit(
        estimator, Training(concatenate(rows), np.ones((len(rows), 3)), groups)
    ).model


def paint(model, pixels, exclude=None, **settings):
    return METHOD.paint(model, describe(pixels, exclude, **settings), {})


@pytest.fixture(scope="module")
def model():
    return fit(map(scene, range(30)), steps=100)


def test_paint__finds_two_lights_in_new_scenes_and_bounds_its_error(model):
    errors, bounds = [], []
    for pixels, lights in map(scene, range(100, 140)):
        painting = paint(model, pixels)
        errors.append(painted_map_error(painting.lights, lights, np.ones(SHAPE, bool)))
        bounds.append(painting.extras["uncertainty"])
    assert recovery_error(WARM, COOL) > 29  # so any one light would be some 10 degrees off
    assert np.mean(errors) < 3.5
    assert np.mean(np.less(errors, bounds)) >= 0.8
    assert np.mean(bounds) < 2 * np.mean(errors)


@pytest.mark.parametrize("exposure", [1e-20, 0.37, 1e20])
def test_paint__ignores_exposure(model, exposure):
    pixels, _ = scene(50)
    maps = [paint(model, each).lights for each in (pixels, pixels * np.float32(exposure))]
    assert recovery_error(*maps).max() < 0.01


@pytest.mark.parametrize("mask_fill", ["nearest", "none"])
def test_paint__ignores_what_is_masked(model, mask_fill):
    pixels, _ = scene(51, (400, 500))
    exclude = np.zeros((400, 500), bool)
    exclude[51:203, 77:301] = True
    other = np.where(exclude[..., None], np.float32([9, 0, 3]), pixels)
    first, second = (paint(model, each, exclude, mask_fill=mask_fill) for each in (pixels, other))
    assert_array_equal(first.lights, second.lights)


def test_paint__nothing_to_see_gives_a_status(model):
    pixels, _ = scene(52)
    assert paint(model, 0 * pixels).status == Status.NO_SIGNAL
    assert paint(model, pixels, np.ones(SHAPE, bool)).status == Status.NO_PIXELS
    assert paint(model, pixels + 1, white_level=1).status == Status.NO_PIXELS


ODD_IMAGES = {
    "pixel": scene(0, (1, 1))[0],
    "row": scene(0, (1, 5000))[0],
    "column": scene(0, (70, 2))[0],
    "flat": np.ones((*SHAPE, 3), "f4"),
    "red": scene(0)[0] * np.float32([1, 0, 0]),
    "speck": np.pad(np.ones((1, 1, 3), "f4"), [(20, 20), (30, 30), (0, 0)]),
}


@pytest.mark.parametrize("name", ODD_IMAGES)
def test_paint__odd_images(model, name):
    painting = paint(model, ODD_IMAGES[name])
    assert np.isfinite(resize_map(painting.lights, SHAPE)).all()
    assert 0 < painting.extras["uncertainty"] <= 90


def test_fit__survives_odd_images():
    examples = [(pixels, resize_map(WARM, pixels.shape[:2])) for pixels in ODD_IMAGES.values()]
    assert all(np.isfinite(array).all() for array in fit(examples, steps=30).values())


def test_fit__is_seeded_and_skips_unusable_images():
    examples = [scene(seed) for seed in range(3)]
    pixels, lights = scene(3)
    first = fit(examples, steps=5)
    second = fit([*examples, (0 * pixels, lights), (pixels, np.nan * lights)], steps=5)
    assert first.keys() == second.keys()
    for name in first:
        assert_array_equal(first[name], second[name])
    assert fit([(0 * pixels, lights)], steps=5) is None


def test_fit__one_scene_gives_a_map_but_no_bound():
    painting = paint(fit([scene(0), scene(1)], steps=5, groups=[7, 7]), scene(2)[0])
    assert np.isfinite(painting.lights).all()
    assert np.isnan(painting.extras["uncertainty"])


@pytest.mark.parametrize("shape", [(700, 700), (300, 1900), (23, 2000)])
def test_describe__is_bounded(shape):
    pixels, lights = scene(0, shape)
    columns = (describe(pixels) | METHOD.describe_truth(lights)).values()
    arrays = [column.values if isinstance(column, Ragged) else column for column in columns]
    assert sum(array.nbytes for array in arrays) < 170_000


def test_describe_truth__averages_the_known_pixels():
    lights = resize_map([2, 1, 4], (4, 4))
    lights[:2, :2] = lights[2, 2] = np.nan
    truth = METHOD.describe_truth(lights)["light"][0].reshape(4, 4)
    assert_allclose(np.exp(truth[:3].T), np.tile([2, 1, 4], (4, 1)), rtol=2e-3)
    assert truth[3].tolist() == [0, 1, 1, 0.75]
