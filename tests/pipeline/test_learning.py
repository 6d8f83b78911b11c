import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ccdist
from ccdist import InputError
from ccdist.core.angles import unit
from ccdist.estimators.spec import resolve
from ccdist.pipeline import cohorts
from tests.scenes import light, save, scene, write_dataset, write_manifest, write_two_light_dataset

MEAN = "average_illuminant"


def mean_light(numbers):
    return unit(unit([light(number) for number in numbers]).mean(axis=0))


def test_learn__changing_a_folds_truth_moves_nothing_in_that_fold(bench):
    learned = [each.label for each in resolve("all") if each.needs_truth]
    learned = [f"{name}:trees=4" if name == "fusion_forest" else name for name in learned]
    stacked = {"twice": {"spec": "fusion_forest:trees=4", "inputs": ["cart", "best_grey_edge"]}}
    rows = write_dataset(bench.dataset, 12, fold=lambda n: n % 2)
    before = bench.run(estimators=[*learned, "auto:steps=4"], named=stacked)
    assert not before.estimate.isnull().any()
    for row in rows[::2]:
        row["r"] *= 1.5
    write_manifest(bench.dataset, rows)
    after = bench.run(store=bench.store.with_name("after"), **bench.outcome.commit.settings)
    assert_array_equal(after.estimate[::2], before.estimate[::2])
    assert (after.estimate[1::2] != before.estimate[1::2]).any(("image", "channel")).all()


def test_learn__changing_a_folds_truth_maps_moves_nothing_in_that_fold(bench):
    named = {"fused": {"spec": "fusion_forest:trees=4", "inputs": ["grey_world", "bayesian"]}}
    settings = {"estimators": "auto:steps=4", "named": named, "superpixels": 4}
    estimates = []
    for name, red in (("before", 1), ("after", 1.5)):
        write_two_light_dataset(bench.dataset, 6, lambda n, r=red: (r, 1, 1) if n % 3 == 0 else 1)
        results = bench.run(store=bench.store.with_name(name), **settings)
        estimates.append(ccdist.open_results(bench.store.with_name(name), "superpixel").estimate)
    assert results.recipe.values.tolist() == ["several_lights", ""]
    assert results.local_map_error.notnull().all()
    moved = (estimates[0] != estimates[1]).any("channel")
    assert not moved[moved.fold == "0"].any()
    assert moved[moved.fold != "0"].any("superpixel").all()


def test_learn__each_image_gets_the_model_of_the_other_folds(bench):
    rows = write_dataset(bench.dataset, 7, scene=lambda n: f"s{n // 2}")
    rows[6] |= dict.fromkeys("rgb", "")
    write_manifest(bench.dataset, rows)
    estimate = bench.run(estimators=MEAN, folds="scene").estimate[:, 0]
    assert_allclose(estimate[1], mean_light([2, 3, 4, 5]), atol=1e-6)
    assert_allclose(estimate[6], mean_light(range(6)), atol=1e-6)


def test_learn__new_images_leave_old_ones_in_their_folds(bench):
    write_dataset(bench.dataset, 6, first=10)
    before = bench.run(estimators=MEAN).fold
    write_dataset(bench.dataset, 9, first=7)
    shutil.copy(bench.dataset / "012.png", bench.dataset / "007.png")
    after = bench.run().fold
    assert_array_equal(after[3:], before)
    assert after.sel(image="007") == after.sel(image="012")


def test_learn__images_without_a_fold_follow_their_scene(bench):
    for shift in (0, 1):
        folds = {"fold": lambda n, shift=shift: (n + shift) % 3 if n < 3 else ""}
        write_dataset(bench.dataset, 6, scene=lambda n: n % 3, **folds)
        fold = bench.run(estimators="do_nothing").fold.values
        assert_array_equal(fold[3:], fold[:3])


def test_learn__train_where(bench):
    write_dataset(bench.dataset, 8, split=lambda n: "train" if n < 6 else "test")
    estimate = bench.run(estimators=MEAN, train_where="split=train").estimate[:, 0]
    assert_allclose(estimate[7], mean_light(range(6)), atol=1e-6)
    assert_allclose(estimate[0], mean_light([1, 2, 4, 5]), atol=1e-6)


def test_learn__cameras(bench, monkeypatch):
    monkeypatch.setattr(cohorts, "OWN_MODELS_FROM", 4)
    write_dataset(bench.dataset, 6, camera=lambda n: "ab"[n // 4], fold=lambda n: n % 2)
    estimate = bench.run(estimators=MEAN).estimate[:, 0]
    assert_allclose(estimate[0], mean_light([1, 3]), atol=1e-6)
    assert_allclose(estimate[4], mean_light([1, 3, 5]), atol=1e-6)
    assert any(line.endswith("use models trained on all: b.") for line in bench.diary.said)
    with pytest.raises(InputError, match="--pool-cameras"):
        bench.run(folds="camera")
    estimate = bench.run(folds="camera", pool_cameras=True).estimate[:, 0]
    assert_allclose(estimate[0], mean_light([4, 5]), atol=1e-6)


def test_learn__without_truth_is_refused_before_any_work(bench):
    save(bench.dataset / "a.png", scene(0))
    with pytest.raises(InputError, match=r"gamut learns .* --models-from"):
        bench.run(estimators="gamut")
    assert not bench.store.exists()
    assert bench.run(estimators="auto").recipe.item() == "untrained"


def test_learn__superpixels_outside_the_sample_are_described_afresh(bench, monkeypatch):
    write_dataset(bench.dataset, 12)
    settings = {"estimators": ["gamut"], "superpixels": 4, "segmenter": "grid"}
    bench.run(**settings)
    monkeypatch.setattr(cohorts, "MAX_TRAINING_ROWS", 24)
    bench.run(store=bench.store.with_name("sampled"), **settings)
    kept, afresh = (bench.store, bench.store.with_name("sampled"))
    assert ccdist.open_results(afresh, "superpixel").equals(ccdist.open_results(kept, "superpixel"))


def test_models_from__applies_to_a_dataset_and_to_one_image(bench, tmp_path):
    write_dataset(bench.dataset, 6, camera=lambda n: "a")
    named = {"fused": {"spec": "fusion_forest:trees=4", "inputs": ["grey_world", "bayesian"]}}
    bench.run(estimators=MEAN, named=named)
    save(tmp_path / "new" / "x.png", scene(40))
    target = {"dataset": tmp_path / "new", "store": tmp_path / "new.ccdist"}
    applied = bench.run(**target, models_from=bench.store, superpixels=4)
    assert "fit" not in bench.work
    assert_allclose(applied.estimate[0, 0], mean_light(range(6)), atol=1e-6)
    single = ccdist.estimate(scene(40), [MEAN, "fused"], models_from=bench.store)
    assert_array_equal(single, applied.estimate[0])

    with pytest.raises(InputError, match="has no model for gamut"):
        bench.run(**target, estimators="gamut")
    write_manifest(tmp_path / "new", [{"image": "x.png", "camera": "b"}])
    with pytest.raises(InputError, match="--pool-cameras"):
        bench.run(**target)
    assert_array_equal(bench.run(**target, pool_cameras=True).estimate, applied.estimate)


def test_models_from__frozen_models_stay_out_of_fold(bench):
    write_dataset(bench.dataset, 6, scene=lambda n: n % 3)
    before = bench.run(estimators=MEAN)
    write_dataset(bench.dataset, 8, scene=lambda n: "new" if n == 6 else n % 3)
    after = bench.run(models_from=f"{bench.store}@1")
    assert "fit" not in bench.work
    assert_array_equal(after.estimate[:6], before.estimate)
    assert_allclose(after.estimate[6, 0], mean_light(range(6)), atol=1e-6)
    assert_array_equal(after.estimate[7], before.estimate[1])
    assert not after.unverified_folds.any()

    copy = shutil.copytree(bench.dataset, bench.dataset.with_name("copy"))
    seen = bench.run(dataset=copy, store=copy.with_suffix(".ccdist"), models_from=bench.store)
    assert seen.unverified_folds.all()
    assert np.ptp(seen.estimate.values, axis=0).max() == 0
