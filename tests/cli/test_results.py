import io
import json
import shutil

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import ccdist
from benchmarks.bench_analysis import write_store
from ccdist.cli import app
from ccdist.exceptions import CcdistError, InputError
from tests.scenes import save, scene, write_dataset

LABEL = "grey_edge:order=1,p=1,sigma=2"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("results") / "built.ccdist"
    write_store(str(path), images=40, estimators=15)
    return path


def command(*arguments):
    runner = CliRunner(env={"COLUMNS": "20"})
    return runner.invoke(app, [str(each) for each in arguments], catch_exceptions=False).stdout


def test_table__never_wraps_a_label(store):
    assert sum(line.startswith(f"{LABEL} ") for line in command("table", store).splitlines()) == 1


def test_table__csv_by_a_column_matches_xarray(store):
    options = ["--format", "csv", "--by", "illuminant", "--metric", "reproduction_error"]
    lines = pd.read_csv(io.StringIO(command("table", store, *options)), index_col="estimator")
    errors = ccdist.open_results(store).sel(estimator=LABEL).reproduction_error
    assert_allclose(lines.loc[LABEL, "median"], errors.groupby("illuminant").median(), atol=1e-5)


def test_table__against_itself_shows_no_change(store):
    records = json.loads(command("table", store, "--against", 1, "--format", "json"))
    assert {(each["mean_change"], each["better"], each["n"]) for each in records} == {(0, 0, 40)}


@pytest.mark.parametrize(
    ("study", "heading"),
    [("correlation", "within_scene_r"), ("ranks", "switched"), ("parameters", "best_by_recovery")],
)
def test_table__studies(store, study, heading):
    assert heading in command("table", store, "--study", study).splitlines()[2].split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "scenes"], "Did you mean 'scene'"),
        (["--level", "superpixel"], "--superpixels"),
        (["--against", 7], "no commit 7"),
        (["--against", 1, "--intervals"], "--intervals does not go with --against"),
    ],
)
def test_table__refuses_bad_options(store, options, message):
    with pytest.raises(InputError, match=message):
        command("table", store, *options)


def test_table__damage_is_one_line(store, tmp_path):
    copy = shutil.copytree(store, tmp_path / "copy")
    (chunk,) = copy.glob("snapshots/*/recovery_error/c/0/0")
    chunk.write_bytes(chunk.read_bytes()[::-1])
    with pytest.raises(CcdistError, match="store verify"):
        command("table", copy)


def test_export__one_estimator(store, tmp_path):
    command("export", store, tmp_path / "one.csv", "-e", LABEL)
    expected = ccdist.open_results(store).sel(estimator=LABEL).recovery_error
    assert_allclose(pd.read_csv(tmp_path / "one.csv")["recovery_error"], expected, rtol=1e-6)


def no_truth(bench):
    for number in range(2):
        save(bench.dataset / f"{number}.png", scene(number))


def one_image(bench):
    write_dataset(bench.dataset, 1, scene=str)


def only_failures(bench):
    for number in range(2):
        save(bench.dataset / f"{number:03}.png", 0 * scene(number))
    write_dataset(bench.dataset, 2, scene=lambda number: "same")


@pytest.mark.parametrize(
    ("build", "counts"), [(no_truth, (0, 0, 2)), (one_image, (1, 0, 0)), (only_failures, (0, 2, 0))]
)
def test_commands__cope_with_next_to_nothing_to_score(bench, tmp_path, build, counts):
    build(bench)
    bench.run(estimators="grey_world")
    (line,) = json.loads(command("table", bench.store, "--format", "json"))
    assert (line["n"], line["failures"], line["unscored"]) == counts
    for format in ("text", "csv", "markdown", "latex"):
        for options in (["--by", "image"], ["--against", 1]):
            assert "grey" in command("table", bench.store, "--format", format, *options)
    command("export", bench.store, tmp_path / "all.parquet")
    assert len(pd.read_parquet(tmp_path / "all.parquet")) == sum(counts)
    command("report", bench.store, "--out", tmp_path / "report.html")
    assert "grey_world" in (tmp_path / "report.html").read_text(encoding="utf-8")
