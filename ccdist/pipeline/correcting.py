"""Writing white-balanced images, illuminant maps and label maps."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from imagecodecs import PNG, png_encode

from ccdist.core.frame import prepare
from ccdist.core.maps import resize_map
from ccdist.core.rendering import to_linear16, to_preview
from ccdist.exceptions import InputError
from ccdist.locations import absolute, connect, is_remote, storage_errors
from ccdist.pipeline.batching import pixel_batches
from ccdist.pipeline.executor import Executor, Step, Task
from ccdist.pipeline.gallery import Lighting
from ccdist.pipeline.observer import Observer, counted
from ccdist.pipeline.published import Published
from ccdist.store.objects import Receipt

if TYPE_CHECKING:
    from distributed import Client

Format = Literal["linear", "preview"]


@dataclass(frozen=True)
class Corrected:
    """The corrected images' paths, and why each of the others could not be corrected."""

    paths: list[str]
    failures: dict[str, str]


def correct(
    store: str | os.PathLike[str],
    estimator: str,
    out: str | os.PathLike[str],
    *,
    format: Format = "linear",
    local: bool = True,
    maps: bool = False,
    labels: bool = False,
    commit: int | None = None,
    client: "Client | None" = None,
    workers: int | None = None,
    scheduler: str | None = None,
    observer: Observer | None = None,
) -> Corrected:
    """Write each image of a store, white-balanced by one estimator, as `out/<image>.png`.

    `linear` is 16-bit linear RGB and `preview` is 8-bit sRGB. The estimator's own map, or its
    superpixels' estimates smoothed along edges, are used where there are any, unless `local` is
    false. `maps` and `labels` also write `<image>.map.png` and `<image>.labels.png`.
    """
    published, folder = Published.open(store, commit), absolute(out)
    gallery = published.gallery
    roster, chosen = gallery.roster, gallery.estimator(estimator)
    if format not in get_args(Format):
        raise InputError(f"There is no format {format!r}. Use 'linear' or 'preview'.")
    if not roster.has_pixels:
        raise InputError(f"{published.store.location} holds no pixels. Run it on a dataset first.")
    if labels:
        published.path("superpixel")
    for place in (gallery.settings.dataset, published.store.location):
        if any(f"{folder}/{image}".startswith(f"{place}/") for image in roster.image):
            raise InputError(f"--out {folder} would write into {place}. Choose another folder.")
    written: list[Receipt] = []

    def tasks() -> Iterator[Task]:
        for cohort in np.unique(gallery.cohorts[roster.readable]):
            rows = np.flatnonzero(gallery.cohorts == cohort)
            for batch in pixel_batches(roster, rows, executor, gallery.settings.superpixels):
                lighting = gallery.lighting(chosen, batch, local=local)
                yield Task(partial(_write, lighting, folder, format, maps, labels), len(batch))

    total = len(roster.readable)
    executor = Executor(published.store, observer or Observer(), client, workers, scheduler)
    with executor, storage_errors():
        executor.run(
            Step("correct", f"Correct {counted(total, 'image')}.", total, tasks), written.append
        )
    paths = {receipt["image"]: receipt["path"] for receipt in written}
    known = published.commit.failures
    return Corrected(
        [paths[image] for image in roster.image if image in paths],
        {
            image: known.get(image) or known.get(source) or f"{chosen.label} has no estimate for it"
            for image, source in zip(roster.image, roster.source, strict=True)
            if image not in paths
        },
    )


def _write(
    lighting: Lighting, folder: str, format: Format, maps: bool, labels: bool
) -> list[Receipt]:
    if not is_remote(folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
    written = []
    for view, lights in lighting:
        if not np.isfinite(lights).any():
            continue
        # A manifest may name files above its own folder; their copies must stay inside this one.
        parts = PurePosixPath(view.shot.image).parts
        stem = "/".join({"..": "__", "/": "_"}.get(part, part) for part in parts)
        whole = replace(view.preprocessing, max_size=None)
        frame = prepare(view.layers["pixels"], whole, view.layers.get("exclude"))
        if format == "linear":
            pictures = {"": to_linear16(frame, lights)}
        else:
            pictures = {"": to_preview(frame, lights, view.colour_matrix)}
        if maps:
            units = np.nan_to_num(resize_map(lights, frame.shape))
            pictures[".map"] = np.rint(units * 65535).astype(np.uint16)
        if labels and (regions := view.at("superpixel").labels) is not None:
            # With `max_size` they were cut from a smaller copy.
            sizes = zip(frame.shape, regions.shape, strict=True)
            nearest = np.ix_(*(np.arange(full) * small // full for full, small in sizes))
            pictures[".labels"] = regions.astype(np.uint16)[nearest]
        for kind, picture in pictures.items():
            # A photograph has no repeats to find, and looking for them takes most of the time.
            encoded = png_encode(picture, level=1, filter=PNG.FILTER.SUB, strategy=PNG.STRATEGY.RLE)
            connect(folder).put(f"{stem}{kind}.png", bytes(encoded))
        written.append({"image": view.shot.image, "path": f"{folder}/{stem}.png"})
    return written
