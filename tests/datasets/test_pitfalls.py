"""Faults of loading that are common in this field, each with its right result."""

import numpy as np
import pytest

from ccdist.core.angles import recovery_error
from ccdist.datasets.reading import read_catalogue
from ccdist.exceptions import InputError
from tests.dataset_files import by_name, cells, errors, estimate, flat, write

LIGHT = np.array([0.5, 1, 0.75])
ZERO = pytest.approx([0], abs=0.01)


def test_black_level__is_removed(tmp_path):
    manifest = "image,r,g,b,black_level\na.png,400,800,300,2048"
    location = write(tmp_path, {"a.png": flat((2448, 2848, 2348)), "manifest.csv": manifest})
    assert errors(location) == ZERO
    assert errors(location, black_level=0) == pytest.approx([18.52], abs=0.01)


def test_black_level__does_not_wrap_darker_pixels(tmp_path):
    image = flat((2448, 2848, 2348))
    image[5, 5] = 2000
    location = write(tmp_path, {"a.png": image, "manifest.csv": "image,r,g,b\na.png,400,800,300"})
    assert errors(location, black_level=2048) == ZERO


def test_black_level__is_each_cameras_own(tmp_path):
    files = {
        "IMG_x.png": flat((229, 329, 204)),
        "8D5Ux.png": flat((100, 200, 75)),
        "real_illum_568..mat": {"real_rgb": [[100, 200, 75]] * 2},
    }
    location = write(tmp_path, files)
    assert errors(location) == pytest.approx([0, 0], abs=0.01)
    assert errors(location, black_level=0) == pytest.approx([0, 11.36], abs=0.01)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.npy"])
def test_decoding__keeps_sixteen_bits_in_rgb_order(tmp_path, name):
    files = {name: flat((700, 1000, 500)), "manifest.csv": f"image,r,g,b\n{name},700,1000,500"}
    assert errors(write(tmp_path, files)) == ZERO


def test_labels__of_a_partial_download_are_the_right_rows(tmp_path):
    rows = np.arange(1.0, 569)[:, None] * [1, 1, 1]
    names = ["8D5U5524", "8D5U5543", "IMG_0281", "IMG_0903"]
    files = {f"{name}.png": flat() for name in names} | {"real_illum_568..mat": {"real_rgb": rows}}
    assert [entry.truth[0] for entry in by_name(write(tmp_path, files)).values()] == [
        1,
        19,
        87,
        568,
    ]


def test_labels__that_cannot_be_joined_are_refused(tmp_path):
    files = {"IMG_0001.png": flat(), "real_illum_568..mat": {"real_rgb": np.ones((5, 3))}}
    with pytest.raises(InputError, match="5 lights and no names, and 1 images"):
        read_catalogue(write(tmp_path, files))


def scene_with_chart(chart, black=0):
    """A textured grey scene, 90 wide and 60 high, with a red chart."""
    image = np.random.default_rng(0).integers(50, 500, (60, 90, 1)) * 4 * LIGHT
    image[chart] = (3000, 100, 100)
    return (image + black).astype(np.uint16)


def box(top, bottom, left, right):
    inside = np.zeros((60, 90), bool)
    inside[top:bottom, left:right] = True
    return inside


def gehler_shi_polygon():
    y, x = np.mgrid[:60, :90] + 0.5
    leaning = (y > 10) & (y < 24) & (x - (y - 10) / 2 > 55) & (x - (y - 10) / 2 < 75)
    return {
        "IMG_0001.png": scene_with_chart(leaning, 129),
        "coordinates/IMG_0001_macbeth.txt": "180 120\n110 20\n150 20\n124 48\n164 48\n",
        "real_illum_568..mat": {"real_rgb": [LIGHT]},
    }


def nus(**variables):
    return {
        "PNG/Canon600D_0001.PNG": scene_with_chart(box(10, 24, 55, 80), 2048),
        "Canon600D_gt.mat": {
            "all_image_names": cells("Canon600D_0001"),
            "groundtruth_illuminants": [LIGHT],
            "darkness_level": np.uint16(2048),
            "saturation_level": np.uint16(15303),
            **variables,
        },
    }


def mask_file(column, mask):
    return {
        "a.png": scene_with_chart(box(10, 24, 55, 80)),
        "m.png": mask.astype(np.uint8),
        "manifest.csv": f"image,r,g,b,{column}\na.png,0.5,1,0.75,m.png",
    }


CHARTS = {
    "gehler-shi": gehler_shi_polygon(),
    "hemrit": {
        "images/1_IMG_0001.tiff": scene_with_chart(box(10, 24, 55, 80)),
        "masks/mask1_IMG_0001.tiff": (~box(10, 24, 55, 70)).astype(np.uint8),
        "masks/mask2_IMG_0001.tiff": (~box(10, 24, 70, 80)).astype(np.uint8),
        "ColorCheckerData.mat": {"REC_groundtruth": [LIGHT]},
    },
    "nus": nus(CC_coords=np.uint16([[11, 24, 56, 80]])),
    "nus text": nus() | {"CHECKER/Canon600D_0001_mask.txt": "56,11,24,13\n1,2,3,4"},
    "cube+": {"1.PNG": scene_with_chart(box(37, 60, 71, 90), 2048), "cube+_gt.txt": "0.5 1 0.75"},
    "cube++": {
        "PNG/00_0001.png": scene_with_chart(box(26, 60, 66, 90), 2048),
        "gt.csv": "image,mean_r,mean_g,mean_b\n00_0001,0.5,1,0.75",
    },
    "exclude": mask_file("exclude", box(10, 24, 55, 80)),
    "include": mask_file("include", ~box(10, 24, 55, 80)),
}


@pytest.mark.parametrize("spec", ["grey_world", "grey_edge:order=1,p=1,sigma=1"])
@pytest.mark.parametrize("mask_format", CHARTS)
def test_chart__is_masked(tmp_path, mask_format, spec):
    assert errors(write(tmp_path, CHARTS[mask_format]), spec) == ZERO


def test_encoding__is_srgb_for_jpeg_only(tmp_path):
    coded = (137, 188, 99)  # sRGB for 0.25, 0.5, 0.125
    image = flat(coded, dtype=np.uint8)
    location = write(tmp_path, {"a.jpg": image, "b.png": image, "c.tif": image})
    jpeg, png, tiff = by_name(location).values()
    assert recovery_error(estimate(location, jpeg), (2, 4, 1)) < 0.5
    assert recovery_error(estimate(location, png), coded) < 0.01
    assert recovery_error(estimate(location, tiff), coded) < 0.01
    assert recovery_error(estimate(location, png, encoding="srgb"), (2, 4, 1)) < 0.2
