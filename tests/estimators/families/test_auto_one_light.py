import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import trained
from benchmarks.bench_ffcc import gehler_shi_thumbnails
from ccdist.core.angles import recovery_error, unit
from ccdist.core.frame import Preprocessing, prepare
from ccdist.estimators import training
from ccdist.estimators.chroma import to_rgb, to_uv
from ccdist.estimators.families.auto.one_light import recipe
from ccdist.estimators.families.auto.one_light.network import INPUTS, Pass, PixelSets, new_network
from ccdist.estimators.families.auto.one_light.pixels import Pixels, examples
from ccdist.estimators.method import Training
from ccdist.estimators.spec import Vocabulary, resolve
from tests.estimators.mondrians import LIGHTS, mondrian


def auto(spec="auto"):
    return resolve(spec, Vocabulary(recipe="one_light"))[0]


def training_set(images, lights):
    frames = [prepare(image, Preprocessing()) for image in images]
    return trained.training_set(auto(), frames, unit(lights))


def answer(estimator, inside, outside):
    fitted = training.fit(estimator, inside)
    return training.predict(estimator, fitted, outside.descriptions, len(outside))


def test_auto__has_a_family_for_each_recipe():
    recipes = ("untrained", "one_light", "several_lights")
    families = [resolve("auto", Vocabulary(recipe=each))[0].method.family for each in recipes]
    assert families == [f"auto_{recipe}" for recipe in recipes]


def test_examples__keep_grey_surfaces_at_their_light_and_crops_inside_one_picture():
    greys = [np.tile(light, (5 + index, 9, 1)) for index, light in enumerate(LIGHTS)]
    pixels = Pixels.of(training_set(greys, LIGHTS).descriptions, np.arange(len(greys)))
    views, targets = next(examples(pixels, to_uv(LIGHTS), np.random.default_rng(0), 200))
    first, stride, height, width = views.boxes[views.boxes[..., 2] > 0].T
    last = first + (height - 1) * stride + width - 1
    assert_array_equal(*(np.searchsorted(pixels.offsets, x, "right") for x in (first, last)))
    assert (first % stride + width <= stride).all()
    seen = views.gains[..., None] * pixels.colours[views.boxes[..., 0], 0] + views.shifts
    assert_allclose(seen - targets[:, None], 0, atol=1e-3)


def test_pass__gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    layers = [each + rng.normal(0, 0.02, each.shape) for each in new_network(rng)]
    direction = [rng.normal(size=each.shape) for each in layers]
    lit = (rng.random((3, 8)) > 0.2).astype(float)
    sets = PixelSets(rng.normal(size=(3, 8, INPUTS)), lit, rng.normal(0, 0.1, (3, 2)))
    here = Pass(layers, sets)
    targets = here.lights + 0.05
    distance = np.sqrt(2 * 0.05**2 + 1e-4)

    def loss(step):
        there = Pass([a + step * b for a, b in zip(layers, direction, strict=True)], sets)
        distances = np.sqrt(((there.lights - targets) ** 2).sum(axis=1) + 1e-4)
        likelihood = distance / there.misses + np.log(there.misses)
        return (4 * np.sqrt(0.06 / here.misses) * distances + 0.1 * likelihood).mean()

    slope = sum(map(np.vdot, here.gradients(targets), direction))
    assert slope == pytest.approx((loss(1e-7) - loss(-1e-7)) / 2e-7, rel=1e-4)


@pytest.mark.parametrize("reach", [0.5, 1.4], ids=["usual", "wider than 64 bins"])
def test_auto__finds_new_lights_where_grey_world_is_far_off(reach):
    lights = unit(to_rgb(0.4 + np.linspace((-reach, reach), (reach, -reach), 23)))
    inside, outside = (training_set(map(mondrian, x), x) for x in (lights[::2], lights[1::2]))
    errors = recovery_error(answer(auto("auto:steps=2000"), inside, outside).rgb, outside.truth)
    grey_world = [mondrian(light).mean(axis=(0, 1)) for light in outside.truth]
    assert errors.mean() < recovery_error(grey_world, outside.truth).mean() / 4


def test_auto__does_not_wrap_a_light_just_beyond_the_training_lights():
    lights = unit(to_rgb(np.linspace((0.4, -0.4), (0.4, 1.3), 12)))  # nearly fills the grid
    beyond = unit(to_rgb(np.array([(0.4, -0.6), (0.4, 1.5)])))
    inside, outside = (training_set(map(mondrian, x), x) for x in (lights, beyond))
    assert recovery_error(answer(auto("auto:steps=1000"), inside, outside).rgb, beyond).max() < 3


def test_fit_member__never_trains_on_the_scene_that_it_calibrates_on():
    lights = LIGHTS[[2, 2, 0, 1, 3, 4, 5]]
    groups = np.array([9, 9, 0, 1, 2, 3, 4])
    descriptions = training_set(map(mondrian, lights), lights).descriptions
    wrong = np.vstack([LIGHTS[[4, 4]], lights[2:]])
    honest, misled = (
        recipe.fit_member(Training(descriptions, truth, groups), {"steps": 50}, 0)
        for truth in (lights, wrong)
    )
    assert len(honest["errors"]) == 2
    assert {name for name in honest if (honest[name] != misled[name]).any()} == {"errors"}


@pytest.mark.parametrize(("scenes", "stated"), [(1, False), (2, True)])
def test_auto__states_an_uncertainty_only_if_a_scene_can_be_held_out(scenes, stated):
    few = training_set(map(mondrian, LIGHTS[:scenes]), LIGHTS[:scenes])
    estimates = answer(auto("auto:steps=20"), few, few)
    assert np.isfinite(estimates.rgb).all()
    assert (estimates.extras["uncertainty"] > 0).tolist() == [stated] * scenes


def canon_600d(data):
    folder = data / "nus-canon600d"
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    frames = [prepare(np.load(folder / row["image"]), Preprocessing()) for row in rows]
    lights = unit([[float(row[channel]) for channel in "rgb"] for row in rows])
    return frames, lights, np.array([row["fold"] for row in rows])


@pytest.mark.long
@pytest.mark.parametrize(("load", "limit"), [(gehler_shi_thumbnails, 1.95), (canon_600d, 2.05)])
def test_auto__is_accurate_and_calibrated_on_real_images(real_data, load, limit):
    frames, lights, folds = load(real_data)
    labelled = trained.training_set(auto(), frames, lights)
    errors, bounds = np.empty((2, len(frames)))
    for held_out in (folds == fold for fold in np.unique(folds)):
        inside, outside = (labelled.take(np.flatnonzero(mask)) for mask in (~held_out, held_out))
        estimates = answer(auto(), inside, outside)
        errors[held_out] = recovery_error(estimates.rgb, outside.truth)
        bounds[held_out] = estimates.extras["uncertainty"]
    confident = bounds < np.median(bounds)
    assert errors.mean() < limit
    assert np.mean(errors <= bounds) == pytest.approx(0.9, abs=0.04)
    assert errors[confident].mean() < 0.75 * errors[~confident].mean()
