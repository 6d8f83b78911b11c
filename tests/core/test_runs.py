import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.core.runs import region_positions, region_runs


@given(arrays(bool, (5, 7)), arrays(np.int32, (5, 7), elements=st.integers(0, 3)))
def test_region_positions__are_each_regions_used_pixels(used, labels):
    found = list(region_positions(used, Regions(labels, 5)))
    assert len(found) == 5
    for region, positions in enumerate(found):
        assert_array_equal(positions, np.flatnonzero(used & (labels == region)))


def test_region_runs__continue_across_rows():
    used = np.array([[0, 1, 1], [1, 0, 1]], bool)
    assert region_runs(used, WHOLE_IMAGE)[0].tolist() == [[1, 3], [5, 1]]
