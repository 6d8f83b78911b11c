"""Ershov et al.'s Cube++ and SimpleCube++: `PNG/00_0001.png`, with its row in `gt.csv`."""

import posixpath
import re
from collections import defaultdict

from ccdist.datasets.catalogue import Chart, File, Rgb
from ccdist.datasets.folder import Folder, stem
from ccdist.datasets.layouts.cube import cube_entry
from ccdist.datasets.layouts.found import Found
from ccdist.datasets.layouts.manifest import truths_in
from ccdist.datasets.tables import read_table
from ccdist.exceptions import InputError

TRUTHS = ("mean", "left", "right")
_ID = re.compile(r"\d\d_\d{4}")
_SPLITS = ("train", "test")
# Larger than in Cube+. It is the corner that SimpleCube++, at a quarter of the size, blacks out.
_CUBE = Chart.box(x=(1892, 2592), y=(728, 1728), frame=(2592, 1728))
_PROPERTIES = {
    "EXIF:Model": "camera",
    "daytime": "daytime",
    "place": "place",
    "illumination": "illumination",
}


def _images(folder: Folder) -> list[File]:
    return [file for file in folder.with_suffix("png") if _ID.fullmatch(stem(file.path))]


def _split(file: File) -> str | None:
    return next((part for part in file.path.split("/") if part in _SPLITS), None)


def recognises(folder: Folder) -> bool:
    return bool(folder.named("gt.csv") and _images(folder))


def recognises_simple(folder: Folder) -> bool:
    return recognises(folder) and all(map(_split, folder.named("gt.csv")))


def read(folder: Folder, truth: str | None) -> Found:
    face, files = truth or "mean", folder.named("gt.csv")
    # Each table speaks for the images under its own folder, and for those under no other's.
    lights = {
        posixpath.join(posixpath.dirname(file.path), ""): _lights(folder, file, face)
        for file in files
    }
    lights.setdefault("", {name: rgb for table in lights.values() for name, rgb in table.items()})
    properties = _properties(folder)
    entries, present = [], set()
    for image in _images(folder):
        name = stem(image.path)
        root = max(filter(image.path.startswith, lights), key=len)
        columns = properties[name] | ({"split": split} if (split := _split(image)) else {})
        entries.append(cube_entry(image, lights[root].get(name), _CUBE, columns))
        present.add(name)
    return Found(
        entries,
        f"the {face} of the cube's faces in {', '.join(file.path for file in files)}"
        if files
        else "none",
        missing=list({name for table in lights.values() for name in table} - present),
        companions=folder.with_suffix("jpg", "cr2"),
    )


def _lights(folder: Folder, file: File, face: str) -> dict[str, Rgb | None]:
    table = read_table(folder.read(file), file.path, ["image"])
    plain = face == "mean" and not table.find("mean_r")  # as the documentation has it
    channels = [channel if plain else f"{face}_{channel}" for channel in "rgb"]
    names = [stem(cell) for cell in table.columns[table.find("image") or ""]]
    lights: dict[str, Rgb | None] = {}
    for row, (name, light) in enumerate(zip(names, truths_in(table, channels), strict=True)):
        if lights.setdefault(name, light) != light:
            raise InputError(f"{table.where(row)}: {name} has a second, different truth. Keep one.")
    return lights


def _properties(folder: Folder) -> dict[str, dict[str, str | float]]:
    properties: dict[str, dict[str, str | float]] = defaultdict(dict)
    for file in folder.with_suffix("csv"):
        if file.path.endswith("properties.csv"):
            table = read_table(folder.read(file), file.path, ["image"])
            names = [stem(cell) for cell in table.columns[table.find("image") or ""]]
            for given, column in _PROPERTIES.items():
                for name, value in zip(names, table.columns.get(given, ()), strict=False):
                    if value:
                        properties[name][column] = value
    return properties
