import numpy as np
import pytest

from ccdist.estimators.calibration import bound, calibrate


def test_bound__holds_nine_in_ten_new_errors_whatever_the_doubt():
    rng = np.random.default_rng(0)
    doubts = rng.lognormal(-3, 0.7, 40_000)
    errors = rng.rayleigh(30 * doubts)
    held = errors <= bound(calibrate(doubts[:20_000], errors[:20_000]), doubts)
    for half in (doubts < 0.05, doubts >= 0.05):
        assert held[half].mean() == pytest.approx(0.9, abs=0.02)


def test_calibrate__covers_all_of_a_few_errors_and_skips_failures():
    assert bound(calibrate([1, 1, 1, 1], [0, 5, 2, np.nan]), 1) == pytest.approx(5)


def test_calibrate__states_no_bound_without_errors():
    assert np.isnan(bound(calibrate([], []), 1))
