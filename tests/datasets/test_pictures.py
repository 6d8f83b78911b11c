import io
import json
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from ccdist.datasets.catalogue import Chart, Entry, File
from ccdist.datasets.deep_png import decode_deep_png
from ccdist.datasets.levels import preprocessing_for
from ccdist.datasets.pictures import chart_mask, load_picture
from ccdist.exceptions import InputError
from tests.dataset_files import by_name, flat, write

IMAGE = np.random.default_rng(0).integers(0, 65536, (20, 34, 3)).astype(np.uint16)
RGBA = np.dstack([IMAGE, IMAGE[..., 0]])
PLANES = np.moveaxis(IMAGE, -1, 0)


def tiff(values, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, values, **{"photometric": "rgb"} | options)
    return stream.getvalue()


def through_pillow(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def png(width, height, rows=b""):
    chunks = [b"IHDR" + struct.pack(">IIBB3x", width, height, 16, 2)]
    chunks += [b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


@pytest.fixture
def load(tmp_path):
    def load(name, content, **masks):
        files = {name: content} | {f"{role}.png": mask for role, mask in masks.items()}
        roles = {role: File(f"{role}.png", 1, "") for role in masks}
        return load_picture(
            write(tmp_path, files), Entry(name="a", file=File(name, 1, ""), **roles)
        )

    return load


FORMATS = {
    "rgba.png": RGBA,
    "rgba.tif": tiff(RGBA),
    "planar.tif": tiff(PLANES, planarconfig="separate"),
    "big-endian.tif": tiff(IMAGE, byteorder=">"),
    "tiled-lzw.tif": tiff(IMAGE, tile=(16, 16), compression="lzw", predictor=True),
    "big.tif": tiff(IMAGE, bigtiff=True),
    "float.tif": IMAGE.astype(np.float32),
    "really-a-png.tif": imagecodecs.png_encode(IMAGE),
    "planar.npy": PLANES,
    "fortran.npy": np.asfortranarray(IMAGE),
    "big-endian.npy": IMAGE.astype(">f8"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_load_picture__gives_the_exact_values(load, name):
    picture = load(name, FORMATS[name])
    assert_array_equal(picture.pixels, IMAGE)
    assert picture.pixels.flags.c_contiguous
    assert picture.pixels.dtype.isnative
    assert picture.facts["white_level"] == (65535 if picture.pixels.dtype.kind == "u" else None)
    assert json.loads(json.dumps(picture.facts)) == picture.facts


def test_load_picture__has_finite_facts_for_pixels_that_are_not(load):
    image = IMAGE.astype(np.float32)
    image[0, :3, 0] = np.nan, np.inf, -np.inf
    assert json.loads(json.dumps(load("a.npy", image).facts, allow_nan=False))["peak"] <= 65535


def test_load_picture__turns_a_jpeg_upright_before_masking(load):
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise
    stored = np.zeros((8, 16, 3), np.uint8)
    stored[:, :8] = 255
    jpeg = through_pillow(Image.fromarray(stored), "JPEG", exif=exif)
    picture = load("a.jpg", jpeg, exclude=np.rot90(stored, -1).copy())
    assert (picture.pixels.shape, picture.facts["encoding"]) == ((16, 8, 3), "srgb")
    assert_array_equal(picture.pixels[..., 0] > 127, picture.exclude)
    with pytest.raises(InputError, match="turned upright"):
        load("a.jpg", jpeg, exclude=stored)


@pytest.mark.parametrize("orientation", range(9))
def test_load_picture__turns_a_jpeg_whatever_its_other_tags(load, orientation):
    def jpeg(*tags):
        directory = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
        exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + directory + bytes(4)
        return through_pillow(Image.fromarray(IMAGE.astype(np.uint8)), "JPEG", exif=exif)

    turn, resolution_as_text = (274, 3, 1, bytes([orientation])), (282, 2, 3, b"72")
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(jpeg(turn))))
    assert_array_equal(load("a.jpg", jpeg(turn, resolution_as_text)).pixels, upright)


MARKED = IMAGE[..., 0] > 50000
INK = MARKED * np.uint8(255)
MASKS = {
    "white is zero": through_pillow(Image.fromarray(MARKED), "TIFF", tiffinfo={262: 0}),
    "black is zero": through_pillow(Image.fromarray(MARKED), "TIFF"),
    "tifffile's booleans": tiff(MARKED, photometric=None),
    "red on transparent white": np.dstack([INK | 255, ~INK, ~INK, INK]),
    "white on transparent black": np.dstack([INK] * 4),
}


@pytest.mark.parametrize("form", MASKS)
def test_load_picture__reads_a_mask_the_right_way_round(load, form):
    assert_array_equal(load("a.png", IMAGE, exclude=MASKS[form]).exclude, MARKED)


def test_load_picture__refuses_a_mask_that_could_be_either_way_round(load):
    with pytest.raises(InputError, match="its colours and its transparency mark different pixels"):
        load("a.png", IMAGE, exclude=np.dstack([~INK, ~INK, ~INK, INK]))


def test_load_picture__reads_a_dng_in_its_own_units_without_white_balance(load):
    mosaic = np.tile(np.uint16([[912, 1312], [1312, 812]]), (32, 40))
    mosaic[20:30, 20:30] = 4095
    from_xyz = [3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.2040, 1.0570]
    tags = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50714, "H", 1, 512),
        (50717, "H", 1, 4095),
        (50721, "2i", 9, [part for value in from_xyz for part in (round(value * 1e4), 10000)]),
        (50728, "2I", 3, (1, 2, 1, 1, 3, 8)),
    ]
    picture = load("a.dng", tiff(mosaic, photometric="cfa", extratags=tags))
    assert picture.pixels.shape == (64, 80, 3)
    assert (picture.pixels[40:] == (912, 1312, 812)).all()
    assert (picture.pixels[22:28, 22:28] == 4095).all()
    assert (picture.facts["black_level"], picture.facts["white_level"]) == (512, 4095)
    assert_allclose(picture.facts["colour_matrix"], np.eye(3), atol=0.01)


def test_load_picture__reads_a_real_raw_file(real_data):
    location = str(real_data / "files/raw")
    (entry,) = by_name(location).values()
    picture = load_picture(location, entry)
    assert (picture.pixels.shape, picture.facts["white_level"]) == ((512, 768, 3), 16383)


REFUSED = {
    "grey.png": (IMAGE[..., 0].copy(), "greyscale"),
    "grey.tif": (IMAGE[..., 0], "greyscale"),
    "grey.jpg": (np.zeros((8, 8), np.uint8), "greyscale"),
    "cmyk.jpg": (through_pillow(Image.new("CMYK", (8, 8)), "JPEG"), "CMYK"),
    "lab.tif": (tiff(IMAGE, photometric="cielab"), "CIELAB"),
    "spectral.tif": (tiff(np.dstack([IMAGE] * 3), planarconfig="contig"), "9 channels"),
    "preview.tif": (tiff(IMAGE, subfiletype=1), "only a preview"),
    "batch.npy": (IMAGE[None], r"shape \(1, 20, 34, 3\)"),
    "objects.npy": (IMAGE.astype(object), "holds object values"),
    "none.npy": (IMAGE[:0], "no pixels"),
    "empty.png": (b"", "empty"),
    "page.png": ("<html>", "not a PNG"),
    "pointer.png": ("version https://git-lfs.github.com/spec/v1", "Git LFS"),
    "huge.png": (png(20000, 20000), "400 megapixels, over the limit of 250"),
    "short.png": (png(1000, 1000, bytes(6001)), "pixels are missing"),
    "text.nef": ("not raw at all" * 99, "unsupported raw"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_load_picture__names_the_file_and_the_cause(load, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        load(name, content)


@pytest.mark.parametrize("name", ["a.tif", "a.jpg", "a.npy"])
def test_load_picture__holds_every_format_to_the_limit(load, monkeypatch, name):
    monkeypatch.setattr("ccdist.datasets.decoding.MAX_PIXELS", 100)
    with pytest.raises(InputError, match="over the limit"):
        load(name, IMAGE.astype(np.uint8))


def test_load_picture__merges_masks_of_any_form(load):
    one_bit, layer = np.zeros((20, 34), bool), np.zeros((20, 34, 4), np.uint8)
    one_bit[:5], layer[:, :30, 3] = True, 255
    exclude = through_pillow(Image.fromarray(one_bit), "PNG")
    picture = load("a.png", IMAGE, exclude=exclude, include=layer)
    assert_array_equal(picture.exclude, one_bit | (np.arange(34) >= 30))


@pytest.mark.parametrize("role", ["exclude", "include", "score_mask", "truth_map"])
def test_load_picture__refuses_a_companion_of_another_size(load, role):
    with pytest.raises(InputError, match=f"{role}.png is 16 x 12, but its image a.png is 34 x 20"):
        load("a.png", IMAGE, **{role: flat()})


def test_load_picture__refuses_a_chart_from_another_frame(tmp_path):
    entry = Entry(name="a", file=File("a.png", 1, ""), chart=Chart.box((900, 990), (10, 90)))
    with pytest.raises(InputError, match="marked in another frame"):
        load_picture(write(tmp_path, {"a.png": flat(shape=(200, 300))}), entry)


def test_chart_mask__is_cut_off_at_the_frame():
    covered = chart_mask(Chart(((-9, 5), (5, -9), (19, 5), (5, 19))), (30, 40))
    y, x = np.mgrid[:30, :40] + 0.5
    distance = abs(x - 5) + abs(y - 5)
    assert covered[distance <= 14].all()
    assert not covered[distance > 16].any()


@pytest.mark.parametrize("spread", [3, 256])  # few values make ties for the Paeth filter
def test_decode_deep_png__agrees_with_libpng_under_every_filter(spread):
    rows = np.random.default_rng(1).integers(0, spread, (200, 1 + 6 * 37), np.uint8)
    for first_filter in range(5):
        rows[:, 0] = np.random.default_rng(2).integers(0, 5, 200)
        rows[0, 0] = first_filter
        data = png(37, 200, rows.tobytes())
        assert_array_equal(decode_deep_png(data, 200, 37), imagecodecs.png_decode(data))


def test_preprocessing_for__prefers_the_user_then_the_manifest_then_the_file():
    facts = {
        "dtype": "uint16",
        "peak": 99,
        "black_level": 1,
        "white_level": 4095,
        "encoding": "srgb",
    }
    entry = Entry(name="a", file=File("a.png", 1, ""), black_level=2, exclude_zeros=True)
    plain = preprocessing_for(entry, facts)
    assert (plain.black_level, plain.white_level, plain.encoding) == (2, 4095, "srgb")
    given = preprocessing_for(entry, facts, black_level=0, white_level=np.inf, exclude_zeros=False)
    assert (given.black_level, given.white_level, given.exclude_zeros) == (0, None, False)
    for wrong in ({"black_level": -1}, {"black_level": 4095}, {"white_level": np.nan}):
        with pytest.raises(InputError, match=r"a\.png: the black level"):
            preprocessing_for(entry, facts, **wrong)
