"""What a layout's reader returns, and the steps that several readers share."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ccdist.datasets.catalogue import Entry, File, Rgb
from ccdist.datasets.folder import Folder, image_name, stem
from ccdist.datasets.matlab import Variables, require
from ccdist.exceptions import InputError


class Found(NamedTuple):
    """`companions` are image files that belong to the dataset but go unused, such as previews."""

    entries: list[Entry]
    truth_source: str = "none"
    missing: Sequence[str] = ()
    notes: Sequence[str] = ()
    companions: Sequence[File] = ()


def rgb(values: Sequence[float] | np.ndarray) -> Rgb:
    red, green, blue = map(float, values)
    return red, green, blue


def numbers_in(data: bytes, source: str, counts: Sequence[int] = ()) -> list[float]:
    """The numbers in a small text file, of which there must be one of `counts`, if given.

    >>> numbers_in(b"1, 2\\n3e1", "light.txt", [3])
    [1.0, 2.0, 30.0]
    """
    try:
        numbers = list(map(float, data.removeprefix(BOM_UTF8).decode().replace(",", " ").split()))
    except ValueError:
        raise InputError(f"{source}: expected only numbers, but it starts {data[:30]!r}.") from None
    if counts and len(numbers) not in counts:
        raise InputError(f"{source}: expected {counts[0]} numbers, but found {len(numbers)}.")
    return numbers


def sidecars(folder: Folder, images: Iterable[File], ending: str) -> Iterator[tuple[File, File]]:
    """Each image that has a file of the same name with `ending` for an extension, and that file."""
    for image in images:
        if sidecar := folder.files.get(image_name(image.path) + ending):
            yield image, sidecar


def orphans(files: Iterable[File], ending: str, images: Iterable[File]) -> list[str]:
    """The images that are missing, going by the sidecars among `files`."""
    named = {file.path.removesuffix(ending) for file in files if file.path.endswith(ending)}
    return list(named.difference(image_name(image.path) for image in images))


def read_sidecars(
    folder: Folder, images: Iterable[File], ending: str, counts: Sequence[int] = (3,)
) -> dict[File, list[float]]:
    """The numbers in each image's sidecar."""
    beside = dict(sidecars(folder, images, ending))
    contents = folder.read_all(list(beside.values()))
    return {
        image: numbers_in(data, sidecar.path, counts)
        for (image, sidecar), data in zip(beside.items(), contents, strict=True)
    }


def only(folder: Folder, files: Sequence[File]) -> File | None:
    """The one file of a kind, if there is any. Exact copies count as one."""
    if len(files) > 1 and len(set(folder.read_all(files))) > 1:
        paths = ", ".join(file.path for file in files[:4])
        raise InputError(f"{paths} differ, and any of them could be meant. Keep one.")
    return files[0] if files else None


def refuse_namesakes(names: Mapping[File, str]) -> None:
    """Where truth goes by name, a preview or a second copy would be scored as one more image."""
    first: dict[str, File] = {}
    for file, name in names.items():
        if first.setdefault(name, file) != file:
            raise InputError(
                f"{first[name].path} and {file.path} would both be the image {stem(file.path)}. "
                "Move copies and previews out of the dataset."
            )


def truths_by_name(variables: Variables, source: str) -> dict[str, Rgb]:
    """The lights of a .mat file that names its images, in its order, by lower-case stem."""
    names = [stem(str(name)).lower() for name in require(variables, "all_image_names", source)]
    lights = require(variables, "groundtruth_illuminants", source, width=3)
    if not len(lights) == len(names) == len(set(names)):
        raise InputError(
            f"{source} has {len(lights)} lights for {len(set(names))} distinct names, so they "
            "cannot be joined. Use the file as published."
        )
    return dict(zip(names, map(rgb, lights), strict=True))
