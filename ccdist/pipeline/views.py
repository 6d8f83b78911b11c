"""Loading a row's pixels as a frame, with its truth map and superpixels."""

import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

import numpy as np

from ccdist.core.frame import Frame, Preprocessing, prepare
from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.datasets.catalogue import Entry
from ccdist.datasets.reading import read_catalogue
from ccdist.exceptions import CcdistError
from ccdist.pipeline.ingest import decode
from ccdist.pipeline.roster import Roster
from ccdist.pipeline.settings import Settings
from ccdist.store.objects import Store
from ccdist.store.parts import Selection
from ccdist.store.schema import Level
from ccdist.store.stacks import Layers, read_block


class Shot(NamedTuple):
    """Where a row's pixels lie. `entry` is set where they stay in the dataset."""

    image: str
    key: int
    pixels: int
    stack: str
    block: int
    slot: int
    form: str
    entry: Entry | None


@dataclass
class View:
    """One image, ready for estimators. Each part is made when it is first asked for."""

    shot: Shot
    layers: Layers
    settings: Settings
    labels: np.ndarray | None = None
    given: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def preprocessing(self) -> Preprocessing:
        return _parse_form(self.shot.form)["preprocessing"]

    @property
    def colour_matrix(self) -> np.ndarray | None:
        matrix = _parse_form(self.shot.form)["matrix"]
        return None if matrix is None else np.array(matrix)

    @cached_property
    def frame(self) -> Frame:
        return prepare(self.layers["pixels"], self.preprocessing, self.layers.get("exclude"))

    @cached_property
    def regions(self) -> Regions | None:
        """Its superpixels, if the run has any."""
        from ccdist.core.superpixels import segment

        if self.labels is not None:
            labels = self.labels.reshape(self.frame.shape).astype(np.int32)
            return Regions(labels, int(self.labels.max()) + 1)
        count, segmenter = self.settings.superpixels, self.settings.segmenter
        return segment(self.frame, count, segmenter) if count else None

    def at(self, level: Level) -> Regions:
        return WHOLE_IMAGE if level == "image" else self.regions or WHOLE_IMAGE

    @cached_property
    def truth_map(self) -> np.ndarray | None:
        """Unit lights at the frame's size, relit like the frame, and NaN where not scored."""
        from ccdist.core.maps import resize_map

        if "truth_map" not in self.layers:
            return None
        lights = self.layers["truth_map"] * np.array(self.preprocessing.gains, np.float32)
        if "score_mask" in self.layers:
            lights[~self.layers["score_mask"]] = np.nan
        return resize_map(lights, self.frame.shape)


@dataclass(frozen=True)
class Album:
    """Some rows' images, in a form that a task can carry. `labels` are their stored superpixels."""

    store: Store
    settings: Settings
    shots: Sequence[Shot]
    labels: Selection | None = None

    def __iter__(self) -> Iterator[View]:
        labels = self.labels.read_table(self.store)["labels"] if self.labels else None
        for number, (shot, layers) in enumerate(zip(self.shots, self._layers(), strict=True)):
            yield View(shot, layers, self.settings, None if labels is None else labels[number])

    def _layers(self) -> Iterator[Layers]:
        """The next block is read meanwhile, so that a worker does not wait for the disk or S3."""
        runs = [list(run) for _, run in groupby(self.shots, lambda shot: (shot.stack, shot.block))]
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(self._read, runs[0][0])
            for run, following in zip_longest(runs, runs[1:]):
                block = coming.result()
                if following:
                    coming = reader.submit(self._read, following[0])
                for shot in run:
                    stored = {name: array[shot.slot] for name, array in block.items()}
                    yield stored or self._decode(shot)

    def _read(self, shot: Shot) -> Layers:
        layers = _parse_form(shot.form)["layers"] if shot.block >= 0 else []
        return read_block(self.store, shot.stack, shot.block, layers)

    def _decode(self, shot: Shot) -> Layers:
        dataset = str(self.settings.dataset)
        layers, record = decode(dataset, shot.entry) if shot.entry else ({}, {})
        if not layers or int(record["pixels"], 16) != shot.pixels:
            raise CcdistError(
                f"{shot.image} in {dataset} has changed or gone since it was catalogued"
                f" ({record.get('cause', 'its pixels differ')}). Run again."
            )
        return layers


def uncopied_entries(roster: Roster, settings: Settings) -> dict[str, Entry]:
    """The dataset's entries by name, if a saved roster's pixels stayed there."""
    if not settings.dataset or (roster.block[roster.readable] >= 0).all():
        return {}
    catalogue = read_catalogue(settings.dataset, layout=settings.layout, truth=settings.truth)
    return {entry.name: entry for entry in catalogue.entries}


def shots_of(roster: Roster, rows: np.ndarray, entries: Mapping[str, Entry]) -> list[Shot]:
    sources = zip(roster.source[rows], roster.block[rows], strict=True)
    uncopied = [entries.get(source) if block < 0 else None for source, block in sources]
    columns = (getattr(roster, name)[rows].tolist() for name in Shot._fields[:-1])
    return [Shot(*values) for values in zip(*columns, uncopied, strict=True)]


@lru_cache(maxsize=256)
def _parse_form(text: str) -> dict[str, Any]:
    form = json.loads(text)
    settings = form["preprocessing"]
    return form | {"preprocessing": Preprocessing(**settings | {"gains": tuple(settings["gains"])})}
