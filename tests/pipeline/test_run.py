import os
import shutil
import warnings

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import ccdist
from ccdist import InputError, Status
from ccdist.pipeline.published import Published
from ccdist.store import snapshots
from ccdist.store.maintenance import verify
from ccdist.store.objects import Store
from tests.scenes import (
    Bench,
    Diary,
    save,
    scene,
    write_dataset,
    write_manifest,
    write_two_light_dataset,
)

SWEEP = "grey_edge:order=0..2,p=1..10+inf,sigma=0..4"


def test_run__flat_images_have_known_errors(bench):
    save(bench.dataset / "a.png", np.full((8, 8, 3), (2448, 2848, 2348), np.uint16))
    write_manifest(bench.dataset, [{"image": "a.png", "r": 400, "g": 800, "b": 300}])
    right = bench.run(estimators="grey_world", black_level=2048)
    assert right.recovery_error.item() == pytest.approx(0, abs=1e-4)
    assert bench.run(black_level=0).recovery_error.item() == pytest.approx(18.52, abs=0.005)
    assert "Changing black_level from 2048.0 to 0.0" in bench.diary.said[0]
    assert ccdist.open_results(bench.store, commit=1).load().equals(right)


def test_run__agrees_with_estimate_and_opens_in_plain_xarray(bench):
    write_dataset(bench.dataset, 5, scene=lambda n: f"s{n // 2}", **{"time of day": lambda n: n})
    results = bench.run(estimators=["gray_world", SWEEP])
    assert results.sizes == {"image": 5, "estimator": 144, "channel": 3}
    assert_array_equal(results.estimate[3], ccdist.estimate(scene(3), ["grey_world", SWEEP]))
    assert results.time_of_day.values.tolist() == [0, 1, 2, 3, 4]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        plain = xr.open_zarr(Published.open(bench.store).path()).load()
    assert plain.equals(results)


def test_run__computes_only_what_is_missing(bench):
    rows = write_dataset(bench.dataset, 6)
    bench.run(estimators=["grey_world", "pca"])
    assert bench.work == {"ingest": 6, "describe": 6, "publish": 6}

    bench.run()
    assert (bench.work, bench.outcome.published) == ({}, False)

    rows = write_dataset(bench.dataset, 7)
    bench.run()
    assert bench.work == {"ingest": 1, "describe": 1, "publish": 7}

    bench.run(estimators="white_patch")
    assert "Describe 7 images for 1 estimator." in bench.diary.said

    bench.run(estimators="shades_of_grey:p=1")  # grey world by another name
    assert bench.work == {"publish": 7}

    os.utime(bench.dataset / "001.png", (1e9, 1e9))
    bench.run()
    assert (bench.work, bench.outcome.published) == ({"ingest": 1}, False)

    save(bench.dataset / "002.png", scene(99))
    rows[4]["black_level"] = 50
    write_manifest(bench.dataset, rows)
    results = bench.run()
    assert bench.work == {"ingest": 1, "describe": 2, "publish": 7}
    fresh = bench.run(store=bench.store.with_name("fresh"), estimators=list(results.estimator.data))
    assert fresh.equals(results)


def test_run__drops_estimators_and_resets_settings(bench):
    write_dataset(bench.dataset, 3)
    first = bench.run(estimators=["grey_world", "white_patch"])
    bench.run(black_level=100, drop=["white_patch", "pca"])
    assert bench.diary.said[0].startswith("There is no pca to drop.")
    results = bench.run(reset="black-level")
    assert results.estimator.values.tolist() == ["grey_world"]
    assert bench.work == {"publish": 3}
    assert_array_equal(results.estimate, first.estimate[:, :1])
    results = bench.run(estimators=["pca", "white_patch"], drop=["all", "white_patch"])
    assert results.estimator.values.tolist() == ["pca"]


def test_run__numbers_do_not_depend_on_workers_or_chunks(bench, monkeypatch):
    write_dataset(bench.dataset, 12)
    settings = {"estimators": ["grey_edge", "bayesian"], "superpixels": 40, "segmenter": "grid"}
    bench.run(**settings)
    monkeypatch.setattr(snapshots, "CELLS_PER_TASK", 1)
    other = bench.store.with_name("alone")
    ccdist.run(bench.dataset, store=other, workers=1, **settings)
    for level in ("image", "superpixel"):
        assert ccdist.open_results(other, level).equals(ccdist.open_results(bench.store, level))
    assert len(list(other.glob("snapshots/*/label/c/*"))) == 2


def test_run__names_an_unreadable_image_and_does_not_retry_it(bench):
    write_dataset(bench.dataset, 6)
    whole = (bench.dataset / "002.png").read_bytes()
    (bench.dataset / "002.png").write_bytes(whole[:200])
    results = bench.run(estimators=["grey_world", "average_illuminant"])
    assert (results.status[2] == Status.UNREADABLE).all()
    assert results.recovery_error.count() == 10
    assert bench.outcome.commit.failures["002"].startswith("002.png")
    bench.run()
    assert (bench.work, list(bench.outcome.commit.failures)) == ({}, ["002"])
    (bench.dataset / "002.png").write_bytes(whole)
    assert (bench.run().status == Status.OK).all()


def test_run__mangled_files_leave_the_store_unharmed(bench):
    write_dataset(bench.dataset, 12)
    before = bench.run(estimators="grey_world")
    random = np.random.default_rng(0)
    for path in sorted(bench.dataset.glob("*.png"))[:8]:
        content = bytearray(path.read_bytes())
        content[random.integers(50, len(content) - 20)] ^= 0xFF
        path.write_bytes(content[: random.choice([len(content), len(content) // 2])])
    assert bench.run().estimate[8:].equals(before.estimate[8:])
    assert [cause[:7] for cause in bench.outcome.commit.failures.values()] == [
        f"{number:03}.png" for number in range(8)
    ]
    (bench.dataset / "manifest.csv").write_bytes(b"image,r,g,b\n000.png,1,\x00")
    with pytest.raises(InputError, match=r"manifest\.csv"):
        bench.run()
    assert ccdist.open_results(bench.store, commit=1).equals(before)
    assert verify(Store(str(bench.store)))[1] == {}


def test_run__a_failing_function_fails_one_image_and_can_be_retried(bench, monkeypatch, tmp_path):
    write_two_light_dataset(bench.dataset, 3)
    save(bench.dataset / "001.png", scene(1) // 100)
    (tmp_path / "moody.py").write_text(
        "import pathlib\n"
        "def guess(image, exclude):\n"
        "    if image.max() < 1000 and not pathlib.Path(__file__).with_name('fine').exists():\n"
        "        raise RuntimeError('out of tea')\n"
        "    return [1, 2, 3]\n"
    )
    monkeypatch.chdir(tmp_path)
    mean = {"mean": {"spec": "fusion_average", "inputs": ["moody.guess"]}}
    results = bench.run(estimators=["moody.guess", "grey_world"], named=mean)
    assert results.status[1].values.tolist() == [Status.RAISED, Status.OK, Status.MISSING]
    assert bench.outcome.commit.failures == {"001": "moody.guess: RuntimeError: out of tea"}

    (tmp_path / "fine").touch()
    monkeypatch.chdir(bench.dataset)  # the module's folder is remembered
    retried = bench.run(retry_failed=True)
    assert not retried.status.any()
    assert retried.map_error.notnull().all()
    assert bench.outcome.commit.failures == {}


def test_run__refuses_a_dataset_that_has_shrunk_or_is_another(bench, tmp_path):
    write_dataset(bench.dataset, 6)
    bench.run(estimators="grey_world")
    moved = shutil.copytree(bench.dataset, tmp_path / "moved")
    write_dataset(bench.dataset, 3)
    with pytest.raises(InputError, match="lost 3 of its 6 images"):
        bench.run()
    write_dataset(tmp_path / "other", 6, first=50)
    with pytest.raises(InputError, match="holds the dataset"):
        bench.run(dataset=tmp_path / "other")
    bench.run(dataset=moved)
    assert bench.work == {"ingest": 6, "publish": 6}
    assert bench.run(allow_removals=True).sizes["image"] == 3


def test_run__tells_apart_datasets_with_the_same_names_sizes_and_times(bench, tmp_path):
    for seed, folder in enumerate((bench.dataset, tmp_path / "twin")):
        folder.mkdir(exist_ok=True)
        np.save(folder / "a.npy", scene(seed))
        os.utime(folder / "a.npy", (1e9, 1e9))
    bench.run(estimators="grey_world")
    with pytest.raises(InputError, match="has other images"):
        bench.run(dataset=folder)
    replaced = bench.run(dataset=folder, allow_removals=True)
    assert_array_equal(replaced.estimate[0], ccdist.estimate(scene(1), "grey_world"))


def test_run__remembers_each_functions_folder(bench, tmp_path):
    write_dataset(bench.dataset, 1)
    for name, light in (("f", [1, 0, 0]), ("g", [0, 1, 0])):
        (tmp_path / name).mkdir()
        code = f"f = g = lambda image, exclude: {light}"
        (tmp_path / name / "twice_named.py").write_text(code)
        results = bench.run(estimators=f"twice_named.{name}", code_directory=tmp_path / name)
    assert results.estimate[0].values.tolist() == [[1, 0, 0], [0, 1, 0]]


def test_run__where_selects_before_ingest(bench):
    write_dataset(bench.dataset, 6, place=lambda n: "in" if n < 2 else "out", iso=lambda n: 100)
    assert bench.run(where=["place=in", "iso=100"], estimators="grey_world").sizes["image"] == 2
    assert bench.work["ingest"] == 2
    with pytest.raises(InputError, match="Did you mean 'place'"):
        bench.run(where="plaec=in")


def test_run__without_copying_pixels(bench):
    write_dataset(bench.dataset, 4)
    direct = bench.run(estimators="grey_edge", copy_pixels=False)
    assert not list(bench.store.glob("stacks/*/pixels*"))
    assert_array_equal(Published.open(bench.store).view("002").frame.pixels, scene(2))
    assert bench.run(copy_pixels=True).equals(direct)


def test_run__relighting_moves_recovery_error_but_not_reproduction_error(bench):
    write_dataset(bench.dataset, 3)
    results = bench.run(estimators="grey_world", relight="A+D65+FL2")
    cube = results.sel(estimator="grey_world").set_index(image=["scene", "illuminant"]).unstack()
    assert cube.recovery_error.shape == (3, 3)
    assert cube.reproduction_error.std("illuminant").max() < 1e-4
    assert cube.recovery_error.std("illuminant").mean() > 0.05
    assert (cube.fold == cube.fold.isel(illuminant=0)).all()
    assert bench.work["ingest"] == 3


def test_run__dry_run_prints_the_plan_and_writes_nothing(bench):
    write_dataset(bench.dataset, 6)
    settings = {"store": bench.store, "estimators": ["grey_world", "gamut"], "dry_run": True}
    plan = ccdist.run(bench.dataset, **settings).plan
    assert "Ingest 6 images.\nDescribe 6 images for 2 estimators.\nFit 4 models." in plan
    assert "MB" in plan
    assert not bench.store.exists()
    bench.run(estimators=settings["estimators"])
    assert "Nothing to compute" in ccdist.run(bench.dataset, **settings).plan


def test_run__stops_before_publishing_a_forgotten_black_level(bench):
    for number in range(6):
        pixels = scene(number) // 4
        pixels[:8] = np.random.default_rng(number).integers(0, 4, (8, 32, 3))
        save(bench.dataset / f"{number}.png", np.tile(pixels + 2048, (8, 8, 1)))
    with pytest.raises(InputError, match="--black-level"):
        bench.run()
    assert not (bench.store / "commits").exists()
    bench.run(black_level=2048)
    assert "ingest" not in bench.work


class Rival(Diary):
    """Lets another run publish just before this one does."""

    def __init__(self, bench, **settings):
        super().__init__()
        self.other, self.settings = Bench.__new__(Bench), settings
        self.other.__dict__.update(bench.__dict__)

    def begin(self, step, total):
        super().begin(step, total)
        if step == "publish" and self.settings:
            self.other.run(**self.settings)
            self.settings = None


def test_run__the_loser_of_a_race_merges(bench):
    write_dataset(bench.dataset, 3)
    results = bench.run(Rival(bench, estimators="white_patch"), estimators="grey_world")
    assert results.estimator.values.tolist() == ["white_patch", "grey_world"]
    assert bench.work["describe"] == 3


def test_run__the_loser_of_a_race_names_a_differing_setting(bench):
    write_dataset(bench.dataset, 3)
    with pytest.raises(InputError, match=r"black_level from 9\.0 to 5\.0"):
        bench.run(Rival(bench, black_level=9), black_level=5)
    bench.run(black_level=5)
    assert bench.work == {"publish": 3}


def test_run__gehler_shi_thumbnails(real_data, client, tmp_path):
    results = ccdist.run(
        real_data / "gehler-shi-thumbs",
        client=client,
        store=tmp_path / "store",
        estimators=["grey_world", SWEEP],
    )
    errors = results.sel(estimator="grey_world").recovery_error.values
    assert results.sizes["estimator"] == 144
    assert_allclose([errors.mean(), np.median(errors)], [4.82, 3.64], atol=0.01)


def test_run__a_default_estimator_is_not_spared_from_a_drop(bench):
    write_dataset(bench.dataset, 3)
    labels = bench.run(drop="gray_world").estimator.values.tolist()
    assert "grey_world" not in labels
    assert "white_patch" in labels
