"""The ingest stage: decode the files that the store has not seen, and stack their pixels."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from obstore.exceptions import BaseError as StorageError

from ccdist.core.angles import unit
from ccdist.core.keys import digest
from ccdist.core.status import Status
from ccdist.datasets.catalogue import Entry
from ccdist.exceptions import CcdistError, InputError
from ccdist.locations import is_remote
from ccdist.pipeline.batching import batches
from ccdist.pipeline.executor import Executor, Step, Task
from ccdist.pipeline.observer import counted
from ccdist.pipeline.settings import Settings
from ccdist.store.objects import Receipt, Store
from ccdist.store.stacks import StackWriter

FILES_PER_TASK = 512
BYTES_PER_TASK = 160 << 20
LAYERS = ("pixels", "exclude", "truth_map", "score_mask")
CRASH = "it crashed the worker, also when run alone"

# What ingest learned of one image: its digests, facts and place, or a `status` and `cause`.
Record = dict[str, Any]


def known_records(store: Store, settings: Settings, *, retry_failed: bool) -> dict[str, Record]:
    """The records of earlier runs, by source key.

    A file's size and time vouch for it only in the place where it was read.
    """
    copied = settings.copy_pixels
    records: dict[str, Record] = {}
    for receipt in store.receipts(store.names("stacks")) if store.exists() else ():
        if receipt["dataset"] != settings.dataset:
            continue
        for source, record in records_of(receipt).items():
            if "cause" in record:
                if not (retry_failed or record["may_pass"]):
                    records.setdefault(source, record)
            elif "block" in record or (not copied and "block" not in records.get(source, ())):
                records[source] = record
    return records


def records_of(receipt: Receipt) -> dict[str, Record]:
    return {key: {"stack": receipt["name"], **each} for key, each in receipt["images"].items()}


def unseen(entries: Sequence[Entry], records: Mapping[str, Record]) -> list[Entry]:
    """The entries to decode. Of several that name the same files, one is enough."""
    by_source = {entry.source_key: entry for entry in entries}
    return [entry for source, entry in by_source.items() if source not in records]


def ingest_step(executor: Executor, dataset: str, entries: Sequence[Entry], copy: bool) -> Step:
    store = executor.store

    def task(some: Sequence[Entry]) -> Task:
        return Task(
            partial(ingest, store, dataset, some, copy),
            len(some),
            lambda: [task([entry]) for entry in some] if some[1:] else [],
            partial(_record_crash, store, dataset, some[0]),
        )

    def tasks() -> Iterator[Task]:
        sizes = np.array([entry.file.size for entry in entries])
        for batch in batches(np.maximum(sizes / BYTES_PER_TASK, 1 / FILES_PER_TASK), executor):
            yield task([entries[number] for number in batch])

    return Step("ingest", f"Ingest {counted(len(entries), 'image')}.", len(entries), tasks)


def ingest(store: Store, dataset: str, entries: Sequence[Entry], copy: bool) -> list[Receipt]:
    if not (is_remote(dataset) or Path(dataset).is_dir()):
        raise CcdistError(
            f"A worker cannot see the dataset {dataset}. "
            "Mount it at the same path on every worker, or keep it on s3://."
        )
    stack = StackWriter(store)
    records = {}
    for entry in entries:
        layers, records[entry.source_key] = decode(dataset, entry)
        if layers and copy:
            stack.add(layers, records[entry.source_key])
    stack.flush()
    return [store.vouch(stack.name, arrays=stack.arrays, images=records, dataset=dataset)]


def decode(dataset: str, entry: Entry) -> tuple[dict[str, np.ndarray], Record]:
    """An image's arrays and record. If it cannot be read, no arrays and the cause."""
    from ccdist.datasets.pictures import load_picture

    try:
        picture = load_picture(dataset, entry)
    except InputError as error:
        return {}, _failure(Status.UNREADABLE, str(error))
    except (OSError, StorageError, MemoryError) as error:
        if is_remote(dataset) and not isinstance(error, FileNotFoundError | MemoryError):
            raise  # an outage is no fault of this image
        cause = f"{entry.file.path}: {str(error).partition(chr(10))[0] or 'out of memory'}"
        return {}, _failure(Status.UNREADABLE, cause, may_pass=True)
    layers = {name: array for name in LAYERS if (array := getattr(picture, name)) is not None}
    pixels = digest(picture.pixels)
    record = {
        "pixels": pixels,
        "content": digest(pixels, list(layers), *list(layers.values())[1:]),
        "layers": list(layers),
        "area": picture.pixels.shape[0] * picture.pixels.shape[1],
        "facts": picture.facts,
    }
    if picture.truth_map is not None:
        known = np.isfinite(picture.truth_map).all(axis=-1)
        known &= True if picture.score_mask is None else picture.score_mask
        record["truth"] = unit(np.nansum(unit(picture.truth_map[known]), axis=0)).tolist()
    return layers, record


def _failure(status: Status, cause: str, *, may_pass: bool = False) -> Record:
    return {"status": int(status), "cause": cause, "may_pass": may_pass}


def _record_crash(store: Store, dataset: str, entry: Entry) -> list[Receipt]:
    images = {entry.source_key: _failure(Status.CRASHED, f"{entry.file.path}: {CRASH}")}
    return [store.vouch(store.new_name("stacks"), arrays=[], images=images, dataset=dataset)]
