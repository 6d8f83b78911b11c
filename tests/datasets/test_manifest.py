import pytest

from ccdist.datasets.reading import read_catalogue
from ccdist.exceptions import InputError
from tests.dataset_files import by_name, flat, write

CLEAN = """image,r,g,b,black_level,exclude,camera,fold,ISO
day/00_0001.png,0.25,0.5,0.125,2048,m.png,Canon 550D,1,1600
caf\u00e9.png,1400.5,2800,1300,,,Canon 550D,2,100
"""
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace(",png", ".png"),
    "quoted decimal commas": CLEAN.replace("0.25,0.5,0.125", '"0,25","0,5","0,125"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte order mark": "\ufeff" + CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "mac lines": CLEAN.replace("\n", "\r"),
    "letter case": CLEAN.replace("image,r,g,b,black_level", "Image,R,G,B,Black Level"),
    "spaces": CLEAN.replace(",", " , "),
    "no-break space": CLEAN.replace("n 5", "n\u00a05", 1),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Each image, with r and g\n\n" + CLEAN,
    "title that is a name": "Image,,,,,,,,\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "whole numbers with a point": CLEAN.replace("D,1,1600", "D,1.0,1600.0"),
    "backslashes": CLEAN.replace("day/", ".\\day\\"),
    "another machine": CLEAN.replace("day/", "C:\\Users\\me\\set\\day\\"),
    "paths in capitals": CLEAN.replace("day/00_0001.png", "DAY/00_0001.PNG"),
    "ids": CLEAN.replace("day/00_0001.png", "00_0001"),
    "decomposed accents": CLEAN.replace("\u00e9", "e\u0301"),
}


@pytest.fixture
def save(tmp_path):
    images = dict.fromkeys(["day/00_0001.png", "caf\u00e9.png", "m.png"], flat())
    folder = tmp_path / "set"
    write(folder, images)
    return lambda text: write(folder, {"manifest.csv": text})


def test_manifest__gives_every_column_its_meaning(save):
    second, first = by_name(save(CLEAN)).values()
    assert (first.name, first.truth, first.black_level) == ("day/00_0001", (0.25, 0.5, 0.125), 2048)
    assert (first.exclude.path, second.exclude, second.black_level) == ("m.png", None, None)
    assert first.columns == {"camera": "Canon 550D", "fold": 1, "ISO": 1600}


@pytest.mark.parametrize("form", SAVED)
def test_manifest__reads_the_same_however_it_was_saved(save, form):
    assert read_catalogue(save(SAVED[form])) == read_catalogue(save(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.25", "0,25"), "line 2: 10 cells under 9 columns"),
        (CLEAN.replace("2048", '"2,048"'), "line 2: black_level is '2,048', which is ambiguous"),
        ("image;black_level\nm.png;2.048", "'2.048', which is ambiguous"),
        (CLEAN.replace("0.25", "00_01"), "line 2: r is '00_01'"),
        (CLEAN.replace("0.25", "nan"), "day/00_0001.png is incomplete, is NaN"),
        (CLEAN.replace("0.25", ""), "day/00_0001.png is incomplete"),
        (CLEAN.replace("0.25", "0"), "zero or negative channel"),
        (CLEAN.replace("Canon", '"Canon', 1), "line 2: a quote is never closed"),
        (CLEAN.replace("m.png", "gone.png"), "line 2: there is no exclude 'gone.png'"),
        (CLEAN.replace("exclude", "mask"), "Call it exclude .* or include"),
        (CLEAN.replace("exclude", "mask_path"), "Call it exclude .* or include"),
        (CLEAN.replace("exclude", "exclusion_mask"), "Did you mean 'exclude'"),
        (CLEAN.replace("black_level", "darkness_level"), "Did you mean 'black_level'"),
        (CLEAN.replace("ISO", "Saturation level"), "Did you mean 'white_level'"),
        ("image,exclude\nm.png,C:/set/masks/m.png", "both the image and its mask"),
        (CLEAN.replace("black_level", "black_levl"), "Did you mean 'black_level'"),
        (CLEAN.replace("ISO", "R"), "two columns are called"),
        (CLEAN.replace("image", "photo"), "no column 'image'"),
        (CLEAN.replace(",b,", ",c,"), "no column 'b'"),
        (CLEAN + "DAY/00_0001,1,1,1", "line 4: day/00_0001.png is also on line 2"),
        (CLEAN.encode("cp1252"), "line 3: not UTF-8"),
        ("image,encoding\nm.png,gamma", "line 2: the encoding is 'gamma'"),
        ("", "no header row"),
    ],
)
def test_manifest__names_the_cause_of_a_fault(save, text, message):
    with pytest.raises(InputError, match=message):
        read_catalogue(save(text))


def test_manifest__lists_missing_and_stray_images(save):
    catalogue = read_catalogue(save("image,r,g,b\nm.png,,,\nnight/00_0001.png,1,1,1"))
    assert [(entry.name, entry.truth) for entry in catalogue.entries] == [("m", None)]
    assert catalogue.missing == ["night/00_0001.png"]
    assert catalogue.stray == ["caf\u00e9.png", "day/00_0001.png"]


def test_manifest__refuses_an_id_that_fits_two_files(save, tmp_path):
    write(tmp_path / "set", {"night/00_0001.png": flat()})
    with pytest.raises(InputError, match=r"could be day/00_0001\.png or night/00_0001\.png"):
        read_catalogue(save("image\n00_0001"))


def test_manifest__keeps_ids_as_text(save):
    (entry,) = by_name(save("image,scene,a,b2,c\nm.png,7,007,00_01,0.5")).values()
    assert entry.columns == {"scene": "7", "a": "007", "b2": "00_01", "c": 0.5}


def test_manifest__reaches_outside_its_folder_with_names_that_do_not(save, tmp_path):
    write(tmp_path, {"far/a.png": flat(), "far/b.png": flat()})
    entries = by_name(save(f"image\n../far/a.png\n{tmp_path}/far/b.png"))
    assert {name: entry.file.path for name, entry in entries.items()} == {
        "far/a": "../far/a.png",
        "far/b": "../far/b.png",
    }


def test_manifest__takes_no_namesake_for_a_missing_image(save, tmp_path):
    write(tmp_path / "set", {"previews/m.png": flat(), "previews/gone.png": flat()})
    catalogue = read_catalogue(save("image\nm.png\ngone.png"))
    assert [entry.name for entry in catalogue.entries] == ["m"]
    assert catalogue.missing == ["gone.png"]


def test_manifest__takes_no_truth_map_for_its_image(save):
    with pytest.raises(InputError, match="both the image and its truth map"):
        read_catalogue(save("image,truth_map\n00_0001.png,day/00_0001.png"))


@pytest.mark.parametrize("form", ["semicolons", "another machine", "ids", "paths in capitals"])
def test_manifest__is_found_in_a_folder_that_wraps_the_dataset(save, tmp_path, form):
    save(SAVED[form])
    entries = by_name(str(tmp_path))
    assert list(entries) == ["set/caf\u00e9", "set/day/00_0001"]
    first = entries["set/day/00_0001"]
    assert (first.truth, first.exclude.path) == ((0.25, 0.5, 0.125), "set/m.png")
    assert read_catalogue(write(tmp_path, {"other/a.png": flat()})).layout == "folder"


def test_manifest__tells_an_image_from_its_mask_of_the_same_name(save, tmp_path):
    write(tmp_path / "set", {"masks/00_0001.png": flat()})
    assert list(by_name(save("image,exclude\n00_0001,masks/00_0001.png"))) == ["day/00_0001"]


def test_manifest__remarks_on_columns_that_may_be_the_truth(save):
    (note,) = read_catalogue(save("image,illum_R,illum_G,illum_B\nm.png,1,2,3")).notes
    assert "illum_R, illum_G, illum_B are not taken for the true light" in note
