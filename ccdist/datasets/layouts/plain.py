"""A folder of images, at any depth, with nothing known about them."""

import re

from ccdist.datasets.catalogue import Entry, File
from ccdist.datasets.checks import some
from ccdist.datasets.folder import UNREAD_SUFFIXES, Folder, image_name, stem
from ccdist.datasets.layouts.found import Found

_MASK_FOLDER = re.compile(r"(^|/)masks?(/|$)", re.I)
_MASK_AFFIX = re.compile(r"^mask\d?[-_. ]|[-_. ]mask$", re.I)
_TABLE = re.compile(r"manifest|truth|(?<![a-z])gt(?![a-z])", re.I)


def recognises(folder: Folder) -> bool:
    return True


def photographs(folder: Folder) -> list[File]:
    """The images but for masks: `masks/a.png`, `mask.png`, and `a_mask.png` beside an image `a`."""
    suspects = [file for file in folder.images if "mask" in file.path.lower()]
    if not suspects:
        return folder.images
    stems = {stem(file.path) for file in folder.images}
    masks = {
        file
        for file in suspects
        if _MASK_FOLDER.search(image_name(file.path))
        or (_MASK_AFFIX.search(name := stem(file.path)) and _MASK_AFFIX.sub("", name) in stems)
    }
    return [file for file in folder.images if file not in masks]


def read(folder: Folder, truth: str | None) -> Found:
    images = photographs(folder)
    notes = []
    if len(images) < len(folder.images):
        masks = sorted(file.path for file in set(folder.images).difference(images))
        notes.append(f"Masks apply only when manifest.csv names them, so not {some(masks)}.")
    tables = [file.path for file in folder.with_suffix("csv", "tsv", "xls", "xlsx", "ods", "mat")]
    tables += [file.path for file in folder.with_suffix("txt") if _TABLE.search(stem(file.path))]
    if tables:
        notes.append(
            f"No known layout fits, so only a manifest.csv at the top of the folder would be read, "
            f"not {some(tables)}."
        )
    if others := [file.path for file in folder.with_suffix(*UNREAD_SUFFIXES)]:
        notes.append(f"Only PNG, TIFF, JPEG, .npy and raw files are read, not {some(others)}.")
    return Found([Entry(name=image_name(file.path), file=file) for file in images], notes=notes)
