import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.long
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_install__runs_the_demo_from_another_folder(tmp_path, route):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    source = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    target = tmp_path / "site"
    subprocess.run([*pip, "install", "--no-deps", "--target", target, source], check=True)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}, "text": True}
    where = "import ccdist.flows; print(ccdist.flows.__file__)"
    assert subprocess.check_output([sys.executable, "-c", where], **options).startswith(str(target))
    assert "synthetic" in subprocess.check_output([target / "bin/ccdist", "demo"], **options)
    assert (tmp_path / "ccdist-demo/report.html").is_file()
    assert not (target / "flows").exists()
