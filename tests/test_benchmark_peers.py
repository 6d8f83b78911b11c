import pytest

import ccdist
from benchmarks.images import photo
from benchmarks.plain import PEERS


@pytest.mark.parametrize("name", PEERS)
def test_peer__does_the_same_job(name):
    image = photo(300, 400)
    assert ccdist.recovery_error(PEERS[name](image), ccdist.estimate(image, name).values[0]) < 0.01
