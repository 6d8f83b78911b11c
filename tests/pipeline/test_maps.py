import numpy as np
import pytest
from imagecodecs import png_decode
from numpy.testing import assert_allclose

import ccdist
from ccdist import InputError, recovery_error
from ccdist.core.angles import unit
from tests.scenes import save, write_manifest

LEFT, RIGHT = np.array([0.5, 1, 0.8]), np.array([0.9, 1, 0.4])


@pytest.fixture
def halves(bench):
    """A grey wall under one light on the left and another on the right."""
    lights = np.empty((40, 80, 3))
    lights[:, :40], lights[:, 40:] = LEFT, RIGHT
    save(bench.dataset / "room/wall.png", (lights * 20000).astype(np.uint16))
    np.save(bench.dataset / "truth.npy", lights)
    write_manifest(bench.dataset, [{"image": "room/wall.png", "truth_map": "truth.npy"}])
    return bench


def test_run__local_estimates_pay_under_two_lights(halves):
    results = halves.run(estimators="grey_world", superpixels=2, segmenter="grid")
    expected = recovery_error(LEFT + RIGHT, [LEFT, RIGHT]).mean()
    assert results.map_error.item() == pytest.approx(expected, abs=1e-3)
    assert results.local_map_error.item() == pytest.approx(0, abs=1e-3)
    local = ccdist.open_results(halves.store, "superpixel")
    assert_allclose(local.truth, unit([LEFT, RIGHT]), atol=1e-6)
    assert (local.label.values.tolist(), local.pixels.values.tolist()) == ([0, 1], [1600, 1600])


def test_run__a_functions_map_is_scored_itself(halves, monkeypatch, tmp_path):
    (tmp_path / "mirror.py").write_text("def itself(image, exclude):\n    return image\n")
    monkeypatch.chdir(tmp_path)
    results = halves.run(estimators=["mirror.itself", "grey_world"])
    assert results.local_map_error[0, 0] == pytest.approx(0, abs=1e-3)
    assert results.map_error[0, 0] > 10
    corrected = ccdist.correct(
        halves.store, "mirror.itself", tmp_path / "out", client=halves.client
    )
    with open(corrected.paths[0], "rb") as file:
        assert recovery_error(png_decode(file.read()), (1, 1, 1)).max() < 0.01


def test_run__superpixels_leave_the_image_level_as_it_was(bench):
    save(bench.dataset / "a.png", np.full((16, 16, 3), (70, 100, 50), np.uint8))
    bench.run(estimators="grey_world")
    before = bench.outcome.commit.snapshots["image"]
    bench.run(superpixels=4)
    assert bench.outcome.commit.snapshots["image"] == before


def test_correct__writes_neutral_images_maps_and_labels(halves, tmp_path):
    halves.run(estimators="grey_world", superpixels=2, segmenter="grid")
    out, client = tmp_path / "out", halves.client

    def read(name):
        return png_decode((out / "room" / name).read_bytes())

    ccdist.correct(halves.store, "gray_world", out, maps=True, labels=True, client=client)
    assert recovery_error(read("wall.png")[:, [0, -1]], (1, 1, 1)).max() < 1
    assert recovery_error(read("wall.map.png")[0, 0], LEFT) < 1
    assert read("wall.labels.png")[0, [0, -1]].tolist() == [0, 1]

    ccdist.correct(halves.store, "grey_world", out, local=False, format="preview", client=client)
    assert read("wall.png").dtype == np.uint8
    assert read("wall.png")[0, 0, 2] > read("wall.png")[0, 0, 0] + 30
    with pytest.raises(InputError, match="would write into"):
        ccdist.correct(halves.store, "grey_world", halves.dataset)
    with pytest.raises(InputError, match="pca is not in commit 1"):
        ccdist.correct(halves.store, "pca", out)


def test_run__mimo(real_data, client, tmp_path):
    results = ccdist.run(
        real_data / "mimo", client=client, store=tmp_path / "s", estimators="grey_world"
    )
    errors = results.map_error.values
    assert_allclose([errors.mean(), np.median(errors)], [3.21, 2.87], atol=0.01)
