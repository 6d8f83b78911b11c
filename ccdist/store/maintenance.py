"""Finding damage, and freeing the space of what no commit needs."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import get_args

from ccdist.exceptions import DamagedError, InputError
from ccdist.store.arrays import checked, open_array
from ccdist.store.commits import (
    commit_numbers,
    commit_path,
    find_commit,
    load_commit,
    pinned_numbers,
)
from ccdist.store.objects import Kind, Store, object_of
from ccdist.store.snapshots import open_snapshot

GRACE = timedelta(days=7)


@dataclass(frozen=True)
class Freed:
    commits: int
    objects: int
    size: int


def verify(store: Store) -> tuple[int, dict[str, str]]:
    """Read every chunk. Returns the number of objects, and what is wrong with each damaged one.

    Damaged objects lose their receipts, so the next run makes them again.
    """
    newest = find_commit(store)
    for number in commit_numbers(store):
        load_commit(store, number)
    names = sorted({*store.names(), *newest.objects})
    with ThreadPoolExecutor(4) as pool:
        faults = pool.map(lambda name: _fault(store, name), names)
        damaged = {name: fault for name, fault in zip(names, faults, strict=True) if fault}
    for name in damaged:
        store.retire(name)
    return len(names), damaged


def _fault(store: Store, name: str) -> str | None:
    receipts = store.receipts([name])
    if not receipts:
        return "its receipt is missing or damaged"
    try:
        if name.startswith("snapshots/"):
            open_snapshot(store, name, lazy=False)
        with checked(store, name):
            for path in receipts[0]["arrays"]:
                array = open_array(store, f"{name}/{path}")
                for block in product(*map(range, array.cdata_shape)) if array.size else ():
                    array.get_block_selection(block)
    except DamagedError as error:
        return error.cause
    return None


def collect_garbage(store: Store, keep: int = 5, *, grace: timedelta = GRACE) -> Freed:
    """Delete all but the last `keep` commits, the pinned ones, and what they name.

    Anything younger than `grace` stays too, for runs under way and readers that are still open.
    """
    if keep < 1:
        raise InputError(f"keep={keep} would delete every result. Keep at least 1 commit.")
    find_commit(store)
    cutoff = datetime.now(UTC) - grace
    files: dict[str, list] = defaultdict(list)
    for each in store.files.list().collect():
        files[object_of(each["path"])].append(each)

    def is_old(name: str) -> bool:
        return name in files and all(each["last_modified"] < cutoff for each in files[name])

    numbers = commit_numbers(store)
    kept = {n for n in numbers if n in numbers[-keep:] or not is_old(commit_path(n))}
    kept |= pinned_numbers(store) & set(numbers)
    needed = {name for number in kept for name in load_commit(store, number).objects}
    # Files that were only touched get new stacks but no new commit.
    published = files[commit_path(numbers[-1])][0]["last_modified"]
    stacks = (name for name in files if name.startswith("stacks/"))
    needed |= {name for name in stacks if files[name][0]["last_modified"] > published}
    garbage = [
        name
        for name in files
        if name.split("/")[0] in get_args(Kind) and not name.endswith("zarr.json")
        if name not in needed and is_old(name)
    ]
    # Commits go first and data last, so that whatever is still named is still whole.
    for number in set(numbers) - kept:
        store.files.delete(commit_path(number))
    for name in garbage:
        store.retire(name)
        if data := [each["path"] for each in files[name] if each["path"].startswith(name)]:
            store.files.delete(data)
    size = sum(each["size"] for name in garbage for each in files[name])
    return Freed(len(numbers) - len(kept), len(garbage), size)
