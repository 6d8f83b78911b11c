import numpy as np
from numpy.testing import assert_allclose

from ccdist.core.status import Status
from ccdist.estimators.families.best_grey_edge import BEST_GREY_EDGE
from ccdist.estimators.spec import resolve
from tests.estimators.mondrians import LIGHTS, learn


def inputs_and_choice():
    """The first is always a little off, the second mostly right, the third mostly fails."""
    inputs = np.stack([np.roll(LIGHTS, 1, axis=0), LIGHTS, LIGHTS], axis=1)
    inputs[:2, 1], inputs[2:, 2] = (1, 0, 0), np.nan
    return inputs, learn("best_grey_edge", {"inputs": inputs}, LIGHTS)


def test_best_grey_edge__chooses_by_the_median_and_counts_failures():
    inputs, predict = inputs_and_choice()
    assert BEST_GREY_EDGE.chosen(predict.fitted.model, "abc") == {"member": "b"}
    assert_allclose(predict({"inputs": inputs}).rgb, inputs[:, 1], atol=1e-6)


def test_best_grey_edge__next_best_stands_in_for_a_failure():
    inputs, predict = inputs_and_choice()
    inputs[0, 1] = inputs[1] = np.nan
    estimates = predict({"inputs": inputs})
    assert estimates.status[:3].tolist() == [Status.RELAXED, Status.MISSING, Status.OK]
    assert_allclose(estimates.rgb[0], inputs[0, 0], atol=1e-6)


def test_best_grey_edge__covers_the_sweep():
    assert len(resolve("best_grey_edge")[0].inputs) == 143
