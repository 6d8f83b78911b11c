"""Each page's `ccdist` commands and Python blocks run in order, among small datasets."""

import re
import shlex
from contextlib import nullcontext
from pathlib import Path

import pytest
from typer.testing import CliRunner

import ccdist
from ccdist.cli import app, demo
from ccdist.pipeline import cluster, forking
from tests.scenes import write_dataset, write_two_light_dataset

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
QUICK = ["README.md", *(f"docs/{name}.md" for name in ("running", "tutorial", "analysis"))]
SLOW = [
    pytest.param(f"docs/{name}.md", marks=pytest.mark.long) for name in ("auto", "several-lights")
]


def commands(block):
    for line in block.replace("\\\n", " ").replace("$n", "4").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["ccdist"] and "SPEC" not in words and "serve" not in words:
            yield words[1:]


@pytest.mark.parametrize("page", QUICK + SLOW)
def test_examples__run(page, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cluster, "local_client", lambda workers: nullcontext(client))
    monkeypatch.setattr(forking, "head_start", nullcontext)
    monkeypatch.setattr(demo, "ESTIMATORS", ["grey_world", "grey_edge:p=1..2,sigma=1..2"])
    text, names = (ROOT / page).read_text(encoding="utf-8"), {}
    for folder in ("photos", "one-light"):
        write_dataset(tmp_path / folder, 9, scene=lambda n: n // 3, illuminant=lambda n: n % 3)
    write_two_light_dataset(tmp_path / "mimo", 6)
    if "table STORE" in text:
        for spec in ("grey_world", "white_patch", "pca"):
            ccdist.run("photos", store="STORE", estimators=spec, superpixels=4)
    blocks = re.findall(r"^```(sh|python|toml)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    for language, block in blocks:
        if language == "python":
            exec(block, names)
            continue
        if language == "toml":
            Path("study.toml").write_text(block, encoding="utf-8")
        for words in commands(block) if language == "sh" else [["run", "study.toml"]]:
            done = CliRunner().invoke(app, words, catch_exceptions=False)
            assert done.exit_code == 0, done.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links__lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
