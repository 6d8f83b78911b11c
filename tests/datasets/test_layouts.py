import json
import math

import numpy as np
import pytest

from ccdist.core.angles import recovery_error
from ccdist.datasets.layouts.gehler_shi import PUBLISHED_NAMES
from ccdist.datasets.levels import preprocessing_for
from ccdist.datasets.matlab import read_variables
from ccdist.datasets.pictures import load_picture
from ccdist.datasets.reading import read_catalogue
from ccdist.exceptions import InputError
from tests.dataset_files import by_name, cells, errors, estimate, flat, write


def levels(location, entry):
    used = preprocessing_for(entry, load_picture(location, entry).facts)
    return used.black_level, used.white_level


def test_ffcc__reads_sidecars_and_folds_of_a_partial_download(tmp_path):
    files = {"cvfolds.txt": "1\n2\n3\n1\n", "000003_ccm.txt": "1 0 0\n0 1 0\n0 0 1"}
    files |= {"000003.png": flat(), "000003.txt": "1\n2\n3\n", "000009.png": flat()}
    location = write(tmp_path, files)
    third, added = by_name(location).values()
    assert (third.truth, third.columns, third.exclude_zeros) == ((1, 2, 3), {"fold": 3}, True)
    assert (added.truth, added.columns) == (None, {})
    assert levels(location, third) == (0, None)


@pytest.mark.parametrize(
    ("ending", "text"),
    [(".txt", "1 2 3"), (".wp", "1 2 3"), ("_metadata.json", '{"gt_ill":[1,2,3]}')],
)
def test_sidecars__without_an_image_are_listed_as_missing(tmp_path, ending, text):
    files = {"1.png": flat(), f"1{ending}": text, f"2{ending}": text, "1_ccm.txt": "1"}
    assert read_catalogue(write(tmp_path, files)).missing == ["2"]


def test_ffcc__refuses_folds_that_fit_no_images(tmp_path):
    location = write(tmp_path, {"a.png": flat(), "a.txt": "1 2 3", "cvfolds.txt": "1\n2\n"})
    with pytest.raises(InputError, match="2 folds for 1 images"):
        read_catalogue(location)


def test_ffcc__is_not_taken_for_captions(tmp_path):
    assert read_catalogue(write(tmp_path, {"a.png": flat(), "a.txt": "a cat"})).layout == "folder"


def test_mimo__has_maps_scenes_and_a_mask_for_scoring_only(tmp_path):
    lights, mask = flat((92, 86, 55), dtype=np.uint8), np.eye(12, 16, dtype=np.uint8)
    lights[0] = 0
    files = {"img": flat(), "groundtruth": lights, "masks": mask, "srgb8bit": lights}
    location = write(tmp_path, {f"lab/{kind}/toy_2_b_r.png": x for kind, x in files.items()})
    catalogue = read_catalogue(location)
    (entry,) = catalogue.entries
    picture = load_picture(location, entry)
    assert entry.columns == {"scene": "toy_2", "illuminant": "b_r", "set": "lab"}
    assert (picture.exclude, catalogue.stray) == (None, [])
    assert (picture.score_mask == mask).all()
    assert np.isnan(picture.truth_map[0]).all()
    assert (picture.truth_map[1:] == (92, 86, 55)).all()


def test_gehler_shi__joins_by_the_folds_file_and_offers_both_truths(tmp_path):
    listed = np.rec.fromarrays(
        [cells("8D5Ua.tif", "IMG_a.tif", "IMG_b.tif", "IMG_c.tif")], names="name"
    )
    files = {
        "png/IMG_b.png": flat(),
        "png/IMG_z.png": flat(),
        "folds.mat": {"Xfiles": listed, "te_split": cells([1], [3, 4], [2])},
        "real_illum_568..mat": {"real_rgb": np.arange(1, 13).reshape(4, 3)},
        "ColorCheckerData.mat": {"REC_groundtruth": np.arange(21, 33).reshape(4, 3)},
    }
    location = write(tmp_path, files)
    shi, recommended = read_catalogue(location), read_catalogue(location, truth="recommended")
    (entry,) = shi.entries
    assert (entry.truth, recommended.entries[0].truth) == ((7, 8, 9), (27, 28, 29))
    assert (entry.columns, levels(location, entry)) == (
        {"camera": "Canon5D", "fold": 2},
        (129, 3692),
    )
    assert (shi.stray, len(shi.missing)) == (["png/IMG_z.png"], 3)
    assert "Shi" in shi.truth_source
    assert "recommended" in recommended.truth_source
    assert "chart is left in" in shi.notes[0]


def test_gehler_shi__keeps_its_levels_from_eight_bit_copies(tmp_path):
    location = write(tmp_path, {"IMG_0281.png": flat((9, 9, 9), dtype=np.uint8)})
    assert levels(location, by_name(location, layout="gehler-shi")["IMG_0281"]) == (0, 255)


GEHLER_TRUTH = {"real_illum_568..mat": {"real_rgb": np.ones((568, 3))}}
NUS_TRUTH = {
    "Sony_gt.mat": {
        "all_image_names": cells("Sony_0001"),
        "groundtruth_illuminants": [[1, 2, 3]],
        "darkness_level": 0,
        "saturation_level": 4095,
    }
}


@pytest.mark.parametrize(("name", "truth"), [("IMG_0281", GEHLER_TRUTH), ("Sony_0001", NUS_TRUTH)])
def test_layouts__score_no_mask_or_preview_as_one_more_image(tmp_path, name, truth):
    location = write(tmp_path, truth | {f"png/{name}.png": b"", f"Masks/{name}.png": b""})
    assert list(by_name(location)) == [f"png/{name}"]
    with pytest.raises(InputError, match=f"srgb/{name}.png would both be the image {name}"):
        read_catalogue(write(tmp_path, {f"srgb/{name}.png": b""}))


def test_cube__counts_lines_by_number_and_clips_below_each_maximum(tmp_path):
    lines = "".join(f"{number} 1 1\n" for number in range(1, 12))
    files = {"2.PNG": flat((3000, 9000, 4000)), "10.PNG": flat(), "cube+_gt.txt": lines}
    location = write(tmp_path, files | {"cube+_left_gt.txt": "5 5 5\n" * 11})
    entries = by_name(location)
    assert (entries["2"].truth, entries["10"].truth) == ((2, 1, 1), (10, 1, 1))
    assert levels(location, entries["2"]) == (2048, 8998)
    assert by_name(location, truth="left")["2"].truth == (5, 5, 5)


def test_cube__refuses_a_truth_file_cut_down_to_the_images_present(tmp_path):
    files = {"2.PNG": flat(), "3.PNG": flat(), "cube+_gt.txt": "2 1 1\n3 1 1"}
    with pytest.raises(InputError, match="cannot be joined"):
        read_catalogue(write(tmp_path, files))


def test_cube_plus_plus__leaves_two_light_images_without_truth(tmp_path):
    files = {
        "PNG/00_0001.png": flat(),
        "PNG/00_0002.png": flat(),
        "JPG/00_0001.jpg": flat((1, 1, 1), dtype=np.uint8),
        "gt.csv": "image,mean_r,mean_g,mean_b,left_r,left_g,left_b\n"
        "00_0001,1,2,3,1,1,1\n00_0002,,,,4,5,6\n",
        "properties.csv": "image,place,EXIF:Model\n00_0001,indoor,Canon EOS 550D\n",
    }
    location = write(tmp_path, files)
    catalogue = read_catalogue(location)
    assert (catalogue.layout, catalogue.stray) == ("cube++", [])
    assert [entry.truth for entry in catalogue.entries] == [(1, 2, 3), None]
    assert catalogue.entries[0].columns == {"camera": "Canon EOS 550D", "place": "indoor"}
    assert by_name(location, truth="left")["PNG/00_0002"].truth == (4, 5, 6)


def test_cube_plus_plus__finds_its_truth_in_another_folder(tmp_path):
    files = {"PNG/00_0001.png": flat(), "meta/gt.csv": "image,r,g,b\n00_0001,1,2,3"}
    assert by_name(write(tmp_path, files))["PNG/00_0001"].truth == (1, 2, 3)


def test_simple_cube__takes_the_documented_columns_too(tmp_path):
    files = {
        "test/PNG/00_0001.png": flat(),
        "test/gt.csv": "image,r,g,b\n00_0001,1,2,3\n00_0002,1,1,1",
    }
    catalogue = read_catalogue(write(tmp_path, files))
    assert (catalogue.layout, catalogue.missing) == ("simplecube++", ["00_0002"])
    assert (catalogue.entries[0].truth, catalogue.entries[0].columns) == (
        (1, 2, 3),
        {"split": "test"},
    )


def test_intel_tau__reads_both_white_points_and_the_official_lists(tmp_path):
    first, second = "Canon_5DSR/lab_printouts/C_5DSR_lab_printouts_001", "N_D810_field_0002"
    files = {f"{first}.tiff": flat(), f"{first}.wp": "1\t2\t3\r\n"}
    files |= {f"{second}.tiff": flat(), f"{second}.wp": "0.5 0.25"}
    files["splits/Intel-TAU_v3_filelist_subset07.txt"] = "y:\\TAU\\N_D810_field_002.plain16\r\n"
    entries = by_name(write(tmp_path, files))
    assert (entries[first].truth, entries[second].truth) == ((1, 2, 3), (0.5, 1, 0.25))
    assert entries[first].columns == {"camera": "Canon_5DSR", "set": "lab_printouts"}
    assert entries[second].columns == {"camera": "Nikon_D810", "fold": 7}


def test_intel_tau__keeps_equal_truths_in_one_fold(tmp_path):
    files = {f"{index}.wp": f"1 1 {blue}" for index, blue in enumerate([1, 2, 1, 3, 2])}
    location = write(tmp_path, files | {f"{index}.tiff": flat() for index in range(5)})
    assert [entry.columns["fold"] for entry in by_name(location).values()] == [1, 2, 1, 3, 2]


def test_sfu_lab__takes_scene_and_light_from_the_name(tmp_path):
    name = "mondrian_8_bit/hdr_mondrian/hdr_mondrian_solux-3500+3202"
    entry = by_name(write(tmp_path, {f"{name}.tif": flat(), f"{name}.rgb": "1 2 3"}))[name]
    assert entry.columns == {"scene": "hdr_mondrian", "illuminant": "solux-3500+3202"}
    assert entry.truth == (1, 2, 3)


@pytest.mark.parametrize("key", ["illuminant_color_raw", "gt_ill"])
def test_c5__takes_the_camera_from_the_name(tmp_path, key):
    name = "a_sensorname_sony_imx135"
    files = {f"{name}.png": flat(), f"{name}_metadata.json": json.dumps({key: [1, 2, 3]})}
    entry = by_name(write(tmp_path, files))[name]
    assert (entry.truth, entry.columns) == ((1, 2, 3), {"camera": "sony_imx135"})


@pytest.mark.parametrize(
    ("dataset", "mean", "median"),
    [
        ("gehler-shi-thumbs", 4.82, 3.64),
        ("nus-canon600d", 4.15, 3.29),
        ("intel-tau-printouts", 5.13, 4.27),
        ("intel-tau-c5", 3.53, 2.38),
        ("SimpleCube++", 4.24, 3.56),
        ("sfu-lab", 10.34, 7.52),
    ],
)
def test_real_datasets__give_grey_worlds_known_errors(real_data, dataset, mean, median):
    found = errors(str(real_data / dataset))
    assert (np.mean(found), np.median(found)) == pytest.approx((mean, median), abs=0.01)


def test_real_mimo__gives_grey_worlds_known_map_error(real_data):
    location, found = str(real_data / "mimo"), []
    for entry in read_catalogue(location).entries:
        picture = load_picture(location, entry)
        lights = picture.truth_map[picture.score_mask]
        found.append(np.nanmean(recovery_error(estimate(location, entry), lights)))
    assert (np.mean(found), np.median(found)) == pytest.approx((3.21, 2.87), abs=0.01)


def test_real_gehler_shi_files__agree_with_the_thumbnails(real_data, tmp_path):
    (tmp_path / "files").symlink_to(real_data / "files/gehler-shi")
    location = write(tmp_path, {f"png/{name}.png": b"" for name in PUBLISHED_NAMES})
    ours = read_catalogue(location).entries
    theirs = read_catalogue(str(real_data / "gehler-shi-thumbs")).entries
    assert [entry.columns["fold"] for entry in ours] == [entry.columns["fold"] for entry in theirs]
    assert recovery_error([e.truth for e in ours], [e.truth for e in theirs]).max() < 1e-4
    assert all(entry.chart for entry in ours)
    folds = read_variables((tmp_path / "files/folds.mat").read_bytes(), "folds.mat")
    assert [f"{name}.tif" for name in PUBLISHED_NAMES] == folds["Xfiles.name"].tolist()


@pytest.mark.parametrize(
    "folders",
    [["cs/chroma/data/canon_dataset/568_dataset/png"] * 2, ["Canon1D/png", "Canon5D/png"]],
)
@pytest.mark.parametrize("truth_file", ["real_illum_568.mat", "ground_truth.mat"])
def test_real_gehler_shi_truth__labels_a_partial_download(real_data, tmp_path, folders, truth_file):
    truth = (real_data / "files/gehler-shi/groundtruth_568/real_illum_568..mat").read_bytes()
    files = {f"{folders[0]}/8D5U5525.png": b"", f"{folders[1]}/IMG_0903.png": b""}
    ours = read_catalogue(write(tmp_path, files | {truth_file: truth})).entries
    rows = read_variables(truth, truth_file)["real_rgb"][[1, 567]].tolist()
    assert [list(entry.truth) for entry in ours] == rows
    assert [entry.black_level for entry in ours] == [0, 129]


def test_real_gehler_shi_charts__cover_every_patch(real_data, tmp_path):
    (tmp_path / "files").symlink_to(real_data / "files/gehler-shi")
    (tmp_path / "png").symlink_to(real_data / "full-size")
    entries = read_catalogue(str(tmp_path)).entries
    assert len(entries) == 3
    for entry in entries:
        exclude = load_picture(str(tmp_path), entry).exclude
        points = np.loadtxt(tmp_path / f"files/coordinates/{entry.name[4:]}_macbeth.txt")
        x, y = (points[5:] / points[0] * exclude.shape[::-1]).astype(int).T
        assert exclude[y, x].all()
        assert exclude.mean() < 0.08


@pytest.mark.parametrize(
    "folder", ["", "Canon600D/PNG/", "Canon600D/Canon600D_PNG/PNG/", "images/"]
)
def test_real_nus_files__give_levels_chart_and_folds(real_data, tmp_path, folder):
    (tmp_path / "files").symlink_to(real_data / "files/nus")
    location = write(tmp_path, {f"{folder}Canon600D_0001.PNG": flat(shape=(1200, 1000))})
    catalogue = read_catalogue(location)
    (entry,) = catalogue.entries
    assert entry.truth == pytest.approx((0.4187475, 0.80298067, 0.42411388))
    assert entry.columns == {"camera": "Canon600D", "scene": "001", "fold": 1}
    assert (levels(location, entry), len(catalogue.missing)) == ((2048, 15303), 199)
    exclude = load_picture(location, entry).exclude
    assert exclude[796:1195, 479:997].sum() == exclude.sum() == math.prod((399, 518))


def test_real_sfu_file__labels_the_images_present(real_data, tmp_path):
    for file in [*real_data.glob("sfu-lab/*.tif"), real_data / "files/sfu-lab/sfulab_name.mat"]:
        (tmp_path / file.name).symlink_to(file)
    ours, theirs = by_name(str(tmp_path)), by_name(str(real_data / "sfu-lab"))
    assert len(ours) == 12
    for name, entry in ours.items():
        assert entry.columns == theirs[name].columns
        assert recovery_error(entry.truth, theirs[name].truth) < 1e-4
