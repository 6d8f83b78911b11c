"""A look at every image of a dataset, before any computing."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from obstore.exceptions import BaseError as StorageError

from ccdist.core.frame import Preprocessing
from ccdist.datasets.catalogue import Catalogue, Entry
from ccdist.datasets.checks import Problem, find_problems, some
from ccdist.datasets.levels import preprocessing_for
from ccdist.datasets.pictures import load_picture
from ccdist.datasets.sheet import MAX_TILES, tile
from ccdist.exceptions import InputError

_THREADS = 4  # decoders release the GIL; each thread holds one image
_BATCH = 64


@dataclass(frozen=True, kw_only=True)
class Survey:
    """Each mapping is keyed by image name. `tiles` shows an even sample of the images."""

    catalogue: Catalogue
    facts: dict[str, dict[str, Any]]
    levels: dict[str, Preprocessing]
    unreadable: dict[str, str]
    tiles: dict[str, np.ndarray]
    problems: list[Problem]

    def summary(self) -> dict[str, str]:
        """What was found, as lines of text by topic."""
        catalogue, entries = self.catalogue, self.catalogue.entries
        facts, levels = self.facts.values(), self.levels.values()
        labelled = sum(bool(entry.truth or entry.truth_map) for entry in entries)
        truth = f"{labelled:,} of {len(entries):,} images, from {catalogue.truth_source}"
        lines = {
            "dataset": catalogue.location,
            "layout": catalogue.layout,
            "images": f"{len(entries):,}",
            "cameras": _tally(entry.columns.get("camera", "not named") for entry in entries),
            "shapes": _tally("{1} x {0}".format(*image["shape"]) for image in facts),
            "bit depth": _tally(_depth(image) for image in facts),
            "brightest value": f"{max((image['peak'] for image in facts), default=0):g}",
            "encoding": _tally(used.encoding for used in levels),
            "black level": _tally(f"{used.black_level:g}" for used in levels),
            "white level": _tally(
                "none" if used.white_level is None else f"{used.white_level:g}" for used in levels
            ),
            "masks": _tally(kind for entry in entries for kind in _masks(entry)),
            "truth": truth if labelled else "none",
            "folds": _tally(sorted(str(e.columns["fold"]) for e in entries if "fold" in e.columns)),
            "columns": ", ".join(sorted({name for entry in entries for name in entry.columns})),
            "missing": catalogue.missing
            and f"{len(catalogue.missing):,}: {some(catalogue.missing)}",
            "stray": catalogue.stray and f"{len(catalogue.stray):,}: {some(catalogue.stray)}",
        }
        return {topic: str(line or "none") for topic, line in lines.items()}


def survey(
    catalogue: Catalogue, *, advance: Callable[[], object] = lambda: None, **settings: Any
) -> Survey:
    """Decodes every image once, and calls `advance` after each.

    `settings` are the user's, as `preprocessing_for` takes them.
    """
    entries = catalogue.entries
    shown = {entries[round(at)].name for at in np.linspace(0, len(entries) - 1, MAX_TILES)}
    facts, levels, unreadable, tiles = {}, {}, {}, {}

    def look(entry: Entry) -> None:
        try:
            picture = load_picture(catalogue.location, entry)
        except InputError as error:
            unreadable[entry.name] = str(error)
        except (OSError, StorageError) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            unreadable[entry.name] = f"{entry.file.path}: cannot be read ({cause})."
        else:
            facts[entry.name] = picture.facts
            with suppress(InputError):  # `find_problems` reports levels that make no sense
                levels[entry.name] = preprocessing_for(entry, picture.facts, **settings)
                if entry.name in shown:
                    tiles[entry.name] = tile(picture, levels[entry.name])

    with ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1)) as pool:
        for start in range(0, len(entries), _BATCH):  # so that Ctrl-C has little to wait for
            for _ in pool.map(look, entries[start : start + _BATCH]):
                advance()
    return Survey(
        catalogue=catalogue,
        facts=dict(sorted(facts.items())),
        levels=dict(sorted(levels.items())),
        unreadable=dict(sorted(unreadable.items())),
        tiles=dict(sorted(tiles.items())),
        problems=find_problems(catalogue, facts, **settings),
    )


def _tally(values: Iterable[object]) -> str:
    """
    >>> _tally("abb")
    'a (1), b (2)'
    """
    return some([f"{value} ({count:,})" for value, count in Counter(values).items()], shown=10)


def _depth(facts: dict[str, Any]) -> str:
    dtype = np.dtype(facts["dtype"])
    return f"{8 * dtype.itemsize}-bit{' float' if dtype.kind == 'f' else ''}"


def _masks(entry: Entry) -> list[str]:
    kinds = {
        "chart": entry.chart,
        "file": entry.exclude or entry.include or entry.also_include,
        "zero pixels": entry.exclude_zeros,
        "scoring only": entry.score_mask,
    }
    return [kind for kind, present in kinds.items() if present]
