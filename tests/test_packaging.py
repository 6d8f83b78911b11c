import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_pyproject__lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = (path.parent.relative_to(ROOT) for path in ROOT.glob("ccdist/**/__init__.py"))
    packages = {".".join(folder.parts) for folder in folders}
    assert set(listed) == packages | {"ccdist.flows", "ccdist.report.templates"}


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
