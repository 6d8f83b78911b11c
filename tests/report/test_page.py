import json
import os
import re
import shutil
import subprocess
from base64 import b64encode
from hashlib import sha256
from html import unescape
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from ccdist.core.frame import Frame, Preprocessing
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.exceptions import InputError
from ccdist.report.overview import overview
from ccdist.report.page import write_report
from tests.built_results import (
    HOSTILE,
    as_superpixels,
    relit_sweep,
    with_hostile_names,
    without_truth,
)

PROBE = """
const board = document.querySelector("table");
const column = (index) => [...board.tBodies[0].rows].map((row) => row.cells[index]);
const worst = [...board.querySelectorAll("th button")].find((each) => each.textContent === "max");
worst.click();
worst.click();
document.querySelectorAll("[role=tab]")[1].click();
const filter = document.querySelector("input");
filter.value = "1+1";
filter.dispatchEvent(new Event("input"));
addEventListener("load", () => {
  document.title = JSON.stringify({
    names: column(0).map((cell) => cell.textContent),
    sorted: column(worst.parentElement.cellIndex).map((cell) => Number(cell.textContent)),
    hidden: [...document.querySelectorAll("[role=tabpanel]")].map((panel) => panel.hidden),
    filtered: [...filter.closest(".table").querySelectorAll("tbody tr:not([hidden])")].length,
    broken: [...document.images].filter((image) => !image.naturalWidth).length,
    scripts: document.scripts.length,
  });
});
"""


def publish(results, *, pixels=True, superpixels=False, failures=None):
    """What the report needs of a store."""
    levels = {"image": results} | ({"superpixel": as_superpixels(results)} if superpixels else {})
    view = SimpleNamespace(
        frame=Frame(np.random.default_rng(0).random((12, 16, 3), np.float32), Preprocessing()),
        regions=Regions(np.arange(192, dtype=np.int32).reshape(12, 16) // 64, 3),
        truth_map=np.ones((12, 16, 3), np.float32) if "map_error" in results else None,
        colour_matrix=None,
    )
    return SimpleNamespace(
        levels=tuple(levels),
        results=lambda level="image", lazy=True: levels[level],
        commit=SimpleNamespace(
            number=1,
            created="today",
            settings={"estimators": HOSTILE},
            versions={"ccdist": "1"},
            failures=failures or {},
        ),
        view=lambda image: view if pixels else None,
        light_map=lambda image, label: np.ones(3),
    )


def headings(path):
    return re.findall("<h2>(.*)</h2>", path.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def everything():
    results = with_hostile_names(relit_sweep())
    results["status"][0, 0], results["recovery_error"][0, 0] = Status.NO_SIGNAL, np.nan
    errors = results["recovery_error"]
    results = results.assign(map_error=errors, local_map_error=errors / 2, uncertainty=errors + 1)
    failures = {f"{name}{index}": HOSTILE[0] for index in range(3) for name in HOSTILE}
    return publish(results, superpixels=True, failures=failures)


@pytest.fixture(scope="module")
def page(everything, tmp_path_factory):
    return write_report(everything, tmp_path_factory.mktemp("report") / "report.html")


def test_overview__has_every_level_and_each_note_once(everything):
    text = overview(everything)
    for part in ("degrees, per image", "degrees, per superpixel", "per image first", "Folds:"):
        assert text.count(part) == 1


def test_write_report__has_every_section(page):
    assert headings(page) == [
        "Leaderboard",
        "Worst images",
        "Illuminant maps",
        "Errors",
        "Recovery and reproduction",
        "Lights",
        "Uncertainty",
        "Failures",
        "Provenance",
    ]


def test_write_report__loads_nothing_and_names_stay_text(page):
    html = page.read_text(encoding="utf-8")
    assert all(url.startswith(("data:", "#")) for url in re.findall('(?:src|href)="(.*?)"', html))
    assert html.count("<script>") == 1
    assert "<img src=x" not in html


@pytest.mark.parametrize("pixels", [True, False])
def test_write_report__without_truth(tmp_path, pixels):
    results = without_truth(relit_sweep().isel(estimator=[0]))
    path = write_report(publish(results, pixels=pixels), tmp_path / "report.html")
    assert headings(path) == ["Estimators", *["Images"] * pixels, "Lights", "Provenance"]


def test_write_report__says_why_pictures_are_missing(tmp_path):
    published = publish(without_truth(relit_sweep().isel(estimator=[0])))
    published.view = Mock(side_effect=InputError("photos is not a folder."))
    html = write_report(published, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "could not be made: photos is not a folder." in html


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_write_report__sorts_filters_and_draws_in_a_browser(page, tmp_path):
    allowed = f"script-src 'sha256-{b64encode(sha256(PROBE.encode()).digest()).decode()}'"
    html = page.read_text(encoding="utf-8").replace("script-src", allowed)
    probed = tmp_path / "probed.html"
    probed.write_text(html.replace("</body>", f"<script>{PROBE}</script>"), encoding="utf-8")
    flags = ["--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"]
    unwanted = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags += [f"--disable-{feature}" for feature in unwanted]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *flags, "--dump-dom", probed.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(unescape(re.search("<title>(.*)</title>", dom)[1]))
    assert set(HOSTILE[:5]) <= set(seen["names"])
    assert seen["sorted"] == sorted(seen["sorted"], reverse=True)
    assert seen["hidden"][:2] == [True, False]
    assert (seen["filtered"], seen["broken"], seen["scripts"]) == (3, 0, 2)
