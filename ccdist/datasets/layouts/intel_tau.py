"""Laakom et al.'s INTEL-TAU, as processed: `<camera>/<set>/<name>.tiff` beside `<name>.wp`."""

import re

from ccdist.datasets.catalogue import Entry
from ccdist.datasets.folder import Folder, image_name, stem
from ccdist.datasets.layouts.found import Found, orphans, read_sidecars, rgb
from ccdist.exceptions import InputError

_CAMERAS = {
    "C_5DSR": "Canon_5DSR",
    "N_D810": "Nikon_D810",
    "S_IMX135_BLCCSC": "Sony_IMX135_BLCCSC",
    "S_IMX135": "Sony_IMX135",
}
_SETS = ("field_1_cameras", "field_3_cameras", "lab_printouts", "lab_realscene")
_SUBSET_LIST = re.compile(r"filelist_subset(\d+)\.txt$", re.I)


def recognises(folder: Folder) -> bool:
    return bool(folder.with_suffix("wp") and folder.with_suffix("tif", "tiff", "png", "plain16"))


def read(folder: Folder, truth: str | None) -> Found:
    images = folder.with_suffix("tif", "tiff", "png")
    if not images and folder.with_suffix("plain16"):
        raise InputError(
            f"{folder.location} holds INTEL-TAU's headerless .plain16 mosaics, which are not "
            "read. Use its processed version, with .tiff files."
        )
    lights = {
        image: rgb(numbers if len(numbers) == 3 else [numbers[0], 1, numbers[1]])  # R/G and B/G
        for image, numbers in read_sidecars(folder, images, ".wp", counts=(3, 2)).items()
    }
    official = _official_folds(folder)
    # Many images share one measurement of the light, and must not be split between folds.
    shared = {light: index % 3 + 1 for index, light in enumerate(dict.fromkeys(lights.values()))}

    entries = []
    for image in images:
        name, parts, light = stem(image.path), image.path.split("/"), lights.get(image)
        cameras = (
            full for short, full in _CAMERAS.items() if name.startswith(short) or full in parts
        )
        columns = {
            "camera": next(cameras, None),
            "set": next((part for part in parts if part in _SETS), None),
            "fold": official.get(_unpadded(name)) if official else light and shared[light],
        }
        entries.append(
            Entry(
                name=image_name(image.path),
                file=image,
                truth=light,
                black_level=0,
                columns={column: value for column, value in columns.items() if value},
            )
        )
    notes = ["With no official lists in splits/, the three folds keep equal truths together."]
    return Found(
        entries,
        "the .wp file beside each image" if lights else "none",
        orphans(folder.with_suffix("wp"), ".wp", images),
        notes=[] if official else notes,
        companions=folder.with_suffix("jpg"),
    )


def _unpadded(name: str) -> str:
    """The lists and the files pad their counters differently."""
    return re.sub(r"_0+(?=\d+$)", "_", name.lower())


def _official_folds(folder: Folder) -> dict[str, int]:
    return {
        _unpadded(name.decode("ascii")): int(subset[1])
        for file in folder.with_suffix("txt")
        if (subset := _SUBSET_LIST.search(file.path))
        for name in re.findall(rb"(\w+)\.(?:plain16|tiff?)\b", folder.read(file))
    }
