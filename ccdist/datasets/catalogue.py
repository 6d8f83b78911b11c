"""What a reader finds in a dataset, before any pixel is decoded."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ccdist.core.frame import Encoding


class File(NamedTuple):
    """A file by its POSIX path inside the dataset. `stamp` is its modification time or ETag."""

    path: str
    size: int
    stamp: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """One image. `name` is its relative path without the extension.

    `columns` become coordinates: `scene`, `illuminant`, `camera`, `fold` and the user's own.
    """

    name: str
    file: File
    truth: tuple[float, float, float] | None = None
    truth_map: File | None = None
    exclude: File | None = None
    include: File | None = None
    score_mask: File | None = None
    black_level: float | None = None
    white_level: float | None = None
    encoding: Encoding | None = None
    exclude_zeros: bool = False
    columns: dict[str, str | float] = field(default_factory=dict)

    @property
    def source_key(self) -> str:
        """Changes when decoding would give other arrays, but not with levels, truth or columns."""
        from ccdist.core.keys import digest

        return digest(self.file, self.truth_map, self.exclude, self.include, self.score_mask)


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    """A dataset's images, sorted by name. `truth_source` says in words which truth they carry."""

    location: str
    layout: str
    entries: list[Entry]
    truth_source: str = "none"
    missing: list[str] = field(default_factory=list)  # named by the dataset, but not there
    stray: list[str] = field(default_factory=list)  # images that the dataset does not name
