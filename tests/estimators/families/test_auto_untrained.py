import numpy as np
import pytest
from imagecodecs import imread

from ccdist.core.angles import recovery_error
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from tests.estimators.scenes import LIGHT, answer, error, textured_grey


@pytest.mark.parametrize("light", [LIGHT, (1, 1, 1), (1, 0.5, 0.1), (0.2, 0.5, 1), (1, 0.5, 0)])
@pytest.mark.parametrize("flat", [False, True])
def test_auto__is_exact_on_a_grey_scene_under_any_light(light, flat):
    image = np.full((30, 40, 3), light, float) if flat else textured_grey(light=light)
    assert error("auto", image, light) < 1e-3


def test_auto__looks_past_a_large_plain_wall():
    image = np.full((48, 64, 3), LIGHT * (0.6, 0.3, 0.1))
    image[10:30, 10:30] = textured_grey(20, 20)
    assert error("grey_world", image) > 10
    assert error("auto", image) < 1


def test_auto__answers_for_regions_smaller_than_its_cells():
    image, labels = textured_grey(400, 800), np.zeros((400, 800), np.int32)
    image[:, 400:], labels[:, 400:] = textured_grey(400, 400, LIGHT[::-1]), 1
    labels[100, 100] = 2
    image[200:203, 200:203], labels[200:203, 200:203] = 0, 3
    estimates = answer("auto", image, Regions(labels, 5))
    assert recovery_error(estimates.rgb[:3, 0], [LIGHT, LIGHT[::-1], LIGHT]).max() < 0.05
    assert estimates.status[3:, 0].tolist() == [Status.NO_SIGNAL, Status.NO_PIXELS]


def test_auto__beats_single_methods_on_gehler_shi(real_data):
    errors = [
        error("auto", imread(file), np.loadtxt(file.with_suffix(".txt")), exclude_zeros=True)
        for file in (real_data / "gehler-shi-thumbs").glob("0*.png")
    ]
    assert len(errors) == 568
    assert np.mean(errors) <= 3.4
