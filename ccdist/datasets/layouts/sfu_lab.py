"""Barnard et al.'s SFU Lab set: `<scene>_<light>.tif`, with truth in a .mat or in .rgb files."""

import re

from ccdist.datasets.catalogue import Entry, File, Rgb
from ccdist.datasets.folder import Folder, base_name, image_name, stem
from ccdist.datasets.layouts.found import Found, only, read_sidecars, rgb, truths_by_name
from ccdist.datasets.matlab import read_variables

_NAME = re.compile(r"(?P<scene>.+)_(?P<illuminant>(?:solux|syl|ph)-[^_]+)")


def _images(folder: Folder) -> dict[File, re.Match[str]]:
    tiffs = folder.with_suffix("tif", "tiff")
    return {file: match for file in tiffs if (match := _NAME.fullmatch(stem(file.path)))}


def _truth_files(folder: Folder) -> list[File]:
    return [file for file in folder.with_suffix("mat") if "sfu" in base_name(file.path).lower()]


def recognises(folder: Folder) -> bool:
    count = len(_images(folder))
    has_truth = _truth_files(folder) or folder.with_suffix("rgb")
    return count > 0 and bool(has_truth or count == len(folder.images))


def read(folder: Folder, truth: str | None) -> Found:
    images = _images(folder)
    lights: dict[File, Rgb | None]
    missing: list[str] = []
    if file := only(folder, _truth_files(folder)):
        listed = truths_by_name(read_variables(folder.read(file), file.path), file.path)
        lights = {image: listed.get(match[0].lower()) for image, match in images.items()}
        missing = list(listed.keys() - {match[0].lower() for match in images.values()})
        source = file.path
    else:
        lights = {
            image: rgb(light) for image, light in read_sidecars(folder, images, ".rgb").items()
        }
        source = "the .rgb file beside each image" if lights else "none"
    entries = [
        Entry(
            name=image_name(image.path),
            file=image,
            truth=lights.get(image),
            columns={**match.groupdict()},
        )
        for image, match in images.items()
    ]
    return Found(entries, source, missing)
