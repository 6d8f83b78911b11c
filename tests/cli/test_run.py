import subprocess
import sys
import urllib.request

import pytest
from typer.testing import CliRunner

from ccdist.cli import app
from ccdist.estimators.registry import METHODS
from tests.scenes import write_dataset


def command(folder, *arguments):
    call = [sys.executable, "-m", "ccdist", *map(str, arguments)]
    return subprocess.run(call, cwd=folder, capture_output=True, text=True, timeout=300)


def test_run__lists_an_unreadable_image_and_finishes_the_rest(tmp_path):
    write_dataset(tmp_path / "photos", 6)
    (tmp_path / "photos/004.png").write_bytes(b"not a picture")
    done = command(tmp_path, "run", "photos", "-e", "grey_world")
    assert done.returncode == 3
    assert "Dask dashboard: http://127.0.0.1:" in done.stderr
    assert done.stderr.splitlines()[-1].startswith("  004.png")
    assert done.stdout.splitlines()[4].split()[:3] == ["grey_world", "5", "1"]
    snapshot = CliRunner().invoke(app, ["store", "path", str(tmp_path / "photos.ccdist")])
    assert snapshot.stdout.startswith(f"{tmp_path}/photos.ccdist/snapshots/")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere"], "nowhere"),
        (["run", "photos", "-e", "grey_edge:p=-3"], "p=-3"),
        (["run", "photos", "-e", "[red]x"], "'[red]x'"),
        (["run", "study.toml"], "study.toml"),
        (["table", "photos"], "is not a ccdist store"),
    ],
)
def test_main__bad_input_is_one_line_and_changes_nothing(tmp_path, arguments, message):
    write_dataset(tmp_path / "photos", 1)
    done = command(tmp_path, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["photos"]


def test_main__help_loads_no_heavy_library():
    code = "import sys, ccdist.cli; print({'numpy', 'pydantic', 'obstore'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_estimators__lists_every_name():
    lines = CliRunner().invoke(app, ["estimators"]).stdout.splitlines()
    assert set(METHODS) <= {line.split(" ")[0] for line in lines}


def test_store__log_says_what_each_commit_changed(bench):
    write_dataset(bench.dataset, 2)
    bench.run(estimators="grey_world")
    bench.run(estimators="white_patch", black_level=3)
    newest, oldest = CliRunner().invoke(app, ["store", "log", str(bench.store)]).stdout.splitlines()
    assert newest.endswith("added white_patch; black_level from None to 3.0")
    assert oldest.endswith("2 images; 1 estimator")


def test_run__the_dashboard_loads_on_its_first_visit(client):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(client.dashboard_link, timeout=120) as page:
        assert "Bokeh" in page.read().decode()
