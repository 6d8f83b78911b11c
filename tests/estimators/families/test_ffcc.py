import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import trained
from benchmarks.bench_ffcc import gehler_shi_thumbnails, plain_objective
from ccdist.core.angles import recovery_error, unit
from ccdist.estimators.chroma import to_rgb
from ccdist.estimators.families import ffcc
from ccdist.estimators.method import Training
from ccdist.estimators.spec import resolve
from tests.estimators.mondrians import LIGHTS, SURFACES, describe, learn, mondrian


def patchworks(lights, surfaces=SURFACES):
    return describe("ffcc", [mondrian(light, surfaces) for light in lights])


def test_describe__votes_for_the_nearest_wrapped_bin():
    image = np.tile(to_rgb(np.array([5.4, -2.6]) / 32), (4, 4, 1))
    image[:, 3] *= 0.5  # an edge of the same colour
    image[0, 0] = (1e-3, 1, 1)  # too dark in red to vote
    columns = describe("ffcc", [image])
    histograms = np.zeros((2, 64, 64))
    histograms.flat[columns["bins"][0]] = columns["mass"][0]
    assert histograms[0, 5, 61] == 1
    assert histograms[1, 5, 61] == 1


@pytest.mark.parametrize("stage", [0, 1])
def test_objective__matches_the_plain_version_and_finite_differences(stage, monkeypatch):
    monkeypatch.setattr(ffcc, "BATCH", 2)
    monkeypatch.setattr(ffcc, "KEPT_SPECTRA", 4)  # so that one batch is transformed anew
    examples = Training(patchworks(LIGHTS), LIGHTS, np.arange(len(LIGHTS)))
    variables, direction = np.random.default_rng(0).normal(0, 1e-3, (2, 3 * 64 * 64))
    plain = plain_objective(examples)
    loss, gradient = ffcc.Objective(examples)(variables, stage)
    plain_loss, plain_gradient = plain(variables, stage)
    assert loss == pytest.approx(plain_loss, rel=1e-4)
    assert_allclose(gradient, plain_gradient, atol=1e-3 * np.abs(plain_gradient).max())
    ahead, behind = (plain(variables + step * direction, stage)[0] for step in (1e-6, -1e-6))
    assert gradient @ direction == pytest.approx((ahead - behind) / 2e-6, rel=1e-2)


@pytest.mark.parametrize(
    ("first", "last"),
    [((0.1, 1.2), (0.9, 0.2)), ((1.6, -1.2), (2.2, -0.6)), ((-1.4, 1.5), (1.4, -1.3))],
    ids=["usual", "far from white", "wider than the histogram"],
)
def test_ffcc__finds_new_lights_among_the_training_lights(first, last):
    lights = unit(to_rgb(np.linspace(first, last, 23)))
    predict = learn("ffcc", patchworks(lights[::2]), lights[::2])
    assert recovery_error(predict(patchworks(lights[1::2])).rgb, lights[1::2]).max() < 1.5


def test_ffcc__is_less_confident_of_unfamiliar_surfaces():
    predict = learn("ffcc", patchworks(LIGHTS), LIGHTS)
    familiar, strange = (
        predict(patchworks(LIGHTS, surfaces)).extras["confidence"]
        for surfaces in (SURFACES, np.random.default_rng(1).uniform(0.05, 1, (8, 8, 3)))
    )
    assert 0 < strange.mean() < familiar.mean() / 2 <= 0.5


def test_ffcc__reaches_the_published_accuracy(real_data):
    frames, lights, folds = gehler_shi_thumbnails(real_data)
    examples = trained.training_set(resolve("ffcc")[0], frames, lights)
    errors = []
    for fold, first_loss in ((1, 10.3550), (2, 10.3003), (3, 10.3823)):  # the authors' record
        inside, outside = (examples.take(np.flatnonzero(m)) for m in (folds != fold, folds == fold))
        assert ffcc.Objective(inside)(np.zeros(3 * 64 * 64), 0)[0] == pytest.approx(
            first_loss, 1e-5
        )
        estimates = ffcc.predict(ffcc.fit(inside, {}), outside.descriptions, {})
        errors.extend(recovery_error(estimates.rgb, outside.truth))
    assert np.mean(errors) < 2.1


def test_ffcc__does_not_wrap_a_light_just_beyond_the_training_lights():
    lights = unit(to_rgb(np.linspace((0.4, -0.4), (0.4, 1.3), 12)))  # nearly fills the histogram
    beyond = unit(to_rgb(np.array([(0.4, -0.6), (0.4, 1.5)])))
    estimates = learn("ffcc", patchworks(lights), lights)(patchworks(beyond))
    assert recovery_error(estimates.rgb, beyond).max() < 3
