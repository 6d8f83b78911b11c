import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ccdist.core.angles import recovery_error
from ccdist.datasets.imports import ImportedEstimates, match_rows, read_estimates
from ccdist.datasets.reading import read_catalogue
from ccdist.exceptions import InputError
from tests.dataset_files import cells, write

LIGHTS = np.array([[0.5, 2, 3], [4, 5, 6]])
TRUTH = LIGHTS + 1


@pytest.fixture
def read(tmp_path):
    def read(files, **options):
        write(tmp_path, files)
        return read_estimates([str(tmp_path / name) for name in files], **options)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "image,r,g,b\na.png,0.5,2,3\nday/b,4,5,6"),
        ("a.csv", "Results\nFile;Est R;Est G;Est B;error\na.PNG;0,5;2;3;9\nday\\b.tif;4;5;6;9"),
        ("a.csv", "photo,r_pred,g_pred,b_pred\na,0.5,2,3\nday/b,4,5,6"),
        ("a.csv", "a.png,0.5,2,3\nday/b.png,4,5,6"),
        ("a.csv", ",r,g,b\na.png,0.5,2,3\nday/b.png,4,5,6"),
        ("a.csv", "fold,r,g,b,photo\n1,0.5,2,3,a\n1,4,5,6,day/b"),
        ("a.csv", "id,note,img,r,g,b\n7,x,a.ppm,0.5,2,3\n8,y,day/b.ppm,4,5,6"),
        ("a.csv", "note,id,r,g,b\nx,a,0.5,2,3\ny,day/b,4,5,6"),
        ("a.mat", {"est": LIGHTS, "camera": cells("x", "x"), "fn": cells("a", "day/b")}),
        ("a.mat", {"estimated_illuminants": LIGHTS, "all_image_names": cells("a", "day/b.png")}),
        ("a.mat", {"results": {"mine": LIGHTS.T, "names": ["a    ", "day/b"]}, "note": "text"}),
    ],
)
def test_read_estimates__finds_names_and_lights(read, name, content):
    imported = read({name: content})
    assert (imported.names, imported.truth) == (["a", "day/b"], None)
    assert_array_equal(imported.estimates, LIGHTS)


@pytest.mark.parametrize(
    "text",
    [
        "0.5,2,3\n4,5,6",
        "0,5;2;3\n4;5;6",
        "  0.5  2 3\n  4  5 6\n",
        ",r,g,b\n0,0.5,2,3\n1,4,5,6",
        ",r,g,b\n1,4,5,6\n0,0.5,2,3",
        "id,r,g,b\n0,0.5,2,3\n1,4,5,6",
        "0,1,2\n0.5,2,3\n4,5,6",
        ",0,1,2\n0,0.5,2,3\n1,4,5,6",
        "# r g b\n0.5 2 3\n4 5 6",
    ],
)
def test_read_estimates__takes_rows_without_names(read, text):
    imported = read({"a.txt": text})
    assert imported.names is None
    assert_array_equal(imported.estimates, LIGHTS)


def test_read_estimates__takes_numbers_out_of_order_for_names(read):
    assert read({"a.csv": "photo,r,g,b\n12,1,1,1\n7,1,1,1"}).names == ["12", "7"]


def test_read_estimates__joins_files_and_keeps_their_truth(read):
    csv = "image,gt_r,gt_g,gt_b,r,g,b\na,1.5,3,4,0.5,2,3"
    mat = {"ypred": LIGHTS[1], "real_rgb": TRUTH[1], "names": cells("b")}
    imported = read({"a.csv": csv, "b.mat": mat})
    assert imported.names == ["a", "b"]
    assert_array_equal([imported.estimates, imported.truth], [LIGHTS, TRUTH])


def test_read_estimates__reads_matlab_7_3(tmp_path):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["results/predicted"], file["results/gt"] = LIGHTS.T, TRUTH
        for name in ("a.png", "b.png"):
            file[f"#refs#/{name}"] = np.uint16([[ord(char)] for char in name])
            file[f"#refs#/{name}"].attrs["MATLAB_class"] = np.bytes_("char")
        file["results/names"] = [[text.ref for text in file["#refs#"].values()]]
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    imported = read_estimates([str(path)])
    assert imported.names == ["a", "b"]
    assert_array_equal([imported.estimates, imported.truth], [LIGHTS, TRUTH])


@pytest.mark.parametrize(
    "files",
    [
        {"a.mat": {"mine": LIGHTS, "theirs": TRUTH}},
        {"a.csv": "image,mine_r,mine_g,mine_b,theirs_r,theirs_g,theirs_b\na,.5,2,3,1,1,1"},
        {"a.csv": "image,estimator,r,g,b\na,mine,0.5,2,3\na,theirs,1,1,1"},
    ],
)
def test_read_estimates__asks_which_of_several(read, files):
    with pytest.raises(InputError, match=r"mine, theirs.*--variable"):
        read(files)
    assert_array_equal(read(files, variable="mine").estimates[0], LIGHTS[0])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "image,error\na,1"}, "has no estimates"),
        ({"a.csv": "image,r,g,b\n"}, "no rows"),
        ({"a.csv": "image,r,g,b\na.png,1,1,1\na.tif,1,1,1"}, "'a' has several rows"),
        ({"a.csv": "image,r,g,b\na,1,1,1", "b.csv": "1,1,1"}, "names in every file or in none"),
        ({"a.csv": "1,x,1\n1,1,1\n1,1,1"}, "line 1"),
        ({"a.mat": {"pred": LIGHTS, "names": cells("a")}}, "2 rows, and names another"),
        ({"a.mat": "text"}, "not a MATLAB file"),
    ],
)
def test_read_estimates__names_the_cause_of_a_fault(read, files, message):
    with pytest.raises(InputError, match=message):
        read(files)


def rows(names, images, count=None):
    imported = ImportedEstimates(names, np.ones((count or len(names), 3)), None)
    return match_rows(imported, images).tolist()


def test_match_rows__ignores_case_and_folders_that_decide_nothing():
    images = ["007", "c", "day/a", "p/night/a", "png/b"]
    assert rows(["C:/x/B", "night/a", "day/A", "7"], images) == [3, -1, 2, 1, 0]


def test_match_rows__takes_nameless_rows_in_order():
    assert rows(None, ["a", "b"], count=2) == [0, 1]
    assert rows(None, ["1", "10", "2"], count=3) == [0, 2, 1]
    assert rows(None, ["10_IMG_c", "1_IMG_a", "2_IMG_b"], count=3) == [2, 0, 1]


def test_match_rows__refuses_numbers_that_are_off_by_one():
    with pytest.raises(InputError, match="from 0, and the store from 1"):
        rows(["0", "1", "2"], ["001", "002", "003"])
    assert rows(["0", "1", "2"], ["001", "002"]) == [1, 2]


def test_match_rows__takes_no_row_of_another_folder():
    assert rows(["day/1", "night/2"], ["set/day/1", "set/day/2"]) == [0, -1]


@pytest.mark.parametrize(
    ("names", "count", "message"),
    [(None, 3, "3 rows without names"), (["a"], 1, "several share"), (["x", "y"], 2, "No name")],
)
def test_match_rows__refuses_to_guess(names, count, message):
    with pytest.raises(InputError, match=message):
        rows(names, ["day/a", "night/a"], count)


def test_match_rows__joins_renumbered_images_only_if_the_truth_confirms_it():
    truth = np.random.default_rng(0).uniform(0.3, 1, (30, 3))
    names, images = [f"IMG_{n:04}" for n in range(30)], [f"{n + 1:06}" for n in range(30)]
    imported = ImportedEstimates(names[::-1], truth, truth[::-1] + 0.1)
    assert match_rows(imported, images, truth).tolist() == list(range(29, -1, -1))
    with pytest.raises(InputError, match="No name"):
        match_rows(imported, images, np.roll(truth, 1, axis=0))


@pytest.mark.parametrize(
    ("files", "mean", "median"),
    [
        (["Bayesian_Shi"], 4.824, 3.461),
        (["CCNIS_Shi"], 4.193, 3.131),
        (["ExemplarCC"], 2.893, 2.270),
        (["DeepCNN"], 2.632, 1.976),
        (["grayness_index"], 3.071, 1.871),  # its own errors are in radians
        (["siie_canon1d", "siie_canon5d"], 2.773, 1.935),
    ],
)
def test_read_estimates__reproduces_published_results(real_data, files, mean, median):
    imported = read_estimates([f"{real_data}/published/gehler-shi/{name}.mat" for name in files])
    errors = recovery_error(imported.estimates, imported.truth)
    assert (errors.mean(), np.median(errors)) == pytest.approx((mean, median), abs=0.001)
    entries = read_catalogue(str(real_data / "gehler-shi-thumbs")).entries
    matched = match_rows(imported, [e.name for e in entries], np.array([e.truth for e in entries]))
    assert matched.tolist() == list(range(568))
