"""A user's own data: `manifest.csv` lists the images, with their truth, masks, levels and more."""

import difflib
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from ccdist.datasets.catalogue import Entry, File, Rgb
from ccdist.datasets.finder import Finder
from ccdist.datasets.folder import IMAGE_SUFFIXES, Folder, base_name, image_name, suffix
from ccdist.datasets.layouts.found import Found
from ccdist.datasets.tables import Table, column_key, is_blank, is_number, read_table
from ccdist.exceptions import InputError

_IMAGE = ("image", "file", "filename", "image_path", "image_name", "path")
_TRUTH = (
    ("r", "g", "b"),
    ("red", "green", "blue"),
    *[tuple(f"{prefix}_{channel}" for channel in "rgb") for prefix in ("truth", "gt")],
)
_FILES = ("truth_map", "exclude", "include", "score_mask")
_LEVELS = ("black_level", "white_level")
_LABELS = ("scene", "illuminant", "camera")
# What else people call these columns, matched against `column_key`.
_ALSO_CALLED = {
    "black_level": "black(point|offset)?|dark(ness)?level",
    "white_level": "(sat|saturation|clip)level",
    "truth_map": "(gt|truth|groundtruth)(map)?(path|file)?",
    "exclude": "exclu.*",
    "include": "inclu.*",
    "score_mask": "scor(e|ing)mask.*",
}
_PADDED_ID = re.compile(r"0\d|\d{16}")


def _manifest(folder: Folder) -> File | None:
    """The one at the top, or else in a folder that wraps all the images, as unzipping leaves."""
    for file in sorted(folder.named("manifest.csv"), key=lambda file: len(file.path)):
        root = _root(file)
        if not root or all(image.path.startswith(root) for image in folder.images):
            return file
    return None


def _root(manifest: File) -> str:
    return manifest.path.removesuffix(base_name(manifest.path))


def recognises(folder: Folder) -> bool:
    return _manifest(folder) is not None


def read(folder: Folder, truth: str | None) -> Found:
    manifest = _manifest(folder)
    if manifest is None:
        raise InputError(f"{folder.location} has no manifest.csv. Add one, or leave --layout out.")
    expected = ["image", *_IMAGE[1:], *"rgb", *_FILES, *_LEVELS, *_LABELS, "fold"]
    table = read_table(folder.read(manifest), manifest.path, expected)
    image_column = table.find(*_IMAGE)
    if image_column is None:
        raise InputError(
            f"{table.source} has no column 'image', only {', '.join(table.columns)}. Add one."
        )
    channels = _truth_columns(table)
    lights = truths_in(table, channels) if channels else [None] * len(table)
    settings = _settings(table)
    paths = {name: table.columns[given] for name in _FILES if (given := table.find(name))}
    taken = {"", image_column, *channels, *map(table.find, [*settings, *paths])}
    columns = _coordinates(table, [name for name in table.columns if name not in taken])

    finder, entries, missing = Finder(folder, _root(manifest)), [], []
    first_rows: dict[str, int] = {}
    for row, cell in enumerate(table.columns[image_column]):
        if not cell:
            raise InputError(f"{table.where(row)}: the image is blank. Name it, or delete the row.")
        companions = {
            name: finder.matches(cells[row])
            for name, cells in paths.items()
            if not is_blank(cells[row])
        }
        files = finder.matches(cell)
        if len(files) > 1:  # an id fits the image's mask or map as well
            files = [file for file in files if [file] not in companions.values()] or files
        file = _one(files, table, row, cell)
        if file is None:
            missing.append(cell)
            continue
        if (first := first_rows.setdefault(file.path, row)) != row:
            raise InputError(
                f"{table.where(row)}: {file.path} is also on line {table.lines[first]}. Keep one."
            )
        fields = {name: values[row] for name, values in settings.items()}
        for name, files in companions.items():
            fields[name] = _one(files, table, row, paths[name][row])
            if fields[name] is None:
                raise InputError(f"{table.where(row)}: there is no {name} {paths[name][row]!r}.")
            if fields[name] == file:
                raise InputError(
                    f"{table.where(row)}: {file.path} would be both the image and its "
                    f"{'truth map' if name == 'truth_map' else 'mask'}. Write the whole path of "
                    "each, and check that both are there."
                )
        entries.append(
            Entry(
                # A name becomes a path again when corrected images are written.
                name=image_name(file.path).replace("../", ""),
                file=file,
                truth=lights[row],
                columns={name: cells[row] for name, cells in columns.items() if cells[row] != ""},
                **fields,
            )
        )
    has_truth = any(entry.truth or entry.truth_map for entry in entries)
    if has_truth:
        return Found(entries, manifest.path, missing)
    notes = [
        f"The columns {', '.join(names)} are not taken for the true light. If they are, call "
        "them r, g and b."
        for names in table.triples().values()
        if names != channels
    ]
    return Found(entries, "none", missing, notes[:1])


def truths_in(table: Table, channels: Sequence[str]) -> list[Rgb | None]:
    """Each row's light, or None where its three cells are blank."""
    values = table.numbers(*channels)
    lights: list[Rgb | None] = list(map(tuple, values.tolist()))
    cells = [table.columns[table.find(channel) or ""] for channel in channels]
    for row in np.flatnonzero(np.isnan(values).all(axis=1)):
        if all(is_blank(column[row]) for column in cells):
            lights[row] = None
    return lights


def _one(files: Sequence[File], table: Table, row: int, cell: str) -> File | None:
    if len(files) > 1:
        raise InputError(
            f"{table.where(row)}: {cell!r} could be {files[0].path} or {files[1].path}. "
            "Write its whole path."
        )
    return files[0] if files else None


def _truth_columns(table: Table) -> list[str]:
    for spelling in _TRUTH:
        found = [column for channel in spelling if (column := table.find(channel))]
        if len(found) == 3:
            return found
        if len(found) == 2:
            absent = next(channel for channel in spelling if not table.find(channel))
            raise InputError(f"{table.source} has {' and '.join(found)} but no column {absent!r}.")
    return []


def _settings(table: Table) -> dict[str, list[Any]]:
    """The levels and encodings that are given, as `Entry` takes them."""
    settings: dict[str, list[Any]] = {}
    for name in filter(table.find, _LEVELS):
        levels = table.numbers(name)[:, 0].tolist()
        settings[name] = [None if math.isnan(level) else level for level in levels]
    if column := table.find("encoding"):
        settings["encoding"] = [cell.lower() or None for cell in table.columns[column]]
        for row, encoding in enumerate(settings["encoding"]):
            if encoding not in ("linear", "srgb", None):
                raise InputError(
                    f"{table.where(row)}: the encoding is {encoding!r}. Write linear or srgb."
                )
    return settings


def _coordinates(table: Table, names: Sequence[str]) -> dict[str, list[Any]]:
    """The remaining columns, as numbers where every cell is one. A blank cell is ""."""
    coordinates: dict[str, list[Any]] = {}
    for name in names:
        key, cells = column_key(name), table.columns[name]
        _refuse_misspelling(table, name)
        # Labels that look the same must be the same, or one camera would count as two.
        tidy = {cell: " ".join(unicodedata.normalize("NFC", cell).split()) for cell in set(cells)}
        cells, distinct = [tidy[cell] for cell in cells], set(tidy.values()) - {""}
        if key not in _LABELS and all(is_number(c) and not _PADDED_ID.match(c) for c in distinct):
            number = {cell: _as_number(table, cell) for cell in distinct} | {"": ""}
            if None not in number.values():
                cells = [number[cell] for cell in cells]
        coordinates[key if key in (*_LABELS, "fold") else name] = cells
    return coordinates


def _as_number(table: Table, cell: str) -> Any:
    if table.is_ambiguous(cell):
        return None
    value = float(cell.replace(",", "."))
    return "" if math.isnan(value) else int(value) if value.is_integer() else value


def _refuse_misspelling(table: Table, name: str) -> None:
    """A level or a mask that became a mere coordinate would silently change the results."""
    key, cells = column_key(name), table.columns[name]
    holds_files = any(suffix(cell) in IMAGE_SUFFIXES for cell in cells[:100])
    absent = [known for known in (_FILES if holds_files else _LEVELS) if not table.find(known)]
    near = difflib.get_close_matches(name.lower(), absent, n=1, cutoff=0.85)
    near += [known for known in absent if re.fullmatch(_ALSO_CALLED[known], key)]
    if near:
        raise InputError(f"{table.source}: rename the column {name!r}. Did you mean {near[0]!r}?")
    if "mask" in key and holds_files and not any(map(table.find, _FILES[1:])):
        raise InputError(
            f"{table.source}: the column {name!r} could mean either way. Call it exclude "
            "(non-zero pixels are left out) or include (non-zero pixels are used)."
        )
