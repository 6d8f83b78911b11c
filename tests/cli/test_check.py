import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from benchmarks.images import photo
from ccdist.cli.check import check
from ccdist.exceptions import InputError
from tests.dataset_files import flat, write


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(check)

    def run(files, *flags):
        dataset = write(tmp_path / "set", files)
        return CliRunner().invoke(app, [dataset, *flags], catch_exceptions=False)

    return run


def test_check__describes_the_dataset_and_paints_its_masks(run, tmp_path):
    mask = np.zeros((12, 16), np.uint8)
    mask[:6, :4] = 1
    manifest = "image,r,g,b,exclude,camera\na.png,1,2,3,m.png,[red]\x1b[2J\ngone.png,1,1,1,,"
    dim = flat((70, 100, 50))
    result = run({"a.png": dim, "m.png": mask, "extra.png": dim, "manifest.csv": manifest})
    assert result.exit_code == 0
    for text in ("manifest", "16 x 12", "16-bit", "[red]\\x1b[2J", "gone.png", "extra.png"):
        assert text in result.output
    red, green, blue = np.moveaxis(np.asarray(Image.open(tmp_path / "set-check.png"), int), -1, 0)
    assert ((red > green + 60) & (blue > green + 60))[34:].sum() == pytest.approx(8400, rel=0.02)
    assert (green == 255).sum() > 50_000  # dark data is exposed


def test_check__exits_2_until_the_black_level_is_given(run):
    files = {"a.png": photo(64, 96) // 3 + 2048}
    result = run(files)
    assert (result.exit_code, "--black-level 2048" in result.output) == (2, True)
    assert run(files, "--black-level", "2048").exit_code == 0


def test_check__exits_3_and_names_an_unreadable_image(run):
    result = run({"a.png": flat(), "b.png": b""})
    assert (result.exit_code, "b.png: the file is empty" in result.output) == (3, True)


def test_check__never_writes_into_the_dataset(run, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="inside the dataset"):
        run({"a.png": flat()}, "--sheet", "set/sheet.png")
    monkeypatch.chdir(tmp_path / "set")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert run({}).exit_code == 0
    assert [path.name for path in (tmp_path / "set").iterdir()] == ["a.png"]
    assert len(list(tmp_path.glob("ccdist-*/set-check.png"))) == 1


def test_check__gives_the_whole_summary_when_the_truth_is_bad(run):
    result = run({"a.png": flat(), "manifest.csv": "image,r,g,b\na.png,1,0,1"})
    assert result.exit_code == 2
    for text in ("16 x 12", "contact sheet", "Problem: The truth of a.png", "(1, 0, 1)"):
        assert text in result.output
