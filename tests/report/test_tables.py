import csv
import io
import json
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ccdist.core.angles import unit
from ccdist.exceptions import InputError
from ccdist.report.study import correlations, parameter_choices, rank_switches
from ccdist.report.tables import changes, leaderboard, map_errors, render
from tests.built_results import (
    HOSTILE,
    as_superpixels,
    chunked,
    from_errors,
    relit_sweep,
    with_hostile_names,
    without_truth,
)

SMALL = from_errors({"worse": [2, 4, 9], "better": [1, 2, 3]}, place=["in", "in", "out"])
NASTY = leaderboard(with_hostile_names(relit_sweep()), by="scene")


def test_render__text():
    assert render(leaderboard(SMALL)).splitlines()[2:] == [
        "estimator  n  failures  mean  median  trimean  best25  worst25   rms   max",
        "---------  -  --------  ----  ------  -------  ------  -------  ----  ----",
        "better     3         0  2.00    2.00     2.00    1.00     3.00  2.16  3.00",
        "worse      3         0  5.00    4.00     4.56    2.00     9.00  5.80  9.00",
    ]


def test_render__csv_and_json_agree():
    table = leaderboard(SMALL, by="place")
    lines = list(csv.DictReader(io.StringIO(render(table, "csv"))))
    records = json.loads(render(table, "json"))
    assert [float(line["mean"]) for line in lines] == [1.5, 3, 3, 9]
    assert [record["mean"] for record in records] == [1.5, 3, 3, 9]
    assert [line["place"] for line in lines] == ["in", "in", "out", "out"]


def test_render__json_has_null_for_nothing_scored():
    records = json.loads(render(leaderboard(from_errors({"a": [np.nan]})), "json"))
    assert (records[0]["mean"], records[0]["failures"]) == (None, 1)


def test_render__latex_has_the_best_in_bold_and_a_footnote():
    text = render(leaderboard(SMALL.assign_attrs(truth="a grey ball", folds="official")), "latex")
    better, worse = (line for line in text.splitlines() if line.startswith(("better", "worse")))
    assert (better.count(r"\textbf"), worse.count(r"\textbf")) == (7, 0)
    assert "Truth: a grey ball. Folds: official." in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_render__latex_compiles_with_any_ascii_name(tmp_path):
    names = [*HOSTILE, "*[1]", "".join(map(chr, range(32, 127))), "caf\u00e9--1"]
    table = render(leaderboard(from_errors(dict.fromkeys(names, (1, 2)))), "latex")
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(rf"{start}{table}\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-draftmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stdout[-500:]
    assert "-{}-1" in table


def test_tables__group_by_a_column_named_like_one_of_their_own():
    results = from_errors({"a": [1, 4]}, better=["x", "y"], mean=["x", "y"])
    assert changes(results, results, by="better").frame["user_better"].tolist() == ["x", "y"]
    assert leaderboard(results, geomean_over="mean").frame["mean"].item() == pytest.approx(2)


def test_leaderboard__failing_on_hard_images_wins_no_bold():
    table = leaderboard(from_errors({"honest": [2, 2, 20], "fragile": [2, 2, np.nan]}))
    assert table.frame["estimator"][table.bold["mean"]].tolist() == ["honest"]


@pytest.mark.parametrize(
    ("format", "wanted", "banned"),
    [
        ("text", ["<script>", "[red]x", r"\x1b[31m"], ["\x1b"]),
        ("csv", ["'=1+1"], ["\n=", ",=", "\x1b"]),
        ("markdown", ["&lt;script&gt;", r"a\|b", r"\[red\]"], ["<script>", "\x1b"]),
        ("latex", [r"a\_b\&c\%", r"\$\textbackslash{}bad\$"], ["\n[", "<", r"\bad", "\x1b"]),
    ],
)
def test_render__names_stay_text(format, wanted, banned):
    text = render(NASTY, format)
    assert [each for each in wanted if each not in text] == []
    assert [each for each in banned if each in text] == []


def test_render__json_keeps_names_exactly():
    assert {record["estimator"] for record in json.loads(render(NASTY, "json"))} == set(HOSTILE)


def test_leaderboard__without_truth_gives_the_mean_light():
    results = without_truth(relit_sweep())
    table = leaderboard(chunked(results), by="illuminant")
    expected = unit(results["estimate"].values[::4, 0].mean(axis=0))
    assert_allclose(table.frame[["r", "g", "b"]].iloc[0], expected, rtol=1e-6)
    assert "mean" not in table.shown


def test_leaderboard__names_the_recipe_and_unverified_folds():
    results = SMALL.assign_coords(
        recipe=("estimator", ["", "one_light"]), unverified_folds=("estimator", [True, False])
    )
    recipe, folds = leaderboard(results).notes
    assert recipe == "better used the recipe: one light."
    assert folds.endswith(": worse.")


def test_map_errors__puts_local_beside_global():
    errors = SMALL["recovery_error"]
    table = map_errors(SMALL.assign(map_error=errors, local_map_error=errors / 2))
    assert table.frame[["map_error", "local_map_error"]].values.tolist() == [[2, 1], [5, 2.5]]
    assert "per image first" in table.title


def test_changes__compares_only_shared_images_by_name():
    before = from_errors({"gone": [1, 1, 1], "a": [4, 2, 9]}).isel(image=[2, 1, 0])
    after = from_errors({"a": [1, 3, np.nan, 50], "new": [1, 1, 1, 1]})
    table = changes(chunked(after), chunked(before))
    line = table.frame.iloc[0]
    assert line[["n", "mean_before", "mean", "mean_change"]].tolist() == [2, 3, 2, -1]
    assert line[["better", "worse", "failures_before", "failures"]].tolist() == [1, 1, 0, 1]
    assert {"New: new.", "Dropped: gone."} <= set(table.notes)


def test_changes__refuses_other_superpixels():
    before = as_superpixels(SMALL)
    with pytest.raises(InputError, match="superpixels differ"):
        changes(before.assign_coords(pixels=before["pixels"] + 1), before)


def test_rank_switches__marks_the_changed_ranks():
    results = from_errors({"a": [1], "b": [2], "c": [3]}, [[2], [1], [3]])
    text = render(rank_switches(results), "markdown")
    assert (text.count("**1**"), text.count("**2**"), text.count("**3**")) == (2, 2, 0)


def test_study__tables_of_a_relit_sweep():
    assert "reproduction error is constant" in render(correlations(relit_sweep()))
    assert parameter_choices(relit_sweep()).frame["algorithm"].tolist() == ["grey_edge"]


def test_leaderboard__says_how_to_keep_the_estimator_dimension():
    with pytest.raises(InputError, match=r"cc\.sel"):
        leaderboard(SMALL.sel(estimator="better"))


def test_map_errors__counts_an_estimator_that_has_no_local_estimates():
    results = SMALL.assign(map_error=SMALL["recovery_error"])
    results["local_map_error"] = results["map_error"].where(results["estimator"] == "worse")
    table = map_errors(results)
    assert table.frame[["estimator", "n"]].values.tolist() == [["worse", 3], ["better", 3]]
    assert table.cells("map_error") == [("5.00", False), ("2.00", True)]
