import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ccdist.core.status import Status
from ccdist.estimators.families import grayness_index
from tests.estimators.scenes import answer, checked_pattern, error, oracle_errors, textured_grey


def test_grayness_index__matches_the_authors_code():
    expected = (0.6445169, 0.6230419, 0.4431893)
    assert error("grayness_index:percent=1", checked_pattern(), expected, white_level=65535) < 1e-3


def test_grayness_index__matches_the_oracle(real_data):
    assert max(oracle_errors(real_data, "grayness_index")) < 0.01


def test_grayness_index__finds_a_grey_patch_among_colours():
    image = np.random.default_rng(1).random((60, 80, 3)) * (0.8, 0.2, 0.2)
    image[10:40, 20:50] = textured_grey(30, 30)
    assert error("grayness_index", image, white_level=1) < 1e-3


def test_grayness_index__does_not_depend_on_its_strips(monkeypatch):
    image = np.random.default_rng(2).random((97, 30, 3))
    whole = answer("grayness_index:percent=1+10+50", image)
    monkeypatch.setattr(grayness_index, "STRIP_PIXELS", 1)
    assert_array_equal(answer("grayness_index:percent=1+10+50", image).rgb, whole.rgb)


def test_grayness_index__fails_where_all_is_too_dark():
    assert answer("grayness_index", textured_grey(), white_level=100).status == Status.NO_SIGNAL


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("hidden", [1e20, 3e38])
def test_grayness_index__outlasts_huge_values_under_an_unfilled_mask(hidden):
    image, exclude = textured_grey().astype(np.float32), np.zeros((48, 64), bool)
    image[10:20, 10:20], exclude[10:20, 10:20] = hidden, True
    assert error("grayness_index", image, exclude=exclude, mask_fill="none") < 1e-3
