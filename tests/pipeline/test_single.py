import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ccdist
from ccdist import InputError, Status
from ccdist.core.angles import unit
from tests.scenes import scene


def test_estimate__keeps_the_regions_own_labels():
    image = np.full((10, 20, 3), (100, 200, 300), np.uint16)
    image[:, 10:] = (300, 200, 100)
    labels = np.where(np.arange(20) < 10, 70, -5) * np.ones((10, 1), int)
    lights = ccdist.estimate(image, ["grey_world", "white_patch"], regions=labels)
    assert lights.dims == ("region", "estimator", "channel")
    assert_allclose(lights.sel(region=70), [unit([1, 2, 3])] * 2, atol=1e-6)
    assert_allclose(lights.sel(region=-5), [unit([3, 2, 1])] * 2, atol=1e-6)


def test_estimate__results_do_not_share_their_status():
    good = ccdist.estimate(scene(0), "grey_world")
    clipped = ccdist.estimate(np.full((8, 8, 3), 255, np.uint8), "grey_world")
    assert (good.status.item(), clipped.status.item()) == (Status.OK, Status.NO_PIXELS)
    assert clipped.isnull().all()


def test_estimate__equivalent_labels_both_appear():
    lights = ccdist.estimate(scene(1), ["white_patch", "shades_of_gray:p=inf"])
    assert lights.estimator.values.tolist() == ["white_patch", "shades_of_grey:p=inf"]
    assert_array_equal(lights[0], lights[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.ones((4, 4))}, r"shape \(4, 4\)"),
        ({"exclude": np.ones((2, 2))}, "exclude has shape"),
        ({"regions": np.ones((24, 32))}, "integer label"),
        ({"black_level": 70000}, "below white_level=65535"),
        ({"specs": "gamut"}, "models_from"),
        ({"specs": "grey_wrold"}, "Did you mean 'grey_world'"),
        ({"specs": "grey_edge:sigam=1"}, "Did you mean 'sigma'"),
        ({"specs": "grey_edge:order=3"}, "order=3 must be"),
        ({"specs": "grey_edge:p=1,2"}, "Join values with"),
        ({"specs": "grey_edge:p=5..1"}, "Write 1..5"),
        ({"specs": "grey_edge:order=1,sigma=0"}, "sigma"),
        ({"specs": "grey_edge:p=1..1000000000"}, "at most 5,000"),
    ],
)
def test_estimate__explains_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        ccdist.estimate(**{"image": scene(0), "specs": "grey_world", **arguments})
