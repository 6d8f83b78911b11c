"""A store as a set of write-once objects, each vouched for by a receipt.

An object is a Zarr group with a name that is never used twice. Its receipt is written last, so an
object without one is unfinished and counts for nothing.
"""

import gzip
import json
import secrets
import time
import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from obstore.exceptions import AlreadyExistsError
from obstore.store import LocalStore, S3Store

from ccdist.exceptions import CcdistError, InputError
from ccdist.locations import connect, is_remote

FORMAT = 1
MARKER = "ccdist.json"
CLAIM_WAITS = (0, 0.1, 0.5, 2)  # seconds before each try
Kind = Literal["stacks", "parts", "models", "tables", "snapshots"]
Receipt = dict[str, Any]  # always holds the object's `name`


@dataclass(frozen=True)
class Store:
    """A folder or S3 prefix. It holds only its location, so it travels to workers freely."""

    location: str

    @property
    def files(self) -> LocalStore | S3Store:
        return connect(self.location)

    def exists(self) -> bool:
        """Whether there is a store here. One in a newer format is refused."""
        if not (is_remote(self.location) or Path(self.location).is_dir()):
            return False
        try:
            version = int(json.loads(self.read(MARKER))["format"])
        except FileNotFoundError:
            return False
        except (ValueError, KeyError, TypeError):
            raise CcdistError(
                f"{self.location}/{MARKER} is damaged. Restore it; it holds only the store's "
                f'format, such as {{"format": {FORMAT}}}.'
            ) from None
        self.check_format(version)
        return True

    def check_format(self, version: int) -> None:
        if version > FORMAT:
            raise InputError(
                f"{self.location} is in store format {version}, and this ccdist reads formats up "
                f"to {FORMAT}. Upgrade ccdist."
            )

    def check_vacant(self) -> None:
        """Refuse to start a store among other files, where `gc` might one day delete them."""
        path = Path(self.location)
        if is_remote(self.location):
            names = [each["path"] for each in next(iter(self.files.list(chunk_size=2)), [])]
        elif path.is_file():
            names = [path.name]
        else:
            names = [each.name for each in path.glob("[!.]*") if each.name != "lost+found"]
        # Another run may be writing the marker at this moment.
        if names and not any(name.startswith(MARKER) for name in names) and not self.exists():
            raise InputError(
                f"{self.location} holds {names[0]} and is not a ccdist store. "
                "Give --store a new or empty folder."
            )

    def create(self) -> None:
        if not is_remote(self.location):
            Path(self.location).mkdir(parents=True, exist_ok=True)
        self.claim(MARKER, json.dumps({"format": FORMAT}).encode())

    def claim(self, path: str, content: bytes) -> bool:
        """Write a file unless it exists. Returns whether it now has this content.

        S3 also refuses a write that overlaps another, though neither may land, and a repeated
        request whose first answer was lost. Only reading tells these from a lost race.
        """
        for wait in CLAIM_WAITS:
            time.sleep(wait)
            with suppress(AlreadyExistsError):
                self.files.put(path, content, mode="create")
                return True
            with suppress(FileNotFoundError):
                return self.read(path) == content
        raise CcdistError(
            f"Storage keeps refusing to create {self.location}/{path}, which does not exist. "
            "Finished work is kept: run again."
        )

    def read(self, path: str) -> bytes:
        return bytes(self.files.get(path).bytes())

    def paths(self, prefix: str) -> list[str]:
        return sorted(each["path"] for each in self.files.list(prefix).collect())

    def new_name(self, kind: Kind) -> str:
        return f"{kind}/{secrets.token_hex(10)}"

    def vouch(self, name: str, **facts: Any) -> Receipt:
        """Declare an object complete. Gzip gives the receipt a checksum of its own."""
        receipt = {"name": name, **facts}
        self.files.put(_receipt_path(name), gzip.compress(json.dumps(receipt).encode(), 1))
        return receipt

    def retire(self, name: str) -> None:
        """Withdraw an object's receipt, so that the next run makes it again."""
        with suppress(FileNotFoundError):
            self.files.delete(_receipt_path(name))

    def names(self, kind: Kind | Literal[""] = "") -> list[str]:
        """The complete objects of one kind, or of all kinds."""
        return [object_of(path) for path in self.paths(f"receipts/{kind}") if path.endswith(".gz")]

    def receipts(self, names: Iterable[str]) -> list[Receipt]:
        """The named objects' receipts, without those that are lost or damaged."""

        def load(name: str) -> Receipt | None:
            try:
                return json.loads(gzip.decompress(self.read(_receipt_path(name))))
            except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, ValueError):
                return None

        with ThreadPoolExecutor(32 if is_remote(self.location) else 1) as pool:
            return [receipt for receipt in pool.map(load, names) if receipt]


def object_of(path: str) -> str:
    """The name of the object that a file belongs to or vouches for."""
    return "/".join(path.removeprefix("receipts/").removesuffix(".json.gz").split("/")[:2])


def _receipt_path(name: str) -> str:
    return f"receipts/{name}.json.gz"
