import dask
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import pearsonr

from ccdist.analysis.correlation import correlation, spread
from ccdist.exceptions import InputError
from tests.built_results import as_superpixels, chunked, from_errors, relit_sweep

RESULTS = relit_sweep()


@pytest.mark.parametrize("results", [RESULTS, as_superpixels(RESULTS)])
def test_correlation__matches_scipy_and_is_lazy(results):
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        pooled, within = correlation(chunked(results)), correlation(chunked(results), by="scene")
    x, y = (results[name].values.astype(float) for name in ("recovery_error", "reproduction_error"))
    assert_allclose(pooled["r"], pearsonr(x, y).statistic)
    per_scene = pearsonr(x[:, 5].reshape(6, -1), y[:, 5].reshape(6, -1), axis=1).statistic
    assert_allclose(within["r"][5], per_scene)
    assert_allclose(pooled["within_scene_r"][5], per_scene.mean())


def test_correlation__relit_grey_world_has_a_reason_and_no_r():
    grey_world = RESULTS.sel(estimator="grey_world")
    within, pooled = correlation(grey_world, by="scene"), correlation(grey_world)
    assert within["r"].isnull().all()
    assert set(within["reason"].values) == {"reproduction error is constant"}
    assert pooled["within_scene_reason"] == "reproduction error is constant"
    assert np.isfinite(pooled["r"])


def test_correlation__leaves_out_failures():
    results = from_errors({"a": [1, 2, np.nan, 3], "b": [1, 2, np.nan, np.nan]})
    found = correlation(results)
    assert_allclose(found["r"], [1, np.nan])
    assert found["reason"].values.tolist() == ["", "fewer than three scored rows"]


def test_spread__is_the_sample_deviation_in_each_named_scene():
    results = from_errors({"a": [1, 2, 3, 9, 50]}, [[2, 2, 2, 9, 70]], scene=[*"xxx", "", ""])
    found = spread(results).squeeze()
    assert (found["n"], found["recovery_error"], found["reproduction_error"]) == (3, 1, 0)


def test_spread__needs_scenes():
    with pytest.raises(InputError, match="--relight"):
        spread(from_errors({"a": [1, 2]}, scene=["", ""]))
