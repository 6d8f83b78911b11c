import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import binomtest, wilcoxon

from ccdist.analysis.significance import paired_tests
from tests.built_results import as_superpixels, from_errors, relit_sweep


def test_paired_tests__sign_test_drops_ties_and_failures():
    results = from_errors({"a": [1] * 12, "b": [2] * 9 + [0, 1, np.nan]})
    found = paired_tests(results)
    assert found["wins"].values.tolist() == [[0, 9], [1, 0]]
    assert_allclose(found["p_value"][0, 1], binomtest(9, 10).pvalue)
    assert found["verdict"].values.tolist() == [[0, 1], [-1, 0]]


def test_paired_tests__holm_withdraws_a_marginal_verdict():
    results = from_errors({"a": [1] * 10, "b": [2] * 9 + [0], "c": [3] + [2] * 8 + [0]})
    found = paired_tests(results).sel(estimator="a", rival="b")
    assert_allclose(found["p_holm"], 3 * found["p_value"])
    assert found["p_value"] < 0.05
    assert found["verdict"] == 0


def test_paired_tests__wilcoxon_matches_scipy():
    a, b = np.random.default_rng(0).gamma([[2], [4]], 1, (2, 60)).astype(np.float32)
    found = paired_tests(from_errors({"a": a, "b": b}), test="wilcoxon", against="b")
    assert_allclose(found["p_value"][0], wilcoxon((b - a).astype(float)).pvalue)
    assert found["verdict"].values.tolist() == [[1], [0]]


def test_paired_tests__counts_scenes_or_images_but_never_superpixels():
    results = as_superpixels(relit_sweep())
    for per, count in (("scene", 6), ("image", 24)):
        found = paired_tests(results, per=per, against="grey_edge:order=0,p=1,sigma=0")
        assert (found["wins"] + found["losses"]).values.ravel().tolist() == [0] + [count] * 14
