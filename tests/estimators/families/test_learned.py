"""What the learned families share: harmless empty rows, and accuracy on real images."""

import numpy as np
import pytest
from imagecodecs import imread
from numpy.testing import assert_array_equal

from ccdist.core.angles import recovery_error, unit
from ccdist.core.columns import concatenate, take
from ccdist.core.frame import Preprocessing, prepare
from ccdist.core.regions import WHOLE_IMAGE
from ccdist.core.status import Status
from ccdist.estimators.spec import resolve
from tests.estimators.mondrians import LIGHTS, describe, learn, mondrian

MEAN_ERRORS = {
    "gamut": 4.1,
    "gamut_2d": 5.0,
    "bayesian": 3.0,
    "spatio_spectral": 3.6,
    "corrected_moments": 3.1,
    "cart": 3.9,
}
WITHOUT_INPUTS = [name for name in MEAN_ERRORS if name != "cart"]


@pytest.mark.parametrize("name", WITHOUT_INPUTS)
def test_fit__ignores_rows_with_nothing_to_learn(name):
    images = [mondrian(light) for light in LIGHTS]
    useless, their_lights = [0 * images[0], images[0]], [LIGHTS[0], (1, 1, 0)]
    clean = learn(name, describe(name, images), LIGHTS)
    tuned = ",".join(f"{key}={value}" for key, value in clean.fitted.tuned.items())
    mixed = learn(f"{name}:{tuned}", describe(name, useless + images), [*their_lights, *LIGHTS])
    for key, array in clean.fitted.model.items():
        assert_array_equal(mixed.fitted.model[key], array)
    nothing = learn(name, describe(name, useless), their_lights)
    assert nothing(describe(name, images[:1])).status == Status.NO_MODEL


@pytest.fixture(scope="module")
def thumbnails(real_data):
    files = sorted((real_data / "gehler-shi-thumbs").glob("0*.png"))
    frames = [prepare(imread(file), Preprocessing(exclude_zeros=True)) for file in files]
    lights = unit([np.loadtxt(file.with_suffix(".txt")) for file in files])
    return frames, lights, np.loadtxt(real_data / "gehler-shi-thumbs/cvfolds.txt")


@pytest.mark.parametrize("name", MEAN_ERRORS)
def test_estimate__accuracy_on_gehler_shi_thumbnails(name, thumbnails):
    (frames, lights, folds), (estimator,) = thumbnails, resolve(name)
    described = concatenate(
        [estimator.method.describe(frame, WHOLE_IMAGE, estimator.describing) for frame in frames]
    )
    if sweep := [each.params for each in estimator.inputs]:
        estimate = estimator.inputs[0].method.estimate
        described["inputs"] = np.concatenate([estimate(f, WHOLE_IMAGE, sweep).rgb for f in frames])
    errors = []
    for fold in np.unique(folds):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        estimates = learn(name, take(described, seen), lights[seen])(take(described, unseen))
        errors.extend(recovery_error(estimates.rgb, lights[unseen]))
    assert len(errors) == 568
    assert np.mean(errors) <= MEAN_ERRORS[name]
