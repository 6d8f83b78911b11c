import re

import numpy as np
import pytest

from benchmarks.images import LIGHT, photo
from ccdist.datasets.checks import find_problems
from ccdist.datasets.pictures import load_picture
from ccdist.datasets.reading import read_catalogue
from tests.dataset_files import flat, write

PHOTOS = [photo(64, 96, np.float32, seed) for seed in range(4)]
NOISE = np.random.default_rng(0).random((4, 48, 64, 3))
GRAIN = np.random.default_rng(1).normal(9, 2, (48, 64, 3))
RAMP = np.linspace(0, 1, 64)[:, None] * np.ones((48, 1, 3))


def problems(location, **settings):
    catalogue = read_catalogue(location)
    facts = {entry.name: load_picture(location, entry).facts for entry in catalogue.entries}
    return find_problems(catalogue, facts, **settings)


def blocking(location, **settings):
    return [problem.message for problem in problems(location, **settings) if problem.blocking]


def save(folder, images):
    return write(folder, {f"{n}.png": image.astype(np.uint16) for n, image in enumerate(images)})


def with_patch(image, colour):
    image = image.copy()
    image[10:20, 10:30] = colour
    return image


@pytest.mark.parametrize(("level", "scale", "guess"), [(129, 3500, 128), (2048, 12000, 2048)])
def test_find_problems__stops_for_a_black_level_until_one_is_given(tmp_path, level, scale, guess):
    location = save(tmp_path, [image * scale + level for image in PHOTOS])
    (message,) = blocking(location, white_level=65535)
    assert f"--black-level {guess}" in message
    assert blocking(location, black_level=0, white_level=65535) == []
    write(tmp_path, {"manifest.csv": "image,black_level\n0.png,0\n1.png,0"})
    assert blocking(location, white_level=65535) == []


@pytest.mark.parametrize("level", [129, 256, 512, 1000, 2048])
def test_find_problems__sees_a_black_level_under_noise(tmp_path, level):
    location = save(tmp_path, level + NOISE * 3000 * LIGHT)
    assert "A black level seems to be still in the pixels" in blocking(location)[0]


@pytest.mark.parametrize("level", [200, 400, 600, 800])
def test_find_problems__sees_rarer_black_levels_in_photographs(tmp_path, level):
    location = save(tmp_path, [image * 3000 + level for image in PHOTOS])
    assert f"--black-level {level}" in blocking(location, white_level=65535)[0]


def test_find_problems__sees_a_black_level_in_one_black_patch(tmp_path):
    location = save(tmp_path, [with_patch(flat((400, 800, 300), (48, 64)), 0) + 2048])
    assert "--black-level 2048" in blocking(location)[0]


@pytest.mark.parametrize("level", [256, 2048])
def test_find_problems__sees_a_black_level_without_deep_shadows(tmp_path, level):
    scenes = (0.1 + NOISE) * 9000 * LIGHT
    assert problems(save(tmp_path, scenes)) == []
    assert f"--black-level {level}," in blocking(save(tmp_path, scenes + level))[0]


def test_find_problems__sees_any_black_level_that_hazy_photographs_share(tmp_path):
    hazy = [(photo(64, 96, np.float32, seed) + np.multiply(LIGHT, 0.1)) * 3000 for seed in range(8)]
    assert blocking(save(tmp_path, hazy), white_level=65535) == []
    (message,) = blocking(save(tmp_path, np.add(hazy, 340)), white_level=65535)
    assert int(re.search(r"--black-level (\d+)", message)[1]) == pytest.approx(340, abs=15)


def test_find_problems__only_remarks_on_an_unusual_level_in_drawn_images(tmp_path):
    (problem,) = problems(save(tmp_path, 1500 + (0.1 + NOISE) * 9000 * LIGHT))
    assert not problem.blocking
    assert "A black level may be" in problem.message


@pytest.mark.parametrize("ceiling", [3692, 4095, 15303])
def test_find_problems__stops_for_clipping_until_a_white_level_is_given(tmp_path, ceiling):
    location = save(tmp_path, [np.minimum(image * 2, 1) * ceiling for image in PHOTOS])
    (message,) = blocking(location)
    assert f"pile up at {ceiling}" in message
    assert "--white-level" in message
    assert blocking(location, white_level=ceiling) == blocking(location, white_level=65535) == []


def test_find_problems__stops_for_levels_that_leave_no_pixels(tmp_path):
    location = save(tmp_path, [flat((700, 1000, 500))])
    assert "black level 2048 leaves no pixels in 0.png" in blocking(location, black_level=2048)[0]
    assert "white level 255 leaves next to no pixels" in blocking(location, white_level=255)[0]
    assert "not below the white level" in blocking(location, black_level=9, white_level=9)[0]


def test_find_problems__lets_one_dark_frame_pass(tmp_path):
    location = save(tmp_path, [flat((700, 1000, 500)), flat((60, 64, 60))])
    assert blocking(location, black_level=64) == []


HARMLESS = {
    "flat": [flat((2448, 2848, 2348)), flat((2048, 2048, 2048)), flat((4095, 4095, 4095))],
    "black or white": [flat((0, 0, 0)), flat((65535,) * 3)],
    "patches": [with_patch(flat((2050, 2050, 2050), (48, 64)), (3000, 4000, 2500))],
    "noise": [*(2048 + NOISE * 14335)],
    "tinted noise": [*((2048 + NOISE * 14335) * LIGHT)],
    "raised noise": [*(1500 + NOISE * 20000 * LIGHT), *(200 + NOISE * 3000 * LIGHT)],
    "grey patch": [with_patch(flat((2000, 4000, 1500), (48, 64)), (1000, 1000, 1000))],
    "even patch with grain": [with_patch(NOISE[0] * 9000 * LIGHT, 15000 * np.array(LIGHT)) + GRAIN],
    "noise with a white patch": [with_patch(NOISE[0] * 2000 * LIGHT, (2400, 4000, 1800))],
    "ramps": [RAMP * 4095, RAMP * 4095 * LIGHT, (256 + RAMP * 3839) * LIGHT],
    "crossed ramps": [np.dstack([*np.mgrid[:16, :16] * 273, np.full((16, 16), 900)])],
    "photos": [image * 65535 for image in PHOTOS],
    "photos from eight bits": [np.ceil(image * 64) * 257 for image in PHOTOS],
    "haze": [(image * 0.3 + np.multiply(LIGHT, 0.4)) * 5000 for image in PHOTOS],
    "neutral haze": [image * 20000 + 15000 for image in PHOTOS],
    "balanced, in thin haze": [PHOTOS[0] / LIGHT * (10500, 10000, 9000) + 1000],
}


@pytest.mark.parametrize("kind", HARMLESS)
def test_find_problems__raises_no_false_alarm(tmp_path, kind):
    assert blocking(save(tmp_path, HARMLESS[kind])) == []


@pytest.mark.parametrize("dataset", ["nus-canon600d", "intel-tau-c5", "SimpleCube++", "mimo"])
def test_find_problems__passes_real_datasets(real_data, dataset):
    assert problems(str(real_data / dataset)) == []


def test_find_problems__catches_each_real_cube_image_in_a_plain_folder(real_data, tmp_path):
    files = list(real_data.glob("SimpleCube++/*/PNG/*.png"))
    assert len(files) == 6
    for file in files:
        assert "--black-level 2048" in blocking(write(tmp_path, {"a.png": file.read_bytes()}))[0]
