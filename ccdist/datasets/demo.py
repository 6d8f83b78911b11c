"""The demo's dataset: synthetic scenes, coloured by measured reflectances, lights and a camera."""

import csv
import io
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ccdist.datasets import spectra
from ccdist.datasets.still_life import arrange

SHAPE = (128, 192)
WHITE = 65535
# Each scene's ColorChecker patches: the tiles, the wall, then more for the balls and cards.
SCENES = {
    "autumn": (0, 20, 6, 11, 14, 3, 15),
    "carnival": (22, 19, 12, 13, 14, 15, 16, 17),
    "garden": (3, 2, 10, 13, 15, 8, 4),
    "harbour": (7, 20, 17, 2, 6, 12, 5),
    "nursery": (5, 1, 4, 15, 8, 2, 10),
    "orchard": (10, 21, 14, 6, 13, 11, 9),
    "studio": (23, 20, 21, 14, 18, 12, 11),
    "theatre": (9, 4, 16, 11, 14, 17, 1),
}
ILLUMINANTS = ("A", "D50", "D75", "FL2", "LED-B2")
PAIRS = (("A", "D75"), ("D50", "LED-B2"))  # each scene is also lit by these two at once
COLUMNS = ("image", "r", "g", "b", "truth_map", "scene", "illuminant", "camera", "lights")


def write_demo(folder: str | os.PathLike[str]) -> None:
    """Write 16-bit PNGs and their manifest.csv. Files that are already right are left alone."""
    for name, content in _files():
        path = Path(folder, name)
        if not (path.is_file() and path.read_bytes() == content):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _files() -> Iterator[tuple[str, bytes]]:
    charts = {name: spectra.chart_rgb(name) for name in ILLUMINANTS}
    colours = {name: spectra.light_rgb(name) for name in ILLUMINANTS}
    manifest = io.StringIO()
    rows = csv.DictWriter(manifest, COLUMNS, lineterminator="\n")
    rows.writeheader()
    for seed, (scene, patches) in enumerate(SCENES.items()):
        still_life, random = arrange(patches, SHAPE, seed), np.random.default_rng(seed)
        # Every other scene has the lamps of a pair the other way round.
        pairs = [pair[::-1] if seed % 2 else pair for pair in PAIRS]
        for lamps in [*((name, name) for name in ILLUMINANTS), *pairs]:
            illuminant = "+".join(sorted(set(lamps)))
            file = f"{scene}_{illuminant.replace('+', '_')}.png"
            lights = np.array([colours[name] for name in lamps])
            linear = still_life.photograph(np.array([charts[name] for name in lamps]), lights)
            yield f"images/{file}", _png(_expose(linear, random))
            if lamps[0] == lamps[1]:
                truth = dict(zip("rgb", map("{:.6f}".format, lights[0]), strict=True), lights="one")
            else:
                truth = {"truth_map": f"truth/{file}", "lights": "two"}
                light_map = still_life.light_map(lights)
                yield truth["truth_map"], _png(light_map / light_map.max(axis=-1, keepdims=True))
            names = {"scene": scene, "illuminant": illuminant, "camera": "synthetic Nikon D5100"}
            rows.writerow({"image": f"images/{file}", **truth, **names})
    yield "manifest.csv", manifest.getvalue().encode()


def _expose(linear: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Scale so that only the brightest highlights clip, and add photon noise."""
    linear = linear / np.percentile(linear, 99.97)
    return linear + np.sqrt(linear / 40_000) * random.standard_normal(linear.shape, np.float32)


def _png(linear: np.ndarray) -> bytes:
    from imagecodecs import png_encode

    return bytes(png_encode(np.rint(linear.clip(0, 1) * WHITE).astype(np.uint16), level=1))
