import csv
from collections import Counter

import numpy as np
import pytest
from imagecodecs import png_decode
from numpy.testing import assert_allclose

from ccdist.core.angles import recovery_error
from ccdist.datasets import spectra
from ccdist.datasets.demo import write_demo
from ccdist.datasets.still_life import arrange


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "scenes"
    write_demo(folder)
    return folder


def test_write_demo__every_scene_under_every_light(folder):
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    assert len({(row["scene"], row["illuminant"]) for row in rows}) == 8 * 7
    assert Counter(row["lights"] for row in rows) == {"one": 40, "two": 16}
    for row in rows:
        assert bool(row["truth_map"]) == (row["lights"] == "two") != bool(row["r"])
        image = png_decode((folder / row["image"]).read_bytes())
        assert (image.dtype, image.shape) == (np.uint16, (128, 192, 3))
        if row["truth_map"]:
            truth = png_decode((folder / row["truth_map"]).read_bytes())
            assert recovery_error(truth[:, 0], truth[:, -1]).mean() > 5


def test_write_demo__rewrites_only_what_differs(folder):
    damaged = folder / "images/garden_A.png"
    content = damaged.read_bytes()
    damaged.write_bytes(b"")
    stamps = {path: path.stat().st_mtime_ns for path in folder.rglob("*.*") if path != damaged}
    write_demo(folder)
    assert damaged.read_bytes() == content
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


def test_light_map__is_the_colour_of_a_matte_white_scene():
    scene, lights = arrange((1, 2, 3), (16, 24), 0), np.array([[1, 0.5, 0.2], [0.3, 0.6, 1]])
    white, black = (
        scene.photograph(lights[:, None].repeat(24, 1) * tone, lights) for tone in (1, 0)
    )
    assert_allclose(white - black, scene.light_map(lights), rtol=1e-4)


def test_chart_rgb__grey_patches_have_the_colour_of_the_light():
    chart = spectra.chart_rgb("A")
    assert recovery_error(chart[19:23], spectra.light_rgb("A")).max() < 1
    assert chart[[14, 13]].argmax(axis=1).tolist() == [0, 1]  # red and green
