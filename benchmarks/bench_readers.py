"""Decoding, ingest, listing and import, each beside the fastest plain way to do the same."""

import io
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pandas as pd
import tifffile
from PIL import Image

from benchmarks.harness import Figure, best_times
from benchmarks.images import photo
from ccdist.core.keys import digest
from ccdist.datasets.imports import read_estimates
from ccdist.datasets.pictures import load_picture
from ccdist.datasets.reading import read_catalogue
from ccdist.store.objects import Store
from ccdist.store.stacks import StackWriter

FILES = 100_000
ROWS = 1_000_000


def figures() -> Iterator[Figure]:
    cv2.setNumThreads(1)
    for measure in (_decoding, _ingest, _listing, _importing):
        with tempfile.TemporaryDirectory() as folder:
            yield from measure(Path(folder))


def _decoding(folder: Path) -> Iterator[Figure]:
    deep, shallow = photo(1460, 2193), photo(1460, 2193, np.uint8)
    (folder / "16-bit PNG.png").write_bytes(imagecodecs.png_encode(deep, level=1))
    (folder / "8-bit PNG.png").write_bytes(imagecodecs.png_encode(shallow, level=1))
    tifffile.imwrite(folder / "16-bit TIFF.tif", deep)
    Image.fromarray(shallow).save(folder / "JPEG.jpg", quality=92)
    for entry in read_catalogue(str(folder)).entries:
        ours, peer = best_times(
            partial(load_picture, str(folder), entry),
            partial(cv2.imread, str(folder / entry.file.path), cv2.IMREAD_UNCHANGED),
        )
        yield Figure(f"load a 3 MP {entry.name}", ours, peer="cv2.imread", peer_value=peer)


def _ingest(folder: Path) -> Iterator[Figure]:
    path = folder / "a.png"
    path.write_bytes(imagecodecs.png_encode(photo(1460, 2193) >> 2, level=1))
    (entry,) = read_catalogue(str(folder)).entries
    (folder / "a.ccdist").mkdir()
    store = Store(str(folder / "a.ccdist"))

    def ingest() -> None:
        picture, writer = load_picture(str(folder), entry), StackWriter(store)
        writer.add({"pixels": picture.pixels}, {"content": digest(picture.pixels)})
        writer.flush()

    ours, peer = best_times(ingest, lambda: imagecodecs.png_decode(path.read_bytes()))
    yield Figure(
        "decode, hash and store a 3 MP 16-bit PNG",
        ours,
        peer="libpng decoding alone",
        peer_value=peer,
        target="at most 1.6x the time",
    )


def _listing(folder: Path) -> Iterator[Figure]:
    names = [f"{index:06}" for index in range(FILES)]

    def walk() -> list[os.stat_result]:
        return [item.stat() for item in os.scandir(folder)]

    def figure(layout: str) -> Figure:
        ours, peer = best_times(partial(read_catalogue, str(folder)), walk, repeats=1)
        work = f"catalogue {FILES:,} images, {layout}"
        return Figure(work, ours, peer="os.scandir and stat alone", peer_value=peer)

    for name in names:
        (folder / f"{name}.png").touch()  # empty, since no pixels may be read
    yield figure("plain folder")
    rows = "".join(f"{name}.png,0.3,0.5,0.2,{name[:4]}\n" for name in names)
    (folder / "manifest.csv").write_text(f"image,r,g,b,scene\n{rows}")
    yield figure("manifest")
    (folder / "manifest.csv").unlink()
    for name in names:
        (folder / f"{name}.txt").write_text("0.3\n0.5\n0.2\n")
    yield figure("FFCC sidecars")


def _importing(folder: Path) -> Iterator[Figure]:
    text = io.StringIO("image,r,g,b\n")
    text.seek(0, io.SEEK_END)
    for index, (red, green, blue) in enumerate(np.random.default_rng(0).random((ROWS, 3)).tolist()):
        text.write(f"{index:07}.png,{red:.8f},{green:.8f},{blue:.8f}\n")
    path = folder / "estimates.csv"
    path.write_text(text.getvalue())
    ours, peer = best_times(
        partial(read_estimates, [str(path)]), partial(pd.read_csv, path), repeats=1
    )
    yield Figure(f"read {ROWS:,} estimates from CSV", ours, peer="pandas.read_csv", peer_value=peer)
