import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccdist.exceptions import InputError
from ccdist.report import figures
from tests.built_results import (
    HOSTILE,
    as_superpixels,
    chunked,
    from_errors,
    relit_sweep,
    with_hostile_names,
)

RESULTS = relit_sweep()


def test_cumulative_errors__a_failure_keeps_the_curve_below_the_top():
    figure = figures.cumulative_errors(from_errors({"_a": [3, 1, 2, np.nan]}), "_a")
    assert figure.axes[0].lines[0].get_xydata()[1:4].tolist() == [[1, 25], [2, 50], [3, 75]]
    assert figure.axes[0].get_legend().texts[0].get_text() == "_a"


def test_parameter_maps__sigma_runs_up_and_p_across():
    figure = figures.parameter_maps(chunked(RESULTS))
    expected = RESULTS["recovery_error"].sel(estimator="grey_edge:order=1,p=inf,sigma=1").mean()
    assert_allclose(figure.axes[1].images[0].get_array()[0, 2], expected, rtol=1e-6)


def test_error_against_error__shows_r():
    figure = figures.error_against_error(from_errors({"a": [1, 2, 3]}, [[3, 2, 1]]), "a")
    assert figure.axes[0].texts[0].get_text() == "r = -1.000"


def test_spread_against_spread__relit_grey_world_lies_on_the_floor():
    figure = figures.spread_against_spread(as_superpixels(RESULTS), "grey_world")
    recovery, reproduction = figure.axes[0].collections[0].get_offsets().T
    assert recovery.min() > 0.01 > reproduction.max()


def test_error_against_uncertainty__states_coverage():
    results = from_errors({"a": [1, 1, 3, 9]})
    with pytest.raises(InputError, match="auto"):
        figures.error_against_uncertainty(results, "a")
    results["uncertainty"] = (("image", "estimator"), [[2], [2], [5], [5]])
    text = figures.error_against_uncertainty(results, "a").axes[0].texts[0].get_text()
    assert text == "75% within their bound\nmean 1.00° in the surer half, 6.00° in the rest"


@pytest.mark.parametrize(("recipe", "covered"), [("one_light", "100%"), ("several_lights", "50%")])
def test_error_against_uncertainty__judges_a_map_by_its_own_error(recipe, covered):
    results = from_errors({"a": [1, 1]}).assign_coords(recipe=("estimator", [recipe]))
    results["uncertainty"] = (("image", "estimator"), [[2], [2]])
    results["local_map_error"] = (("image", "estimator"), [[1.5], [3]])
    text = figures.error_against_uncertainty(results, "a").axes[0].texts[0].get_text()
    assert text.startswith(f"{covered} within")


def test_scene_boxes__saves_as_pdf_whatever_the_names(tmp_path):
    figures.scene_boxes(with_hostile_names(RESULTS), HOSTILE[4]).savefig(tmp_path / "boxes.pdf")
    assert (tmp_path / "boxes.pdf").read_bytes().startswith(b"%PDF")


def test_figures__say_how_to_keep_the_estimator_dimension():
    with pytest.raises(InputError, match=r"cc\.sel"):
        figures.cumulative_errors(RESULTS.sel(estimator="grey_world"), "grey_world")
