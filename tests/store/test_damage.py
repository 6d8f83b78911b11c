import json
import os
from datetime import timedelta

import pytest

import ccdist
from ccdist import InputError
from ccdist.exceptions import DamagedError
from ccdist.store.maintenance import collect_garbage, verify
from ccdist.store.objects import Store
from tests.scenes import write_dataset


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def chunks(store, pattern):
    return [path for path in store.glob(f"{pattern}/c/**/*") if path.is_file()]


@pytest.fixture
def filled(bench):
    write_dataset(bench.dataset, 6)
    bench.before = bench.run(estimators=["grey_world", "average_illuminant"])
    return bench


@pytest.mark.parametrize("harm", [flip, os.remove])
def test_open_results__a_damaged_chunk_is_an_error(filled, harm):
    harm(*chunks(filled.store, "snapshots/*/recovery_error"))
    with pytest.raises(DamagedError, match="recovery_error"):
        ccdist.open_results(filled.store).load()


def test_verify__finds_damage_of_every_kind_and_the_next_run_mends_it(filled):
    store = Store(str(filled.store))
    assert verify(store)[1] == {}
    for pattern in ("stacks/*/*", "parts/*/estimate", "models/*/*", "snapshots/*/estimate"):
        flip(chunks(filled.store, pattern)[0])
    flip(chunks(filled.store, "tables/*/key")[0])
    for _ in range(2):
        kinds = sorted(name.split("/")[0] for name in verify(store)[1])
        assert kinds == ["models", "parts", "snapshots", "stacks", "tables"]
    assert filled.run().equals(filled.before)
    assert verify(store)[1] == {}


def test_run__mends_damage_that_it_meets(filled):
    for path in chunks(filled.store, "stacks/*/*") + chunks(filled.store, "parts/*/status"):
        path.unlink()
    results = filled.run(estimators="white_patch")
    assert results.isel(estimator=slice(2)).equals(filled.before)


def test_collect_garbage__keeps_recent_things_and_all_that_a_kept_commit_needs(filled):
    store = Store(str(filled.store))
    latest = filled.run(black_level=10)
    assert collect_garbage(store, keep=1).objects == 0

    freed = collect_garbage(store, keep=1, grace=timedelta(0))
    assert (freed.commits, freed.objects > 0) == (1, True)
    assert verify(store)[1] == {}
    assert ccdist.open_results(filled.store).equals(latest)
    filled.run(estimators="shades_of_grey:p=1")
    assert filled.work == {"publish": 6}


def test_collect_garbage__keeps_frozen_models(filled):
    filled.run(models_from=f"{filled.store}@1")
    collect_garbage(Store(str(filled.store)), keep=1, grace=timedelta(0))
    write_dataset(filled.dataset, 7)
    assert not filled.run().status.any()


def test_collect_garbage__keeps_the_pixels_of_touched_files(filled):
    os.utime(filled.dataset / "000.png", (1e9, 1e9))
    filled.run()
    collect_garbage(Store(str(filled.store)), keep=1, grace=timedelta(0))
    filled.run()
    assert filled.work == {}


def test_store__a_newer_format_is_refused_by_name(filled):
    (filled.store / "ccdist.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99.* Upgrade ccdist"):
        ccdist.open_results(filled.store)


def test_store__is_not_started_among_other_files(bench):
    write_dataset(bench.dataset, 1)
    (bench.store / "models").mkdir(parents=True)
    with pytest.raises(InputError, match="is not a ccdist store"):
        bench.run()
