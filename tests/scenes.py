"""Small generated datasets with known lights."""

import csv

import numpy as np
from imagecodecs import png_encode

from ccdist.launch import launch
from ccdist.pipeline.observer import Observer
from ccdist.pipeline.published import open_results
from ccdist.pipeline.settings import make_request

SHAPE = (24, 32)


def light(seed):
    warmth = np.random.default_rng([1, seed]).uniform(-0.5, 0.5)
    return np.array([0.6 * np.exp(warmth), 1, 0.6 * np.exp(-warmth)])


def scene(seed, lights=None):
    """Coloured tiles with some grain, under one light or a map of lights."""
    random = np.random.default_rng(seed)
    tiles = random.uniform(0.1, 1, (6, 8, 1)) * random.uniform(0.5, 1, (6, 8, 3))
    surface = tiles.repeat(4, 0).repeat(4, 1) * random.uniform(0.9, 1, (*SHAPE, 1))
    return (surface * (light(seed) if lights is None else lights) * 30000).astype(np.uint16)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(png_encode(pixels))


def write_manifest(folder, rows):
    with (folder / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)


def write_dataset(folder, count, first=0, **columns):
    """Images `first` to `first + count`. Each column is a function of the image's number."""
    rows = []
    for number in range(first, first + count):
        name = f"{number:03}.png"
        if not (folder / name).exists():
            save(folder / name, scene(number))
        truth = dict(zip("rgb", light(number), strict=True))
        rows.append({"image": name, **truth, **{k: f(number) for k, f in columns.items()}})
    write_manifest(folder, rows)
    return rows


def write_two_light_dataset(folder, count, tint=lambda number: 1):
    """Each image has one light on its left half and another on its right."""
    rows = []
    for number in range(count):
        lights = np.empty((*SHAPE, 3))
        lights[:, :16], lights[:, 16:] = light(number), light(number + 1000)
        save(folder / f"{number:03}.png", scene(number, lights))
        np.save(folder / f"{number:03}_truth.npy", lights * tint(number))
        names = {"image": f"{number:03}.png", "truth_map": f"{number:03}_truth.npy"}
        rows.append({**names, "fold": number % 3, "scene": number % 3})
    write_manifest(folder, rows)


class Diary(Observer):
    """Remembers how much work each step did, and what was said."""

    def __init__(self):
        self.work, self.said = {}, []

    def begin(self, step, total):
        self.work[step] = self.work.get(step, 0) + total

    def note(self, text):
        self.said.append(text)

    warn = note


class Bench:
    """A dataset folder and a store, run on the shared cluster."""

    def __init__(self, folder, client):
        self.dataset, self.store, self.client = folder / "images", folder / "out.ccdist", client
        self.dataset.mkdir(parents=True)

    def run(self, diary=None, **settings):
        self.diary = diary or Diary()
        request = make_request(self.dataset, **{"store": self.store, **settings})
        self.outcome = launch(request, self.diary, self.client)
        return open_results(request.store).load()

    @property
    def work(self):
        return self.diary.work
