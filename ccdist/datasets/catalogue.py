"""What a reader finds in a dataset, before any pixel is decoded."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ccdist.core.frame import Encoding
from ccdist.core.keys import digest

# Raise this whenever the same files would decode to other arrays or facts.
DECODER_VERSION = 2

Rgb = tuple[float, float, float]


class File(NamedTuple):
    """A file by its POSIX path inside the dataset. `stamp` is its modification time or ETag."""

    path: str
    size: int
    stamp: str


class Chart(NamedTuple):
    """A calibration target, as a convex polygon whose (x, y) corners count from the image's edge.

    `frame` is the (width, height) in which they were measured; None means the image's own.
    """

    corners: tuple[tuple[float, float], ...]
    frame: tuple[float, float] | None = None

    @classmethod
    def box(
        cls, x: tuple[float, float], y: tuple[float, float], frame: tuple[int, int] | None = None
    ) -> "Chart":
        return cls(((x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])), frame)


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """One image. `name` is its relative path without the extension.

    `columns` become coordinates: `scene`, `illuminant`, `camera`, `fold` and the user's own.
    """

    name: str
    file: File
    truth: Rgb | None = None
    truth_map: File | None = None
    exclude: File | None = None
    include: File | None = None
    also_include: tuple[File, ...] = ()  # a pixel must be non-zero in these as well
    score_mask: File | None = None
    chart: Chart | None = None
    black_level: float | None = None
    white_level: float | None = None  # infinity: nothing counts as clipped
    white_below_peak: float | None = None  # the white level is the image's maximum less this
    levels_dtype: str | None = None  # the levels hold only for files of this type
    encoding: Encoding | None = None
    exclude_zeros: bool = False
    columns: dict[str, str | float] = field(default_factory=dict)

    @property
    def files(self) -> tuple[File | None, ...]:
        """All that is decoded for this image. A file's place tells its role."""
        masks = self.exclude, self.score_mask, self.include, *self.also_include
        return self.file, self.truth_map, *masks

    @property
    def source_key(self) -> str:
        """Changes when decoding would give other arrays, but not with levels, truth or columns."""
        return digest([DECODER_VERSION, self.chart, *self.files])


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    """A dataset's images, sorted by name. `truth_source` says in words which truth they carry."""

    location: str
    layout: str
    entries: list[Entry]
    truth_source: str = "none"
    missing: list[str] = field(default_factory=list)  # named by the dataset, but not there
    stray: list[str] = field(default_factory=list)  # images that the dataset does not name
    notes: list[str] = field(default_factory=list)  # what the user should know, but can live with
