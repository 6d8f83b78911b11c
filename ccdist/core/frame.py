"""An image as estimators see it: linear, black removed, with its unusable pixels marked."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ccdist.exceptions import InputError

Encoding = Literal["linear", "srgb"]
MaskFill = Literal["nearest", "none"]

_KERNEL_TYPES = frozenset(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))
_SAFE_RANGE = 2.0**32


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """How a file's values become linear light. Both levels are in the file's units."""

    black_level: float = 0.0
    white_level: float | None = None  # None: nothing counts as clipped
    encoding: Encoding = "linear"
    exclude_zeros: bool = False
    mask_fill: MaskFill = "nearest"
    gains: tuple[float, float, float] = (1.0, 1.0, 1.0)  # relighting, after black subtraction
    max_size: int | None = None


class Source(NamedTuple):
    """Linear light, not yet computed: `(clip(rows, black, white) - black) * gains`.

    `rows` is (y, 3 x), and `levels` is black, white and the three gains. No pixel that filters
    may see is brighter than `peak`.
    """

    rows: np.ndarray
    levels: np.ndarray
    peak: float


class _Marks(NamedTuple):
    excluded: np.ndarray  # both as bits
    clipped: np.ndarray
    peaks: np.ndarray  # float64 (3,), in the file's units


class Frame:
    """One image, preprocessed lazily and once for all estimators. Never write to its arrays."""

    def __init__(
        self, pixels: np.ndarray, preprocessing: Preprocessing, exclude: np.ndarray | None = None
    ) -> None:
        mask_shape = pixels.shape[:2] if exclude is None else exclude.shape
        if pixels.shape != (*mask_shape, 3) or pixels.ndim != 3:  # the kernels check no bounds
            raise InputError(
                f"The image has shape {pixels.shape} and its mask {mask_shape}. "
                "Give an RGB image (y, x, 3), and a mask (y, x) or none."
            )
        self.pixels, self.preprocessing, self._exclude = pixels, preprocessing, exclude
        self.shape: tuple[int, int] = pixels.shape[:2]
        self._reductions: dict[int, Frame] = {}

    @cached_property
    def excluded(self) -> np.ndarray:
        """bool (y, x): masked by the user, not finite, or with a zero channel if those are out."""
        return self.unpack(self.bits[0])

    @cached_property
    def clipped(self) -> np.ndarray:
        """bool (y, x): some channel reached the white level."""
        return self.unpack(self.bits[1])

    @cached_property
    def valid(self) -> np.ndarray:
        """bool (y, x): neither excluded nor clipped."""
        return self.unpack(~(self.bits[0] | self.bits[1]))

    @cached_property
    def bits(self) -> tuple[np.ndarray, np.ndarray]:
        """`excluded` and `clipped` as uint16 (y, x / 16), with the lowest bit first."""
        return self._marks.excluded, self._visible.clipped

    def unpack(self, bits: np.ndarray) -> np.ndarray:
        """The bool mask (y, x) that such bits stand for."""
        return np.unpackbits(bits.view(np.uint8), 1, self.shape[1], "little").view(bool)

    @cached_property
    def linear(self) -> np.ndarray:
        """C-contiguous float32 (y, x, 3), safe to filter across the mask.

        It is in the file's units, unless those lie outside 2 ** ±32.
        """
        rows, levels, _ = self.source
        linear = np.empty(rows.shape, np.float32)
        _kernels().decode(rows, levels, *self.filling(max(self.shape)), linear)
        return linear.reshape(*self.shape, 3)

    @cached_property
    def full_scale(self) -> float:
        """White minus black, or the brightest valid value where there is no white level."""
        white = self.preprocessing.white_level
        brightest = self._marks.peaks if white is None else np.full(3, float(white))
        light = np.ldexp(self._to_light(brightest), -self._exponent)
        scale = (light * self.preprocessing.gains).max()
        return float(np.float32(min(scale, 1e38)))  # rounded as `linear` is

    def reduced(self, max_size: int) -> "Frame":
        """A frame whose longer side is at most `max_size`, by area averages in linear light.

        A new pixel is the mean of the valid pixels under it. Without any, it is clipped and the
        mean of the clipped ones, or else excluded.
        """
        if max(self.shape) <= max_size:
            return self
        if max_size not in self._reductions:
            self._reductions[max_size] = self._reduce(max_size)
        return self._reductions[max_size]

    @cached_property
    def source(self) -> Source:
        """What kernels read in place of `linear`."""
        settings, rows, peaks = self.preprocessing, self._rows, self._visible.peaks
        black, white = settings.black_level, self._white
        if settings.encoding == "srgb" or self._exponent:
            rows, black, white = self._decode_ahead(), 0, math.inf
        levels = np.array([black, white, *settings.gains], np.result_type(rows, np.float32))
        peak = math.ldexp(self._to_light(peaks.max()), -self._exponent) * max(settings.gains)
        return Source(rows, levels, peak)

    def filling(self, reach: int) -> tuple[np.ndarray, np.ndarray]:
        """The pixels to replace, and the flat index of the nearest kept pixel to each.

        Indices are right within `reach` of a kept pixel. With nothing to replace, both are empty.
        """
        if not (reach and self._visible.excluded.any()):
            return np.empty((0, 0), bool), np.empty((0, 0), np.int32)
        holes = self.unpack(self._visible.excluded)
        nearest = np.empty(self.shape, np.int32)
        _kernels().find_nearest(holes, reach, np.full((5, self.shape[1]), -1), nearest)
        return holes, nearest

    @cached_property
    def _rows(self) -> np.ndarray:
        dtype = self.pixels.dtype.newbyteorder("=")
        if dtype not in _KERNEL_TYPES:
            dtype = np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)
        return read_only(self.pixels, dtype).reshape(self.shape[0], 3 * self.shape[1])

    @property
    def _white(self) -> float:
        """The white level, or infinity if no pixel can reach it."""
        white = self.preprocessing.white_level
        limits = np.finfo if self._rows.dtype.kind == "f" else np.iinfo
        return math.inf if white is None or white > float(limits(self._rows.dtype).max) else white

    @cached_property
    def _marks(self) -> _Marks:
        return self._mark(self._exclude, self.preprocessing.exclude_zeros)

    @cached_property
    def _visible(self) -> _Marks:
        """The marks as filters see them. Without filling, only non-finite pixels are hidden."""
        return self._marks if self.preprocessing.mask_fill == "nearest" else self._mark(None, False)

    def _mark(self, exclude: np.ndarray | None, exclude_zeros: bool) -> _Marks:
        rows, (height, width), white = self._rows, self.shape, self._white
        mask = read_only(np.zeros((1, width), bool) if exclude is None else exclude, bool)
        clips = white < math.inf
        if rows.dtype.kind == "u":
            white = max(math.ceil(white), 0) if clips else 0
        bits = np.empty((2, height, -(-width // 16)), np.uint16)
        flags, peaks = np.zeros(16 * bits.shape[2], np.uint8), np.zeros((3, width), rows.dtype)
        level = rows.dtype.type(white)
        _kernels().mark(rows, mask, bool(exclude_zeros), level, clips, flags, bits, peaks)
        return _Marks(bits[0], bits[1], peaks.max(axis=1, initial=0).astype(np.float64))

    def _to_light(self, values: np.ndarray) -> np.ndarray:
        """Float64 file values as linear light in the file's units, before gains."""
        black, white = self.preprocessing.black_level, self.preprocessing.white_level
        light = np.maximum(values if white is None else np.minimum(values, white), black) - black
        if self.preprocessing.encoding == "linear":
            return light
        if white is None:
            white = np.iinfo(self.pixels.dtype).max if self.pixels.dtype.kind in "iu" else 1
        coded = light / (white - black)
        curve = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
        return curve * (white - black)

    @cached_property
    def _exponent(self) -> int:
        """The power of two that is taken out of an image too dark or bright for float32 sums."""
        peak = self._to_light(self._visible.peaks.max())
        return 0 if 1 / _SAFE_RANGE <= peak <= _SAFE_RANGE else math.frexp(peak)[1]

    def _decode_ahead(self) -> np.ndarray:
        """Float32 rows of linear light, for images that need more than a clamp and a gain."""

        def convert(values: np.ndarray) -> np.ndarray:
            with np.errstate(over="ignore", invalid="ignore"):  # only hidden pixels can overflow
                return np.ldexp(self._to_light(values.astype(np.float64)), -self._exponent)

        rows = self._rows
        light = np.empty(rows.shape, np.float32)
        whole = rows.dtype.kind == "u"
        table = convert(np.arange(256**rows.itemsize if whole else 0)).astype(np.float32)
        step = 1 + 2**16 // rows.shape[1]  # keeps the temporary arrays in cache
        for top in range(0, len(rows), step):
            band = rows[top : top + step]
            light[top : top + step] = table.take(band) if whole else np.minimum(convert(band), 1e38)
        return read_only(light, np.float32)

    def _reduce(self, max_size: int) -> "Frame":
        shape = [max(1, round(side * max_size / max(self.shape))) for side in self.shape]
        means, empty = np.zeros((*shape, 3), np.float32), np.ones(shape, bool)
        rows, levels, _ = self.source
        scratch = np.empty((4, self.shape[1]), np.float32)

        def fill_from(usable: np.ndarray) -> np.ndarray:
            """Average into the pixels that are still empty, and return those that remain so."""
            _kernels().average(rows, levels, usable, scratch, means, empty)
            return empty.copy()

        invalid = fill_from(self.valid)
        excluded = (
            fill_from(self.unpack(self.bits[1] & ~self.bits[0])) if invalid.any() else invalid
        )
        if self.preprocessing.mask_fill == "none":
            means[fill_from(self.unpack(~self._visible.excluded))] = np.nan
        small = Frame(means, Preprocessing(mask_fill=self.preprocessing.mask_fill), excluded)
        # What the new pixels cannot show is carried over.
        small.bits = _pack(excluded), _pack(invalid & ~excluded)
        small.full_scale, small._exponent = self.full_scale, 0
        return small


def prepare(
    pixels: np.ndarray, preprocessing: Preprocessing, exclude: np.ndarray | None = None
) -> Frame:
    """The frame for decoded `pixels` (y, x, 3), with `exclude` (y, x) true where left out."""
    frame = Frame(pixels, preprocessing, exclude)
    return frame.reduced(preprocessing.max_size) if preprocessing.max_size else frame


def read_only(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """A C-contiguous, read-only view or copy, so that a kernel compiles once for all inputs."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def _pack(mask: np.ndarray) -> np.ndarray:
    words = np.zeros((len(mask), -(-mask.shape[1] // 16)), np.uint16)
    packed = np.packbits(mask, 1, "little")
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def _kernels() -> Any:
    # Commands that only read settings or results should not wait for Numba to load.
    from ccdist.core import frame_kernels

    return frame_kernels
