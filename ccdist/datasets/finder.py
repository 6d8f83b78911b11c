"""Which file a path in a table means, when it was typed on another machine or by hand."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cached_property

from ccdist.datasets.catalogue import File
from ccdist.datasets.folder import Folder, base_name, image_name, local_file, stem
from ccdist.locations import is_remote

_ABSOLUTE = re.compile(r"/|\w+:/")


def loosely(path: str) -> str:
    r"""A path as Windows and macOS compare it.

    >>> loosely("Day\\Cafe\u0301.PNG") == loosely("day/caf\u00e9.png")
    True
    """
    return unicodedata.normalize("NFC", path).replace("\\", "/").casefold()


class Finder:
    """Looks up images by path, by id without an extension, or by bare name.

    Paths start at `root`: nothing, or a sub-folder that holds all the images, with its slash.
    """

    def __init__(self, folder: Folder, root: str) -> None:
        self._folder, self._root = folder, root

    def matches(self, typed: str) -> list[File]:
        """The files that fit best. More than one means that the path is ambiguous."""
        files, location = self._folder.files, self._folder.location
        if file := files.get(self._root + typed):
            return [file]
        path = posixpath.normpath(typed.replace("\\", "/"))
        if file := files.get(self._root + path):
            return [file]
        home = f"{location}/{self._root}".rstrip("/")
        if not is_remote(location) and os.path.isfile(real := os.path.join(home, path)):
            # Outside the dataset, or hidden in it.
            real = os.path.join(os.path.realpath(os.path.dirname(real)), base_name(path))
            relative = os.path.relpath(real, location).replace(os.sep, "/")
            return [local_file(relative, os.stat(real))]

        parts = loosely(path).split("/")
        if _ABSOLUTE.match(path):  # where the dataset once was
            tails = ["/".join(parts[start:]) for start in range(len(parts))]
        elif parts[0] == loosely(base_name(home)):
            tails = ["/".join(parts), "/".join(parts[1:])]
        else:
            tails = ["/".join(parts)]
        for tail in tails:
            if tail in self._by_path:
                return self._by_path[tail]
        return self._by_name.get(unpadded(parts[0]), []) if len(parts) == 1 else []

    @cached_property
    def _by_path(self) -> dict[str, list[File]]:
        index = defaultdict(list)
        for file in self._folder.images:
            path = loosely(file.path.removeprefix(self._root))
            index[path].append(file)
            index[image_name(path)].append(file)
        return index

    @cached_property
    def _by_name(self) -> dict[str, list[File]]:
        images = self._folder.images
        # A folder that repeats the names at the top holds previews or maps, and no stand-ins.
        home = self._root.rstrip("/")
        top = {stem(file.path) for file in images if posixpath.dirname(file.path) == home}
        echoes = {posixpath.dirname(file.path) for file in images if stem(file.path) in top} - {
            home
        }
        index = defaultdict(list)
        for file in images:
            if posixpath.dirname(file.path) in echoes:
                continue
            name = loosely(base_name(file.path))
            index[name].append(file)
            index[unpadded(image_name(name))].append(file)
        return index


def unpadded(name: str) -> str:
    """Spreadsheets turn the id 000012 into 12."""
    return name.lstrip("0") if name.isdecimal() else name
