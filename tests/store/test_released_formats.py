"""Stores written by released versions open whole. Never regenerate their archives."""

import json
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal, assert_equal

import ccdist
from ccdist.pipeline.history import history
from ccdist.pipeline.published import Published
from ccdist.store.maintenance import verify
from ccdist.store.objects import Store
from tests.scenes import scene


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*.zip")), ids=lambda p: p.stem)
def frozen(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path / "frames.ccdist"


def test_open_results__every_commit_level_and_variable(frozen):
    expected = json.loads(frozen.with_name("expected.json").read_text())
    assert len(expected) == 4
    for snapshot, variables in expected.items():
        commit, level = snapshot.split()
        results = ccdist.open_results(frozen, level, int(commit))
        assert_equal({name: results[name].values.tolist() for name in variables}, variables)


def test_store__pixels_labels_and_history_remain(frozen):
    store = Store(str(frozen))
    assert verify(store)[1] == {}
    assert history(store)[0].endswith("added theirs")
    view = Published.open(frozen).view("004")
    assert_array_equal(view.frame.pixels, scene(4))
    assert view.regions.count == 2


def test_store__takes_further_results(frozen, client, tmp_path):
    (tmp_path / "more.csv").write_text("image,r,g,b\n001,1,1,1\n")
    before = ccdist.open_results(frozen).estimate
    ccdist.import_estimates(frozen, tmp_path / "more.csv", "more", client=client)
    after = ccdist.open_results(frozen).estimate
    assert_array_equal(after.sel(estimator="theirs"), before.sel(estimator="theirs"))
    assert after.sel(estimator="more", image="001").notnull().all()
