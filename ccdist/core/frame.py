"""An image as estimators see it: linear, black removed, with its unusable pixels marked."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

Encoding = Literal["linear", "srgb"]
MaskFill = Literal["nearest", "none"]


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


class Frame:
    """One image, preprocessed lazily and once for all estimators. Never write to its arrays."""

    def __init__(
        self, pixels: np.ndarray, preprocessing: Preprocessing, exclude: np.ndarray | None = None
    ) -> None:
        self.pixels, self.preprocessing, self._exclude = pixels, preprocessing, exclude
        self.shape: tuple[int, int] = pixels.shape[:2]

    @cached_property
    def excluded(self) -> np.ndarray:
        """bool (y, x): masked by the user, not finite, or with a zero channel if those are out."""
        excluded = ~np.isfinite(self.pixels).all(axis=-1)
        if self.preprocessing.exclude_zeros:
            excluded |= (self.pixels == 0).any(axis=-1)
        return excluded if self._exclude is None else excluded | self._exclude

    @cached_property
    def clipped(self) -> np.ndarray:
        """bool (y, x): some channel reached the white level."""
        white = self.preprocessing.white_level
        clipped = (self.pixels >= (np.inf if white is None else white)).any(axis=-1)
        return clipped if self.preprocessing.mask_fill == "none" else clipped & ~self.excluded

    @cached_property
    def valid(self) -> np.ndarray:
        """bool (y, x): neither excluded nor clipped."""
        return ~(self.excluded | self.clipped)

    @cached_property
    def linear(self) -> np.ndarray:
        """C-contiguous float32 (y, x, 3) in the file's units, safe to filter across the mask."""
        from scipy.ndimage import distance_transform_edt

        settings = self.preprocessing
        linear = np.nan_to_num(self.pixels.astype(np.float32))
        linear = np.clip(linear, settings.black_level, settings.white_level) - settings.black_level
        if settings.mask_fill == "nearest" and self.excluded.any():
            nearest = distance_transform_edt(self.excluded, None, False, True)
            linear = linear[tuple(nearest)]
        return np.ascontiguousarray(linear * np.float32(settings.gains))

    @cached_property
    def full_scale(self) -> float:
        """White minus black, or the brightest valid value where there is no white level."""
        settings = self.preprocessing
        if settings.white_level is None:
            return float(self.linear[self.valid].max(initial=0))
        return (settings.white_level - settings.black_level) * max(settings.gains)

    def reduced(self, max_size: int) -> "Frame":
        """A copy whose longer side is at most `max_size`, averaged over valid pixels only."""
        if max(self.shape) <= max_size:
            return self
        shape = [max(1, round(side * max_size / max(self.shape))) for side in self.shape]
        rows, columns = (
            np.arange(new) * old // new for new, old in zip(shape, self.shape, strict=True)
        )

        def total(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(np.add.reduceat(values, rows, dtype=np.float32), columns, axis=1)

        count = total(self.valid)
        mean = total(self.linear * self.valid[..., None]) / np.maximum(count, 1)[..., None]
        clipped = (count == 0) & (total(self.clipped) > 0)
        mean[clipped] = self.full_scale
        small = Frame(mean, Preprocessing(), (count == 0) & ~clipped)
        small.clipped, small.full_scale = clipped, self.full_scale
        return small


def prepare(
    pixels: np.ndarray, preprocessing: Preprocessing, exclude: np.ndarray | None = None
) -> Frame:
    """The frame for decoded `pixels` (y, x, 3), with `exclude` (y, x) true where left out."""
    frame = Frame(pixels, preprocessing, exclude)
    return frame.reduced(preprocessing.max_size) if preprocessing.max_size else frame
