"""The accessor on a store that a run wrote in several chunks, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kendalltau, pearsonr

import ccdist
from ccdist.store import snapshots
from tests.scenes import write_dataset

LIGHTS = ("solux-4100", "syl-cwf", "ph-ulm")
SPECS = ["grey_world", "grey_edge:order=0..1,p=1+6,sigma=1..2"]


@pytest.fixture(scope="module")
def store(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("accessor")
    dataset, store = folder / "images", folder / "out.ccdist"
    write_dataset(dataset, 261, scene=lambda n: f"{n // 3:02}", illuminant=lambda n: LIGHTS[n % 3])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(snapshots, "CELLS_PER_TASK", 1)
        patch.setattr(snapshots, "CELLS_PER_CHUNK", 1024)
        settings = {"estimators": SPECS, "superpixels": 4, "segmenter": "grid"}
        ccdist.run(dataset, store=store, client=client, **settings)
    return store


@pytest.fixture(params=["image", "superpixel"])
def results(request, store):
    results = ccdist.open_results(store, request.param)
    assert len(list(store.glob("snapshots/*/status/c/1/1"))) == 2
    assert results["status"].chunks
    return results


def test_groupby_median__agrees_with_numpy(results):
    errors = results.sel(estimator="grey_world").recovery_error
    medians = errors.groupby("illuminant").median()
    for light in LIGHTS:
        expected = np.median(errors.values[results["illuminant"].values == light])
        assert_allclose(medians.sel(illuminant=light), expected)


def test_sel_and_cube__find_the_same_cells(results):
    wanted = {"order": 1, "sigma": 2}
    chosen = results.cc.sel(algorithm="grey_edge", illuminant="solux-4100", **wanted)
    cube = results.cc.cube("grey_edge").recovery_error.sel(wanted)
    if "image" in results.dims:
        assert cube.dims == ("scene", "illuminant", "p")
        assert_allclose(cube.sel(illuminant="solux-4100"), chosen.recovery_error)
    else:
        assert_allclose(cube[cube["illuminant"].values == "solux-4100"], chosen.recovery_error)


def test_statistics__agree_with_numpy_and_scipy(results):
    recovery, reproduction = results.recovery_error.values, results.reproduction_error.values
    q1, q2, q3 = np.quantile(recovery, [0.25, 0.5, 0.75], axis=0, method="hazen")
    summary = results.cc.summary().compute()
    assert_allclose(summary["trimean"], (q1 + 2 * q2 + q3) / 4, rtol=1e-5)
    assert_allclose(summary["worst25"], recovery.mean(axis=0, where=recovery >= q3), rtol=1e-5)
    assert_allclose(results.cc.correlation()["r"], pearsonr(recovery, reproduction)[0], rtol=1e-5)
    tau = kendalltau(q2, np.median(reproduction, axis=0)).statistic
    assert_allclose(results.cc.rank_agreement()["kendall_tau"], tau)
