import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat

from ccdist.exceptions import InputError
from ccdist.report import export
from ccdist.report.export import export_results
from tests.built_results import HOSTILE, as_superpixels, chunked, relit_sweep, with_hostile_names

RESULTS = relit_sweep().assign_coords(r=("image", np.arange(24.0)))


@pytest.mark.parametrize(("name", "read"), [("a.csv", pd.read_csv), ("a.parquet", pd.read_parquet)])
@pytest.mark.parametrize("results", [RESULTS, as_superpixels(RESULTS)])
def test_export_results__one_line_per_estimate(tmp_path, monkeypatch, results, name, read):
    monkeypatch.setattr(export, "ESTIMATES_PER_READ", 200)
    monkeypatch.setattr(export, "LINES_PER_BATCH", 90)
    lines = read(export_results(chunked(results), tmp_path / name))
    assert_allclose(lines[["r", "g", "b"]], results["estimate"].values.reshape(-1, 3), rtol=1e-6)
    assert_allclose(lines["true_b"][::16], results["truth"][:, 2], rtol=1e-6)
    assert_allclose(lines["recovery_error"], results["recovery_error"].values.ravel(), rtol=1e-6)
    last = lines.iloc[-1][["image", "estimator", "status", "scene", "user_r"]].tolist()
    assert last == ["scene5/light3", "grey_edge:order=1,p=inf,sigma=2", "ok", "scene5", 23]


def test_export_results__matlab(tmp_path):
    saved = loadmat(export_results(chunked(RESULTS), tmp_path / "a.mat"), squeeze_me=True)
    assert_array_equal(saved["estimate"], RESULTS["estimate"])
    assert saved["image"].tolist() == RESULTS["image"].values.tolist()
    assert dict(saved["columns"].tolist())["scene"][-1] == "scene5"


def test_export_results__formulas_are_defused_in_csv_only(tmp_path):
    results = with_hostile_names(RESULTS)
    lines = pd.read_csv(export_results(results, tmp_path / "a.csv"))
    assert not lines[["image", "estimator", "scene"]].stack().str.startswith("=").any()
    exact = pd.read_parquet(export_results(results, tmp_path / "a.parquet"))
    assert set(exact["estimator"]) == set(HOSTILE)


def test_export_results__a_refusal_leaves_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MAX_MATLAB_ESTIMATES", 10)
    (path := tmp_path / "a.mat").write_text("old")
    with pytest.raises(InputError, match="at most 10"):
        export_results(RESULTS, path)
    with pytest.raises(InputError, match=r"must end in \.csv"):
        export_results(RESULTS, tmp_path / "a.xlsx")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_export_results__says_how_to_keep_the_estimator_dimension(tmp_path):
    with pytest.raises(InputError, match=r"cc\.sel"):
        export_results(RESULTS.sel(estimator="grey_world"), tmp_path / "a.csv")
