"""One commit of a store, opened for reading."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

import ccdist.analysis.accessor  # noqa: F401 - registers `results.cc`
from ccdist.exceptions import InputError
from ccdist.locations import absolute
from ccdist.store.commits import Commit, find_commit
from ccdist.store.objects import Store
from ccdist.store.schema import Level
from ccdist.store.snapshots import open_snapshot

if TYPE_CHECKING:
    import xarray as xr

    from ccdist.pipeline.gallery import Gallery
    from ccdist.pipeline.views import View


@dataclass(frozen=True)
class Published:
    store: Store
    commit: Commit

    @classmethod
    def open(cls, store: str | os.PathLike[str], commit: int | None = None) -> "Published":
        opened = Store(absolute(store))
        return cls(opened, find_commit(opened, commit))

    @property
    def levels(self) -> list[str]:
        return list(self.commit.snapshots)

    def path(self, level: Level = "image") -> str:
        """Where plain `xarray.open_zarr` finds the level's snapshot."""
        return f"{self.store.location}/{self._snapshot(level)}"

    def results(self, level: Level = "image", *, lazy: bool = True) -> "xr.Dataset":
        results = open_snapshot(self.store, self._snapshot(level), lazy=lazy)
        return results.assign_attrs(
            store=self.store.location, commit=self.commit.number, failures=len(self.commit.failures)
        )

    @cached_property
    def gallery(self) -> "Gallery":
        from ccdist.pipeline.gallery import Gallery

        return Gallery(self.store, self.commit)

    def view(self, image: str) -> "View | None":
        """The image's pixels, or None where the store has none."""
        return self.gallery.view(image)

    def light_map(self, image: str, label: str) -> np.ndarray:
        """The lights that would correct an image: a map (y, x, 3), or one light (3,)."""
        return self.gallery.light_map(image, label)

    def _snapshot(self, level: str) -> str:
        if level not in ("image", "superpixel"):
            raise InputError(f"There is no level {level!r}. Use 'image' or 'superpixel'.")
        if level not in self.commit.snapshots:
            raise InputError(
                f"Commit {self.commit.number} of {self.store.location} has no superpixels. "
                "Run with --superpixels N first."
            )
        return self.commit.snapshots[level]


def open_results(
    store: str | os.PathLike[str], level: Level = "image", commit: int | None = None
) -> "xr.Dataset":
    """A store's results, per `image` or per `superpixel`: lazy data with loaded coordinates.

    They are those of the newest commit unless one is named, and later runs never change them.
    """
    return Published.open(store, commit).results(level)
