"""Beigpour et al.'s two-light scenes: `<set>/{img,groundtruth,masks}/<scene>_<a>_<b>.png`."""

import re
from collections.abc import Iterator

from ccdist.datasets.catalogue import Entry, File
from ccdist.datasets.checks import some
from ccdist.datasets.folder import Folder, image_name
from ccdist.datasets.layouts.found import Found

_IMAGE = re.compile(r"(?P<root>(?:.*/)?)img/(?P<file>[^/]+)")
_LIGHTS = re.compile(r"(?P<scene>.+)_(?P<illuminant>[wrbn]_[wrbn])")


def _images(folder: Folder) -> Iterator[tuple[File, re.Match[str]]]:
    for file in folder.with_suffix("png"):
        if "img/" in file.path and (match := _IMAGE.fullmatch(file.path)):
            yield file, match


def _beside(folder: Folder, image: re.Match[str], kind: str) -> File | None:
    return folder.files.get(f"{image['root']}{kind}/{image['file']}")


def recognises(folder: Folder) -> bool:
    return any(_beside(folder, match, "groundtruth") for _, match in _images(folder))


def read(folder: Folder, truth: str | None) -> Found:
    entries = []
    for file, match in _images(folder):
        name = image_name(match["file"])
        lights = _LIGHTS.fullmatch(name)
        columns: dict[str, str | float] = {**lights.groupdict()} if lights else {"scene": name}
        if match["root"]:
            columns["set"] = match["root"].split("/")[-2]
        entries.append(
            Entry(
                name=image_name(file.path),
                file=file,
                truth_map=_beside(folder, match, "groundtruth"),
                score_mask=_beside(folder, match, "masks"),
                columns=columns,
            )
        )
    unmasked = [entry.file.path for entry in entries if entry.truth_map and not entry.score_mask]
    return Found(
        entries,
        "the per-pixel maps in groundtruth/",
        notes=[f"With no file in masks/, dark pixels are scored too in {some(unmasked)}."]
        if unmasked
        else [],
        companions=[file for file in folder.images if "srgb8bit/" in file.path],
    )
