"""The roster: one row for each image of a run, with its truth, its key and where its pixels lie."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import Any

import numpy as np
import xxhash

from ccdist.core.angles import unit
from ccdist.core.frame import Preprocessing
from ccdist.core.keys import digest
from ccdist.core.status import Status
from ccdist.datasets.catalogue import Entry
from ccdist.datasets.levels import preprocessing_for
from ccdist.exceptions import InputError, suggest
from ccdist.pipeline.ingest import Record
from ccdist.pipeline.settings import Settings
from ccdist.store.objects import Store
from ccdist.store.tables import read_table, write_table

STANDARD_COLUMNS = ("scene", "illuminant", "camera", "fold")
Lights = Mapping[str, tuple[float, float, float]]
UNKNOWN = (np.nan,) * 3


@dataclass(frozen=True)
class Roster:
    """Arrays with one entry for each row. A relit image has a row for each light."""

    image: np.ndarray
    key: np.ndarray  # uint64 digest of name, content and preprocessing
    truth: np.ndarray
    has_map: np.ndarray
    status: np.ndarray  # OK, or why the image could not be read
    source: np.ndarray  # the dataset's name for the image
    file_size: np.ndarray
    pixels: np.ndarray  # uint64 digest, equal for duplicates
    area: np.ndarray
    stack: np.ndarray
    block: np.ndarray  # -1 where the pixels were not copied
    slot: np.ndarray
    form: np.ndarray  # JSON: layers, preprocessing and colour matrix; "" without pixels
    columns: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.image)

    @property
    def readable(self) -> np.ndarray:
        return np.flatnonzero(self.status == Status.OK)

    @property
    def labelled(self) -> np.ndarray:
        """bool: readable, with a known light."""
        return np.isfinite(self.truth[:, 0]) & (self.status == Status.OK)

    @property
    def scenes(self) -> np.ndarray:
        """The dataset's own scenes, also where relighting has made each image a scene."""
        return self.columns.get("source_scene", self.columns["scene"])

    @property
    def has_pixels(self) -> bool:
        return bool(self.area.any())

    def content_key(self) -> str:
        """Changes with anything that a snapshot shows of the rows."""
        columns = {name: values.tolist() for name, values in sorted(self.columns.items())}
        return digest(self.key, self.truth, self.status, columns)

    def save(self, store: Store, cohort: np.ndarray) -> str:
        table = {each.name: getattr(self, each.name) for each in fields(self)[:-1]}
        table |= {f"column_{number}": each for number, each in enumerate(self.columns.values())}
        names = list(self.columns)
        return write_table(store, "tables", table | {"cohort": cohort}, columns=names)["name"]

    @classmethod
    def load(cls, store: Store, name: str) -> tuple["Roster", np.ndarray]:
        """A saved roster, and the number of the cohort that each row was in."""
        table, receipt = read_table(store, name)
        table = {k: v.astype(object) if v.dtype.kind == "T" else v for k, v in table.items()}
        columns = {each: table.pop(f"column_{n}") for n, each in enumerate(receipt["columns"])}
        cohort = table.pop("cohort")
        return cls(**table, columns=columns), cohort


def name_keys(names: Sequence[str] | np.ndarray) -> np.ndarray:
    return np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in names], np.uint64)


def overrides(settings: Settings) -> dict[str, Any]:
    """The user's word on how to read pixel values."""
    return settings.model_dump(include={"black_level", "white_level", "encoding", "exclude_zeros"})


def build_roster(
    entries: Sequence[Entry], records: Sequence[Record], settings: Settings, lights: Lights | None
) -> Roster:
    given, lighting = overrides(settings), lights or {"": (1.0, 1.0, 1.0)}

    @cache
    def form_of(base: Preprocessing, gains: tuple, layers: tuple, matrix: str) -> tuple[str, str]:
        chosen = {"gains": gains, "mask_fill": settings.mask_fill, "max_size": settings.max_size}
        preprocessing = asdict(base) | chosen
        form = {"layers": layers, "preprocessing": preprocessing, "matrix": json.loads(matrix)}
        return json.dumps(form), digest(preprocessing)

    forms, keys, images, columns = [], [], [], []
    for entry, record in zip(entries, records, strict=True):
        facts = record.get("facts")
        base = preprocessing_for(entry, facts, **given) if facts else None
        for light, gains in lighting.items():
            form = shaping = ""
            if facts:
                matrix = json.dumps(facts.get("colour_matrix"))
                form, shaping = form_of(base, gains, tuple(record["layers"]), matrix)
            forms.append(form)
            images.append(f"{entry.name}@{light}" if lights else entry.name)
            keys.append(f"{images[-1]}\0{record.get('content')}{shaping}")
            columns.append(_relit_columns(entry, light) if lights else entry.columns)

    def per_light(values: list, dtype: type) -> np.ndarray:
        return np.array(values, dtype).repeat(len(lighting), axis=0)

    def recorded(name: str, default: object, dtype: type) -> np.ndarray:
        return per_light([record.get(name, default) for record in records], dtype)

    stated = per_light([entry.truth or UNKNOWN for entry in entries], float)
    truth = np.where(np.isnan(stated), recorded("truth", UNKNOWN, float), stated)
    return Roster(
        image=np.array(images, object),
        key=name_keys(keys),
        truth=unit(truth * np.tile(list(lighting.values()), (len(entries), 1))),
        has_map=per_light([entry.truth_map is not None for entry in entries], bool),
        status=recorded("status", Status.OK, np.uint8),
        source=per_light([entry.name for entry in entries], object),
        file_size=per_light([entry.file.size for entry in entries], np.int64),
        pixels=per_light([int(record.get("pixels", "0"), 16) for record in records], np.uint64),
        area=recorded("area", 0, np.int64),
        stack=recorded("stack", "", object),
        block=recorded("block", -1, np.int32),
        slot=recorded("slot", 0, np.int32),
        form=np.array(forms, object),
        columns=gather_columns(columns),
    )


def roster_without_pixels(names: Sequence[str], truth: np.ndarray | None) -> Roster:
    """The rows of a store that holds imported results only."""
    count = len(names)
    image, blank = np.array(names, object), np.full(count, "", object)
    keys, zeros = name_keys(names), np.zeros(count, np.int32)
    return Roster(
        image=image,
        key=keys,
        truth=np.full((count, 3), np.nan) if truth is None else unit(truth),
        has_map=np.zeros(count, bool),
        status=np.zeros(count, np.uint8),
        source=image,
        file_size=zeros,
        pixels=keys,
        area=zeros,
        stack=blank,
        block=zeros - 1,
        slot=zeros,
        form=blank,
        columns=dict.fromkeys(STANDARD_COLUMNS, blank),
    )


def gather_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Columns of numbers with NaN, or of text with "", where a row has no value."""
    columns = {}
    for name in dict.fromkeys((*STANDARD_COLUMNS, *(name for row in rows for name in row))):
        values = [row.get(name, "") for row in rows]
        if name in STANDARD_COLUMNS or any(isinstance(each, str) and each for each in values):
            columns[name] = np.array([str(each) for each in values], object)
        else:
            columns[name] = np.array([np.nan if each == "" else each for each in values], float)
    return columns


def matching(
    flag: str, conditions: Mapping[str, list[str]], columns: Mapping[str, np.ndarray]
) -> np.ndarray:
    """bool: the rows that have one of the wanted values in every named column."""
    matches = np.ones(len(columns["scene"]), bool)
    for name, wanted in conditions.items():
        if name not in columns:
            raise InputError(f"{flag}: there is no column {name!r}. {suggest(name, columns)}")
        values = columns[name]
        if values.dtype.kind == "f":
            values = np.array([f"{value:.12g}" for value in values], object)
            wanted = [each.removesuffix(".0") for each in wanted]
        present = dict.fromkeys(values)
        for value in wanted:
            if value not in present:
                raise InputError(f"{flag}: no image has {name}={value}. {suggest(value, present)}")
        matches &= np.isin(values, wanted)
    if not matches.any():
        raise InputError(f"{flag}: no image meets all of {dict(conditions)}. Loosen one.")
    return matches


def _relit_columns(entry: Entry, light: str) -> dict[str, Any]:
    """Each source image becomes a scene; what the dataset called it is kept under another name."""
    moved = {f"source_{k}": entry.columns[k] for k in ("scene", "illuminant") if k in entry.columns}
    return {**entry.columns, **moved, "scene": entry.name, "illuminant": light}
