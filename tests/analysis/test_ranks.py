import numpy as np
from numpy.testing import assert_allclose

from ccdist.analysis.ranks import best_parameters, rank_agreement
from tests.built_results import chunked, from_errors, relit_sweep


def ranked(first, second):
    recovery = {f"e{index}": [error] for index, error in enumerate(first)}
    return from_errors(recovery, [[error] for error in second])


def test_rank_agreement__finlayson_and_zakizadehs_example():
    found = rank_agreement(ranked([1, 2, 3, 4, 5, 6, 7], [2, 1, 4, 3, 6, 5, 7]))
    assert found["switched"].values.tolist() == [True] * 6 + [False]
    assert (found["switched_t"], found["switched_threshold"]) == (9, 13)
    assert found["switched_significant"]
    assert_allclose(found["switched_p"], 0.068, atol=5e-4)
    assert_allclose([found["kendall_tau"], found["spearman"]], [15 / 21, 1 - 6 * 6 / 336])


def test_rank_agreement__no_switch_is_not_significant():
    found = rank_agreement(ranked([3, 1, 2, np.nan], [6, 2, 4, np.nan]))
    assert found["estimator"].values.tolist() == ["e1", "e2", "e0"]
    assert not found["switched_significant"]
    assert_allclose([found["kendall_tau"], found["kendall_p"]], [1, 2 / 6])


def test_rank_agreement__one_estimator_has_no_coefficient():
    assert np.isnan(rank_agreement(ranked([1], [1]))["kendall_tau"])


def test_rank_agreement__counts_equivalent_labels_once():
    found = rank_agreement(chunked(relit_sweep()))
    assert found["recovery_rank"].values.tolist() == list(range(1, 16))


def test_best_parameters__may_differ_between_the_errors():
    results = ranked([1, 2, 5], [4, 3, 6]).assign_coords(
        algorithm=("estimator", ["edge", "edge", "other"]), p=("estimator", [1, 6, np.nan])
    )
    found = best_parameters(results).sel(algorithm="edge")
    assert found["p"].values.tolist() == [1, 6]
    assert found["error"].values.tolist() == [1, 3]
