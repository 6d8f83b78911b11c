import dask
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import gmean

from ccdist.analysis.summary import count_statuses, summary
from ccdist.core.status import Status
from ccdist.exceptions import InputError
from tests.built_results import as_superpixels, chunked, from_errors, relit_sweep


def summarise(errors, **options):
    return summary(from_errors({"a": errors}), **options).sel(estimator="a")


def test_summary__trimean_uses_matlab_quartiles():
    assert summarise([1, 2, 3, 10])["trimean"] == 3.25


def test_summary__best_quarter_is_the_low_one():
    found = summarise(range(1, 9))
    assert (found["best25"], found["worst25"]) == (1.5, 7.5)


def test_summary__floor_rule():
    found = summarise(range(1, 11), quartiles="floor")
    assert found["trimean"] == (2 + 2 * 5 + 7) / 4
    assert (found["best25"], found["median"], found["worst25"]) == (1.5, 5.5, 8.5)


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from("xyz")), min_size=1, max_size=40))
def test_summary__matches_numpy_in_every_group(rows):
    errors, groups = map(np.array, zip(*rows, strict=True))
    found = summary(from_errors({"a": errors}, camera=groups), by="camera").sel(estimator="a")
    for name in set(groups):
        e = errors[groups == name]
        q1, q2, q3, p95 = np.quantile(e, [0.25, 0.5, 0.75, 0.95], method="hazen")
        five = [e.mean(), q2, (q1 + 2 * q2 + q3) / 4, e[e <= q1].mean(), e[e >= q3].mean()]
        expected = [len(e), 0, 0, 0, *five, np.sqrt(np.mean(e**2)), p95, e.max(), gmean(five)]
        assert_allclose(found.sel(camera=name).to_dataarray(), expected)


def test_summary__counts_failures_relaxed_and_missing_truth_apart():
    results = from_errors({"a": [1, 3, np.nan, np.nan, np.nan]})
    results["status"][:, 0] = [Status.OK, Status.RELAXED, Status.NO_SIGNAL, Status.OK, Status.OK]
    found = summary(results).sel(estimator="a")
    assert [found[name] for name in ("n", "failures", "relaxed", "unscored")] == [2, 1, 1, 2]
    assert found["mean"] == 2
    assert count_statuses(results)["no_signal"].item() == 1


def test_summary__nothing_scored_is_nan_not_zero():
    found = summarise([np.nan, np.nan], interval=0.95)
    assert found["failures"] == 2
    assert found[["mean", "max", "mean_low"]].to_dataarray().isnull().all()


def test_summary__geometric_mean_over_cameras_skips_one_without_scores():
    results = from_errors({"a": [1, 3, 8, np.nan], "b": [0, 0, 1, 1]}, camera=list("xxyz"))
    found = summary(results, geomean_over="camera")
    assert_allclose(found["mean"], [4, 0])
    assert found["n"].values.tolist() == [3, 4]


def test_summary__groups_by_a_column_named_like_a_statistic():
    found = summary(from_errors({"a": [1, 2, 4]}, n=[0.5, 0.5, np.nan]), by="n")
    assert found["mean"].dims == ("estimator", "user_n")
    assert found["mean"].values.tolist() == [[1.5, 4]]


@pytest.mark.parametrize("results", [relit_sweep(), as_superpixels(relit_sweep())])
def test_summary__is_lazy_and_ignores_chunking(results):
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        lazy = summary(chunked(results), by="illuminant", interval=0.9)
    xr.testing.assert_identical(lazy.compute(), summary(results, by="illuminant", interval=0.9))


@pytest.mark.parametrize("n", [400, 20_000])
def test_summary__intervals_match_normal_theory(n):
    errors = np.random.default_rng(1).normal(10, 1, n)
    found = summarise(errors, interval=0.95)
    half = 1.96 / np.sqrt(n)
    assert_allclose(found["mean_high"] - found["mean_low"], 2 * half, rtol=0.1)
    assert_allclose(found["median_high"] - found["median_low"], 2.507 * half, rtol=0.3)
    assert found["median_low"] < found["median"] < found["median_high"]


def test_summary__copies_of_a_scene_do_not_narrow_the_interval():
    errors = np.random.default_rng(1).gamma(2, 2, 40)
    copies = from_errors({"a": errors.repeat(25)}, scene=np.arange(40).repeat(25).astype(str))
    found, expected = summary(copies, interval=0.95).squeeze(), summarise(errors, interval=0.95)
    for bound in ("mean_low", "mean_high", "median_low", "median_high"):
        assert_allclose(found[bound], expected[bound], rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "scnee"}, "Did you mean 'scene'"),
        ({"metric": "map_error"}, "metric='map_error' is not available"),
        ({"quartiles": "linear"}, "hazen"),
        ({"interval": 95}, "between 0 and 1"),
    ],
)
def test_summary__refuses_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        summary(relit_sweep(), **options)
