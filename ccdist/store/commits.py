"""Commits: `commits/<n>.json` names what counts. Each is created exclusively and never changed."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

from ccdist.exceptions import CcdistError, InputError
from ccdist.store.objects import FORMAT, Store


@dataclass(frozen=True, kw_only=True)
class Commit:
    """One published state of a store. docs/store.md describes each field."""

    format: int = FORMAT
    number: int
    created: str
    fingerprint: str
    settings: dict[str, Any]
    versions: dict[str, str]
    attrs: dict[str, str]
    images: int
    failures: dict[str, str]
    snapshots: dict[str, str]
    roster: str
    imports: dict[str, str]
    recipe: Literal["untrained", "one_light", "several_lights"]
    cohorts: list[dict[str, Any]]
    labels: list[str]
    objects: list[str]


def commit_numbers(store: Store) -> list[int]:
    stems = (path.removeprefix("commits/").removesuffix(".json") for path in store.paths("commits"))
    return sorted(int(stem) for stem in stems if stem.isdecimal())


def commit_path(number: int) -> str:
    return f"commits/{number}.json"


def latest_commit(store: Store) -> Commit | None:
    numbers = commit_numbers(store) if store.exists() else []
    return load_commit(store, numbers[-1]) if numbers else None


def find_commit(store: Store, number: int | None = None) -> Commit:
    """The numbered commit, or the newest, of a store that a user named."""
    if not store.exists():
        raise InputError(
            f"{store.location} is not a ccdist store. Give the store that `ccdist run` printed."
        )
    numbers = commit_numbers(store)
    if not numbers:
        raise InputError(f"{store.location} has no results yet. Let `ccdist run` finish.")
    if number is not None and number not in numbers:
        raise InputError(
            f"{store.location} has no commit {number}. `ccdist store log` lists its commits, "
            f"from {numbers[0]} to {numbers[-1]}."
        )
    return load_commit(store, numbers[-1] if number is None else number)


def load_commit(store: Store, number: int) -> Commit:
    try:
        fields = json.loads(store.read(commit_path(number)))
        store.check_format(fields["format"])
        return Commit(**fields)
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as cause:
        raise CcdistError(
            f"{store.location}/{commit_path(number)} is damaged ({cause}). "
            "Restore it from a backup, or delete it to go back to the commit before."
        ) from cause


def try_commit(store: Store, commit: Commit) -> bool:
    """Publish a commit. False means that another run took its number first."""
    return store.claim(commit_path(commit.number), json.dumps(asdict(commit), indent=1).encode())


def pin_commit(store: Store, number: int) -> None:
    """Keep a commit from `gc` until the file `pins/<number>` is deleted."""
    if number not in pinned_numbers(store):
        store.files.put(f"pins/{number}", b"")


def pinned_numbers(store: Store) -> set[int]:
    names = (path.removeprefix("pins/") for path in store.paths("pins"))
    return {int(name) for name in names if name.isdecimal()}
