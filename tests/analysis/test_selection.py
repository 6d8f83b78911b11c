import numpy as np
import pytest
from numpy.testing import assert_allclose

import ccdist.analysis.accessor  # noqa: F401
from ccdist.core.status import Status
from ccdist.exceptions import InputError
from tests.built_results import as_superpixels, chunked, relit_sweep

RESULTS = relit_sweep()


def test_groupby_median__works_on_one_lazy_column():
    errors = chunked(RESULTS).sel(estimator="grey_world").recovery_error
    expected = np.median(RESULTS["recovery_error"].values[:, 0].reshape(6, 4), axis=0)
    assert_allclose(errors.groupby("illuminant").median(), expected)


def test_sel__keeps_dimensions_and_stays_lazy():
    found = chunked(RESULTS).cc.sel(algorithm="gray_edge", order=1, sigma=2, illuminant="light1")
    assert found["p"].values.tolist() == [1, 2, np.inf]
    assert found["image"].values.tolist() == [f"scene{index}/light1" for index in range(6)]
    assert found["estimate"].chunks


def test_sel__takes_lists_ranges_and_numbers_for_text():
    found = RESULTS.cc.sel(p=["inf", 2], sigma=slice(1, None), order=0, fold=1)
    assert dict(found["status"].sizes) == {"image": 8, "estimator": 4}


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"sigam": 1}, "Did you mean 'sigma'"),
        ({"illuminant": "lihgt1"}, "Did you mean 'light1'"),
        ({"order": 1, "sigma": 0}, "No estimator has all of order=1, sigma=0"),
    ],
)
def test_sel__explains_an_empty_choice(wanted, message):
    with pytest.raises(InputError, match=message):
        RESULTS.cc.sel(**wanted)


def test_cube__puts_each_result_in_its_cell():
    shuffled = RESULTS.isel(image=np.random.default_rng(0).permutation(23))
    cube = chunked(shuffled).cc.cube("grey_edge")
    assert cube["recovery_error"].dims == ("scene", "illuminant", "order", "p", "sigma")
    assert cube["recovery_error"].chunks
    cell = cube.sel(scene="scene4", illuminant="light2", order=1, p=np.inf, sigma=1)
    source = RESULTS.sel(image="scene4/light2", estimator="grey_edge:order=1,p=inf,sigma=1")
    assert_allclose(cell["estimate"], source["estimate"])
    assert cube["recovery_error"].count() == 23 * 15
    assert (cube["status"].sel(order=1, sigma=0) == Status.MISSING).all()


def test_cube__keeps_rows_without_a_scene_grid():
    unknown = RESULTS.assign_coords(scene=("image", [""] * 24))
    assert unknown.cc.cube("grey_edge")["status"].dims == ("image", "order", "p", "sigma")
    assert as_superpixels(RESULTS).cc.cube("grey_edge")["status"].dims[0] == "superpixel"


def test_cube__repeated_shots_lose_nothing():
    repeated = RESULTS.assign_coords(illuminant=("image", list("aabb") * 6))
    errors = repeated.cc.cube("grey_world")["recovery_error"]
    assert errors.dims[:3] == ("scene", "illuminant", "shot")
    assert_allclose(errors.values.ravel(), RESULTS["recovery_error"][:, 0])
