"""Barron and Tsai's layout: `000001.png` beside `000001.txt`, and folds in `cvfolds.txt`."""

import math
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from ccdist.datasets.catalogue import Entry, File
from ccdist.datasets.folder import Folder, base_name, image_name, stem
from ccdist.datasets.layouts.found import Found, numbers_in, orphans, read_sidecars, rgb, sidecars
from ccdist.datasets.layouts.plain import photographs
from ccdist.exceptions import InputError


def recognises(folder: Folder) -> bool:
    if not folder.with_suffix("txt"):
        return False
    # Captions and detection labels are also kept in text files beside images.
    for _, sidecar in islice(sidecars(folder, folder.images, ".txt"), 5):
        with suppress(InputError):
            return bool(numbers_in(folder.read(sidecar), sidecar.path, [3]))
    return bool(folder.named("cvfolds.txt"))


def read(folder: Folder, truth: str | None) -> Found:
    images = photographs(folder)
    lights = read_sidecars(folder, images, ".txt")
    folds: dict[File, int] = {}
    for file in folder.named("cvfolds.txt"):
        prefix = posixpath.join(posixpath.dirname(file.path), "")
        folds |= _folds(folder, file, [image for image in images if image.path.startswith(prefix)])
    entries = [
        Entry(
            name=image_name(image.path),
            file=image,
            truth=rgb(lights[image]) if image in lights else None,
            # Each image is stretched to its maximum, with the chart and clipped pixels set to 0.
            white_level=math.inf,
            exclude_zeros=True,
            columns={"fold": folds[image]} if image in folds else {},
        )
        for image in images
    ]
    numbered = (file for file in folder.with_suffix("txt") if base_name(file.path)[:-4].isdecimal())
    source = "the .txt file beside each image" if lights else "none"
    return Found(entries, source, orphans(numbered, ".txt", images))


def _folds(folder: Folder, file: File, images: Sequence[File]) -> dict[File, int]:
    numbers = numbers_in(folder.read(file), file.path)
    if not all(number.is_integer() for number in numbers):
        raise InputError(f"{file.path}: folds must be whole numbers, one for each image.")
    folds = list(map(int, numbers))
    if len(folds) == len(images):
        return dict(zip(images, folds, strict=True))
    # Images were added or removed, but those that are numbered from 1 still tell their line.
    lines = {image: int(name) for image in images if (name := stem(image.path)).isdecimal()}
    if images and (not lines or 0 in lines.values() or len(set(lines.values())) < len(lines)):
        raise InputError(
            f"{file.path} has {len(folds)} folds for {len(images)} images, whose names do not "
            "tell their lines. Give it one line for each image, or remove it."
        )
    return {image: folds[line - 1] for image, line in lines.items() if line <= len(folds)}
