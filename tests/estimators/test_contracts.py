"""What every estimator promises: each name, each recipe of `auto` and each paper's own forms."""

import cloudpickle
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks import trained
from benchmarks.trained import apply
from ccdist.core.angles import recovery_error
from ccdist.core.columns import Ragged, take
from ccdist.core.frame import Preprocessing, prepare
from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.core.status import Status
from ccdist.estimators import training
from ccdist.estimators.method import Learned, Trained
from ccdist.estimators.spec import distinct, resolve

ESTIMATORS = trained.every_estimator()
for form in distinct([*ESTIMATORS.values(), *resolve(["bleier", "zakizadeh"])]):
    if form not in ESTIMATORS.values():
        ESTIMATORS[form.label] = form

BLIND = {"do_nothing", "average_illuminant"}  # they never look at the image
NEED_EDGES = {"grey_edge", "weighted_grey_edge", "grayness_index", "spatio_spectral"}
BLACK, WHITE = 64, 4064
SHAPE = (72, 96)
LARGE = (420, 610)  # beyond the size at which methods start to work on a reduced copy
MAX_DESCRIPTION_BYTES = 512 * 1024


def each(condition=lambda estimator: True):
    cases = [pytest.param(e, id=name) for name, e in ESTIMATORS.items() if condition(e)]
    return pytest.mark.parametrize("estimator", cases)


def looks(estimator):
    return estimator.algorithm not in BLIND


def needs_edges(estimator):
    return estimator.algorithm in NEED_EDGES or estimator.params.get("feature") == "edge"


def scene(shape=SHAPE):
    """12-bit pixels with a black level and a few clipped highlights, and their light."""
    image, light = trained.lit_scene(100, shape)
    return np.minimum(BLACK + 4400 * image / image.max(), WHITE).astype(np.uint16), light


def frame_of(pixels, exclude=None, exposure=1):
    levels = Preprocessing(black_level=BLACK * exposure, white_level=WHITE * exposure)
    return prepare(pixels * exposure, levels, exclude)


def stripes(count, shape=SHAPE):
    labels = np.arange(shape[1], dtype=np.int32) * count // shape[1]
    return Regions(np.tile(labels, (shape[0], 1)), count)


def assert_sound(estimates, count=1):
    """Each estimate is a unit light, or NaN with a status that says why."""
    assert (estimates.rgb.shape, estimates.rgb.dtype) == ((count, 3), np.float32)
    failed = estimates.status > Status.RELAXED
    assert np.isnan(estimates.rgb[failed]).all()
    assert (estimates.rgb[~failed] >= 0).all()
    assert np.linalg.norm(estimates.rgb[~failed], axis=1) == pytest.approx(1, abs=1e-6)


def assert_close(estimates, expected, degrees):
    assert_array_equal(estimates.status, expected.status)
    assert (expected.status <= Status.RELAXED).any()
    assert np.nanmax(recovery_error(estimates.rgb, expected.rgb)) <= degrees


def assert_no_answer(status):
    assert np.isin(status, [Status.NO_PIXELS, Status.NO_SIGNAL, Status.MISSING]).all()


@each()
def test_estimate__is_a_unit_light_for_each_region(estimator):
    estimates = apply(estimator, frame_of(scene()[0]), stripes(3))
    assert_sound(estimates, 3)
    assert (estimates.status <= Status.RELAXED).all()


@each(looks)
def test_estimate__follows_the_light(estimator):
    image = trained.lit_scene(100, SHAPE)[0]
    warm, cool = (
        apply(estimator, prepare(image * np.float32(gains), Preprocessing())).rgb[0]
        for gains in ((1, 0.9, 0.6), (0.5, 0.7, 1))
    )
    assert warm[0] / warm[2] > cool[0] / cool[2]


@each()
@pytest.mark.parametrize("exposure", [2.0**-12, 3.0, 2.0**60])
def test_estimate__ignores_exposure(estimator, exposure):
    pixels = scene()[0]
    exposed = apply(estimator, frame_of(pixels, exposure=exposure), stripes(2))
    assert_close(exposed, apply(estimator, frame_of(pixels), stripes(2)), 0.02)


@each()
def test_estimate__ignores_exposure_without_a_white_level(estimator):
    image = trained.lit_scene(100, SHAPE)[0]
    dim, bright = (apply(estimator, prepare(image * k, Preprocessing())) for k in (2**-14, 2**14))
    assert_close(dim, bright, 0.02)


@each()
@pytest.mark.parametrize("shape", [SHAPE, LARGE], ids=["small", "large"])
def test_estimate__ignores_what_is_masked(estimator, shape):
    pixels, mask = scene(shape)[0].astype(np.float32), np.zeros(shape, bool)
    mask[11 : shape[0] // 2, 17 : shape[1] // 2 + 9] = mask[::13, ::17] = True
    changed = pixels.copy()
    changed[mask] = np.random.default_rng(0).choice([0, 900, WHITE, np.nan], (mask.sum(), 3))
    first, second = (
        apply(estimator, frame_of(each, mask), stripes(2, shape)) for each in (pixels, changed)
    )
    assert_close(first, second, 0)


@each()
def test_estimate__leaves_its_input_untouched(estimator):
    pixels, regions = scene()[0], stripes(2)
    frame = frame_of(pixels, np.eye(*SHAPE, dtype=bool))
    arrays = [frame.pixels, frame.linear, frame.valid, frame.excluded, frame.clipped]
    arrays += [regions.labels]
    if isinstance(estimator.method, Trained):
        arrays += trained.fitted(estimator).model.values()
    before = [array.copy() for array in arrays]
    assert_close(apply(estimator, frame, regions), apply(estimator, frame, regions), 0)
    for array, copy in zip(arrays, before, strict=True):
        assert_array_equal(array, copy)


@each()
@pytest.mark.parametrize("shape", [SHAPE, LARGE], ids=["small", "large"])
def test_estimate__one_region_equals_the_whole_image(estimator, shape):
    frame = frame_of(scene(shape)[0])
    assert_close(apply(estimator, frame, stripes(1, shape)), apply(estimator, frame), 1e-3)


@each()
def test_estimate__does_not_depend_on_how_regions_are_numbered(estimator):
    frame, regions = frame_of(scene()[0]), stripes(3)
    forward = apply(estimator, frame, regions)
    backward = apply(estimator, frame, Regions(2 - regions.labels, 3))
    assert recovery_error(forward.rgb, backward.rgb[::-1]).max() < 1e-3


@each(looks)
@pytest.mark.parametrize("fault", ["black", "clipped", "masked"])
def test_estimate__gives_a_status_for_an_unusable_image(estimator, fault):
    pixels = scene()[0]
    if fault != "masked":
        pixels[:] = BLACK if fault == "black" else WHITE
    estimates = apply(estimator, frame_of(pixels, np.full(SHAPE, fault == "masked")))
    assert_sound(estimates)
    assert_no_answer(estimates.status)


@each(looks)
def test_estimate__gives_a_status_for_an_unusable_region(estimator):
    shape = (60, 300)
    pixels, mask = scene(shape)[0], np.zeros(shape, bool)
    labels = np.zeros(shape, np.int32)
    labels[:, 90:120], pixels[:, 90:120] = 1, WHITE
    labels[:, 150:180], mask[:, 150:180] = 2, True
    labels[:, 260:], pixels[:, 200:] = 4, BLACK  # beyond any filter's reach; label 3 is unused
    estimates = apply(estimator, frame_of(pixels, mask), Regions(labels, 5))
    assert_sound(estimates, 5)
    assert estimates.status[0] <= Status.RELAXED
    # A map carries the light of the surroundings across a black patch.
    assert_no_answer(estimates.status[1 : 4 if estimator.paints else 5])


@each()
def test_estimate__fails_on_a_flat_image_only_if_it_needs_edges(estimator):
    estimates = apply(estimator, frame_of(np.full((*SHAPE, 3), (900, 1500, 700), np.uint16)))
    assert_sound(estimates)
    if needs_edges(estimator):
        assert estimates.status == Status.NO_SIGNAL
    elif not estimator.inputs:
        assert estimates.status <= Status.RELAXED


@each()
def test_estimate__survives_odd_images(estimator):
    random = np.random.default_rng(0)
    images = [random.random((*shape, 3)) for shape in [(1, 1), (1, 40), (900, 2), (5, 5)]]
    images += [random.random((20, 30, 3)) * channels for channels in [(1, 0, 0), (1, 1, 0)]]
    images += [np.pad(np.ones((1, 1, 3)), ((9, 9), (9, 9), (0, 0)))]
    for image in images:
        assert_sound(apply(estimator, prepare(image, Preprocessing())))


@each()
def test_estimate__survives_one_pixel_regions(estimator):
    labels = np.arange(120, dtype=np.int32).reshape(10, 12)
    assert_sound(apply(estimator, frame_of(scene()[0][:10, :12]), Regions(labels, 120)), 120)


@each()
def test_estimator__can_be_sent_to_a_worker(estimator):
    assert cloudpickle.loads(cloudpickle.dumps(estimator.method)).family == estimator.method.family


@each(lambda estimator: isinstance(estimator.method, Trained))
def test_describe__is_one_bounded_row_of_plain_arrays(estimator):
    noise = np.random.default_rng(0).random((*LARGE, 3), np.float32)
    columns = trained.describe(estimator, prepare(noise, Preprocessing()), WHOLE_IMAGE)
    assert {len(column) for column in columns.values()} == {1}
    arrays = [each.values if isinstance(each, Ragged) else each for each in columns.values()]
    assert all(array.dtype.kind in "biuf" for array in arrays)
    assert sum(array.nbytes for array in arrays) <= MAX_DESCRIPTION_BYTES


@each(lambda estimator: estimator.learns)
def test_model__is_plain_arrays(estimator):
    for array in trained.fitted(estimator).model.values():
        assert isinstance(array, np.ndarray)
        assert array.dtype.kind in "biufc"


@each(lambda estimator: isinstance(estimator.method, Learned))
def test_predict__does_not_depend_on_the_batch(estimator):
    columns = trained.describe(estimator, frame_of(scene()[0]), stripes(5))
    fitted = trained.fitted(estimator)
    together = training.predict(estimator, fitted, columns, 5)
    for row in (0, 3):
        alone = training.predict(estimator, fitted, take(columns, np.array([row])), 1)
        assert_array_equal(alone.rgb[0], together.rgb[row])


@pytest.mark.long
@each(lambda estimator: estimator.learns)
def test_fit__is_repeatable(estimator):
    again = training.fit(estimator, trained.training_set(estimator, *trained.training_scenes()))
    assert again.tuned == trained.fitted(estimator).tuned
    for name, array in trained.fitted(estimator).model.items():
        assert_array_equal(again.model[name], array)


@pytest.mark.long
@each(lambda estimator: estimator.learns)
@pytest.mark.parametrize("usable", [0, 1])
def test_fit__survives_a_poor_training_set(estimator, usable):
    frames, lights = trained.training_scenes()
    black = prepare(np.zeros((*trained.THUMBNAIL, 3)), Preprocessing())
    examples = trained.training_set(estimator, [*frames[:usable], black], lights[: usable + 1])
    fitted = training.fit(estimator, examples)
    assert fitted.model is not None or not usable
    if isinstance(estimator.method, Learned):
        assert_sound(training.predict(estimator, fitted, trained.describe(estimator, frames[2]), 1))
