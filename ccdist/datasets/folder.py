"""The files of a dataset, in a folder or on S3: listing, finding and reading them."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import BinaryIO

from obstore.exceptions import BaseError as StorageError

from ccdist.datasets.catalogue import File
from ccdist.exceptions import InputError
from ccdist.locations import connect, is_remote

JPEG_SUFFIXES = frozenset({"jpg", "jpeg"})
RAW_SUFFIXES = frozenset(
    {"3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "iiq", "kdc", "mef", "mos", "mrw"}
    | {"nef", "nrw", "orf", "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw"}
)
IMAGE_SUFFIXES = frozenset({"png", "tif", "tiff", "npy"}) | JPEG_SUFFIXES | RAW_SUFFIXES
UNREAD_SUFFIXES = frozenset(
    {"avif", "bmp", "exr", "hdr", "heic", "heif", "jp2", "jxl", "pfm", "ppm", "webp"}
)

_SYSTEM_FOLDERS = frozenset(
    {"__MACOSX", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information"}
)
_S3_REFUSAL = re.compile("NoSuchBucket|AccessDenied|InvalidAccessKeyId|SignatureDoesNotMatch")
_PARALLEL_REQUESTS = 32
_PATH = attrgetter("path")


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def suffix(path: str) -> str:
    """The extension in lower case, without its dot."""
    _, dot, ending = path.rpartition(".")
    return ending.lower() if dot and "/" not in ending else ""


def image_name(path: str) -> str:
    """A path without its extension, if that is an image's.

    >>> image_name("day/a.PNG"), image_name("f2.8")
    ('day/a', 'f2.8')
    """
    name, dot, ending = path.rpartition(".")
    return name if dot and ending.lower() in IMAGE_SUFFIXES else path


def stem(path: str) -> str:
    return image_name(base_name(path))


def open_file(location: str, path: str) -> BinaryIO:
    if is_remote(location):
        return io.BytesIO(connect(location).get(path).bytes())
    return open(os.path.join(location, path), "rb")


def local_file(path: str, status: os.stat_result) -> File:
    return File(path, status.st_size, str(status.st_mtime_ns))


class Folder:
    """One listing of a dataset, without hidden files and stores. `files` is sorted by path."""

    def __init__(self, location: str) -> None:
        self.location = location
        found = _list_remote(location) if is_remote(location) else _list_local(location)
        self.files = {file.path: file for file in sorted(found, key=_PATH)}
        self._by_suffix: dict[str, list[File]] = defaultdict(list)
        for path, file in self.files.items():
            self._by_suffix[suffix(path)].append(file)
        self._by_name: dict[str, dict[str, list[File]]] = {}  # by suffix, when first asked for

    def with_suffix(self, *suffixes: str) -> list[File]:
        files = chain.from_iterable(self._by_suffix.get(ending, ()) for ending in suffixes)
        return sorted(files, key=_PATH)

    def named(self, name: str) -> list[File]:
        """The files of this lower-case name, in any letter case and at any depth."""
        ending = suffix(name)
        if ending not in self._by_name:
            self._by_name[ending] = defaultdict(list)
            for file in self.with_suffix(ending):
                self._by_name[ending][base_name(file.path).lower()].append(file)
        return self._by_name[ending].get(name, [])

    @cached_property
    def images(self) -> list[File]:
        """Every image file, except the JPEG that a camera saves beside a raw file."""
        raw = {image_name(file.path) for file in self.with_suffix(*RAW_SUFFIXES)}
        jpegs = self.with_suffix(*JPEG_SUFFIXES)
        alone = [file for file in jpegs if image_name(file.path) not in raw]
        return sorted(self.with_suffix(*IMAGE_SUFFIXES - JPEG_SUFFIXES) + alone, key=_PATH)

    def read(self, file: File) -> bytes:
        if is_remote(self.location):
            return bytes(connect(self.location).get(file.path).bytes())
        try:
            with open(f"{self.location}/{file.path}", "rb", buffering=0) as stream:
                return stream.readall()
        except (FileNotFoundError, PermissionError) as error:
            raise InputError(f"{file.path}: cannot be read ({error.strerror}).") from error

    def read_all(self, files: Sequence[File]) -> Iterable[bytes]:
        """The contents of many small files, in order."""
        if not is_remote(self.location):
            return map(self.read, files)
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            return list(pool.map(self.read, files))


def _is_skipped(name: str) -> bool:
    return name.startswith(".") or name.endswith(".ccdist") or name in _SYSTEM_FOLDERS


def _list_remote(location: str) -> list[File]:
    try:
        return [
            File(item["path"], item["size"], item["e_tag"] or item["last_modified"].isoformat())
            for item in chain.from_iterable(connect(location).list(chunk_size=1000))
            if not any(map(_is_skipped, item["path"].split("/")))
        ]
    except (StorageError, FileNotFoundError) as error:
        # obstore has no type for a refused listing. Anything else may be an outage, and pass.
        if refusal := _S3_REFUSAL.search(str(error)):
            raise InputError(
                f"{location} cannot be listed ({refusal[0]}). Check the bucket's name, and "
                "AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from None
        raise


def _list_local(location: str) -> list[File]:
    if not os.path.isdir(location):
        cause = "is a file" if os.path.exists(location) else "does not exist"
        raise InputError(f"{location} {cause}. Give the folder that holds the images.")
    found: list[File] = []
    try:
        _walk(location, "", (os.path.realpath(location),), found)
    except PermissionError as error:
        raise InputError(
            f"{error.filename}: permission denied. Allow reading it, or move it out of the dataset."
        ) from error
    return found


def _walk(folder: str, prefix: str, ancestors: tuple[str, ...], found: list[File]) -> None:
    with os.scandir(folder) as items:
        for item in items:
            if _is_skipped(item.name):
                continue
            if item.is_symlink() and not os.path.exists(item.path):
                # Listed, so that its image is reported as unreadable and not as removed.
                found.append(File(prefix + item.name, 0, "broken link"))
            elif item.is_file():
                found.append(local_file(prefix + item.name, item.stat()))
            elif item.is_dir():
                real = os.path.realpath(item.path)
                loops = any(f"{above}/".startswith(f"{real.rstrip('/')}/") for above in ancestors)
                if not loops:
                    _walk(item.path, f"{prefix}{item.name}/", (*ancestors, real), found)
