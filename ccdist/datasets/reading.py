"""From a dataset's location to its catalogue."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from operator import attrgetter

from ccdist.datasets.catalogue import Catalogue, Entry
from ccdist.datasets.checks import some, truth_problems
from ccdist.datasets.folder import Folder
from ccdist.datasets.layouts import LAYOUTS, layout_named
from ccdist.exceptions import InputError, suggest


@contextmanager
def _without_collection() -> Iterator[None]:
    """Catalogues are many small objects with no cycles, which the collector would only rescan."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def read_catalogue(
    location: str, *, layout: str | None = None, truth: str | None = None, check_truth: bool = True
) -> Catalogue:
    """The images at an absolute `location`, with all that the dataset says of them.

    `layout` overrules what the folder looks like. `truth` picks among a dataset's ground truths.
    Unusable truth is refused, unless `check_truth` is off. No pixels are read.
    """
    name = layout and layout_named(layout)
    folder = Folder(location)
    name = name or next(name for name, known in LAYOUTS.items() if known.recognises(folder))
    chosen = LAYOUTS[name]
    if truth is not None and truth.lower() not in chosen.truths:
        advice = suggest(truth, chosen.truths) if chosen.truths else "Leave --truth out."
        raise InputError(f"The {name} layout has no truth called {truth!r}. {advice}")
    found = chosen.read(folder, truth and truth.lower())
    if not found.entries:
        raise InputError(_why_empty(folder, name, found.missing))

    entries = sorted(found.entries, key=attrgetter("name"))
    _check_names(entries)
    unused = {file.path for file in folder.images}.difference(entry.file.path for entry in entries)
    if unused:
        unused.difference_update(file.path for entry in entries for file in entry.files if file)
    catalogue = Catalogue(
        location=location,
        layout=name,
        entries=entries,
        truth_source=found.truth_source,
        missing=sorted(found.missing),
        stray=sorted(unused.difference(file.path for file in found.companions)),
        notes=list(found.notes),
    )
    if check_truth and (problem := next(truth_problems(catalogue), None)):
        raise InputError(problem.message)
    return catalogue


def _why_empty(folder: Folder, layout: str, missing: Sequence[str]) -> str:
    if missing:
        return f"{folder.location} has no images that its {layout} files name: {some(missing)}."
    if folder.images:
        return (
            f"{folder.location} has no images in the {layout} layout. "
            "Name another with --layout, or list the images in manifest.csv."
        )
    if archives := folder.with_suffix("zip", "001", "7z", "rar", "tar", "gz", "tgz"):
        return f"{folder.location} has no images. Unpack {some([file.path for file in archives])}."
    return f"{folder.location} has no images. PNG, TIFF, JPEG, .npy and camera raw files are read."


def _check_names(entries: Sequence[Entry]) -> None:
    for first, second in pairwise(entries):
        if first.name == second.name:
            raise InputError(
                f"{first.file.path} and {second.file.path} would both be the image "
                f"{first.name!r}. Rename or remove one."
            )
    for entry in entries:
        if not entry.name.isascii() and any("\ud800" <= char <= "\udfff" for char in entry.name):
            raise InputError(f"{entry.file.path!a}: the name is not UTF-8. Rename the file.")
