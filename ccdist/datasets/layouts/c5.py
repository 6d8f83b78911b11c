"""Afifi et al.'s layout: `<name>_sensorname_<camera>.png` beside `<the same>_metadata.json`."""

import json

from ccdist.datasets.catalogue import Entry, File, Rgb
from ccdist.datasets.folder import Folder, image_name, stem
from ccdist.datasets.layouts.found import Found, orphans, rgb, sidecars
from ccdist.exceptions import InputError

_KEYS = ("illuminant_color_raw", "gt_ill")


def recognises(folder: Folder) -> bool:
    return any(
        file.path.endswith("_metadata.json")
        and ("_sensorname_" in file.path or any(key.encode() in folder.read(file) for key in _KEYS))
        for file in folder.with_suffix("json")[:10]
    )


def read(folder: Folder, truth: str | None) -> Found:
    images = folder.with_suffix("png")
    beside = dict(sidecars(folder, images, "_metadata.json"))
    files = list(beside.values())
    lights = dict(zip(beside, map(_light, files, folder.read_all(files)), strict=True))
    entries = [
        Entry(
            name=image_name(image.path),
            file=image,
            truth=lights.get(image),
            columns={"camera": camera}
            if (camera := stem(image.path).partition("_sensorname_")[2])
            else {},
        )
        for image in images
    ]
    source = "the _metadata.json file beside each image" if lights else "none"
    missing = orphans(folder.with_suffix("json"), "_metadata.json", images)
    return Found(entries, source, missing, companions=folder.with_suffix("npy"))


def _light(file: File, data: bytes) -> Rgb:
    try:
        metadata = json.loads(data)
        return rgb(metadata[_KEYS[0] if _KEYS[0] in metadata else _KEYS[1]])
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"{file.path}: expected JSON with three numbers under {' or '.join(_KEYS)} ({error})."
        ) from error
