import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ccdist
from ccdist.core.angles import recovery_error, unit
from ccdist.core.filters import derivative
from ccdist.core.status import Status
from tests.estimators.scenes import answer, checked_pattern, error, oracle_errors, textured_grey


def by_the_formula(image, kappa, p):
    gradients = [derivative(image, 1, y, 1 - y)[2:-2, 2:-2].reshape(-1, 3) for y in (0, 1)]
    light = np.ones(3)
    for _ in range(10):
        x, y = (gradient / light for gradient in gradients)
        strength = np.hypot(x, y)
        specular = np.hypot(x.sum(axis=1), y.sum(axis=1)) / np.sqrt(3)
        weight = (specular / np.linalg.norm(strength, axis=1)) ** kappa
        change = np.linalg.norm(weight[:, None] * strength, p, axis=0)
        light = unit(light * change)
        if recovery_error(change, (1, 1, 1)) < 0.05:
            break
    return light


def test_weighted_grey_edge__matches_the_authors_code():
    spec, expected = "weighted_grey_edge:kappa=10,p=5,sigma=2", (0.5322925, 0.6610492, 0.5288465)
    assert error(spec, checked_pattern(), expected, white_level=65535) < 1e-3


@pytest.mark.parametrize("spec", ["weighted_grey_edge", "weighted_grey_edge:p=30"])
def test_weighted_grey_edge__answers_far_below_the_white_level(spec):
    image = checked_pattern().astype(np.float32)
    light = ccdist.estimate(image, spec).values[0]
    assert error(spec, np.ldexp(image, -80), light, white_level=1) < 1e-3


def test_weighted_grey_edge__matches_the_oracle(real_data):
    assert max(oracle_errors(real_data, "weighted_grey_edge")) < 0.01


@pytest.mark.parametrize(("kappa", "p"), [(0, 1), (1, 1), (0.5, 2), (2.5, 1.5), (7, 30)])
def test_weighted_grey_edge__follows_the_formula_on_long_rows(kappa, p):
    image = np.random.default_rng(0).random((9, 1200, 3)) * (0.6, 1, 0.4)
    expected = by_the_formula(image, kappa, p)
    assert error(f"weighted_grey_edge:kappa={kappa},p={p}", image, expected) < 1e-3


def test_weighted_grey_edge__survives_a_channel_without_edges():
    assert error("weighted_grey_edge", textured_grey(light=(1, 2, 0)), (1, 2, 0)) < 1e-4


def test_weighted_grey_edge__answers_alike_alone_and_in_a_sweep():
    sweep = answer("weighted_grey_edge:kappa=1+4,sigma=1+2", checked_pattern())
    alone = answer("weighted_grey_edge:kappa=4,sigma=1", checked_pattern())
    assert_array_equal(sweep.rgb[0, 2], alone.rgb[0, 0])


@pytest.mark.filterwarnings("error")
def test_weighted_grey_edge__fails_quietly_when_an_unfilled_mask_overflows_its_edges():
    image, exclude = textured_grey().astype(np.float32), np.zeros((48, 64), bool)
    image[10:20, 10:20], exclude[10:20, 10:20] = 3e38, True
    found = answer("weighted_grey_edge", image, exclude=exclude, mask_fill="none")
    assert found.status > Status.RELAXED
