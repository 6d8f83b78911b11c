import numpy as np
from numpy.testing import assert_array_equal

from ccdist.core.ragged import sample


def test_sample__does_not_lock_on_to_columns():
    picks = sample(np.arange(256 * 256), 1024)
    assert len(np.unique(picks % 256)) > 200
    assert_array_equal(picks // 64, np.arange(1024))
