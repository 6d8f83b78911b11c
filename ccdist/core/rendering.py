"""Corrected pictures. `lights` is one light (3,) or an illuminant map (y, x, 3) of any size.

Masks only steer estimation: pictures show the pixels that lie under them.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ccdist.core.frame import Frame
from ccdist.core.guide import fill_nearest
from ccdist.core.maps import resize_map

WEAKEST_CHANNEL = 1e-3  # of a unit light, so that a missing channel's gain is finite
WHITE_PERCENTILE = 99  # of the valid pixels' brightest channels; a preview shows it as white
LEVELS = 65535


def white_balance(frame: Frame, lights: ArrayLike) -> np.ndarray:
    """Linear float32 (y, x, 3) in the file's units, as under a white light of the same strength.

    Where the light is unknown the nearest known one serves; with none, colours stay as they are.
    """
    bare = _unmasked(frame)
    balanced = bare.linear * _gains(lights, frame.shape)
    # A clipped channel was at least as bright as recorded. Left alone, it tints the highlight.
    where = np.divmod(np.flatnonzero(bare.clipped | frame.clipped), frame.shape[1])
    if len(where[0]):
        white = frame.preprocessing.white_level
        channels = np.full((1, 3), True) if white is None else frame.pixels[where] >= white
        highlights = balanced[where]
        top = max(balanced.max(), frame.full_scale)
        brightest = np.where(channels.all(axis=-1), top, _brightest(highlights))
        balanced[where] = np.where(channels, brightest[:, None], highlights)
    return balanced


def to_linear16(frame: Frame, lights: ArrayLike) -> np.ndarray:
    """Linear uint16 with full scale at 65535, dimmed as far as it takes for nothing to clip."""
    balanced = white_balance(frame, lights)
    return _quantise(balanced, max(frame.full_scale, balanced.max()))


def to_preview(
    frame: Frame, lights: ArrayLike | None, colour_matrix: ArrayLike | None = None
) -> np.ndarray:
    """A well-exposed uint8 sRGB picture; with no `lights`, of the colours as they came.

    `colour_matrix` (3, 3) takes a column of white-balanced camera RGB to linear sRGB.
    """
    balanced = white_balance(frame, (1, 1, 1) if lights is None else lights)
    step = max(1, max(frame.shape) // 256)
    sample, valid = _brightest(balanced[::step, ::step]), frame.valid[::step, ::step]
    lit = sample[valid & (sample > 0)]
    white = np.percentile(lit, WHITE_PERCENTILE) if len(lit) else balanced.max()
    if colour_matrix is not None:
        mixed = balanced.reshape(-1, 3) @ np.asarray(colour_matrix, np.float32).T
        balanced = mixed.reshape(balanced.shape)
    return _srgb_table()[_quantise(balanced, white)]


def _unmasked(frame: Frame) -> Frame:
    return Frame(frame.pixels, replace(frame.preprocessing, mask_fill="none", exclude_zeros=False))


def _gains(lights: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    """Per-channel gains, (1, x, 3) for one light or (y, x, 3) for a map."""
    units = resize_map(lights, (1 if np.ndim(lights) == 1 else shape[0], shape[1]))
    known = ~np.isnan(units[..., 0])
    if not known.any():
        return np.ones_like(units[:1])
    units = fill_nearest(units, known)
    return np.divide(np.float32(3**-0.5), np.maximum(units, WEAKEST_CHANNEL, out=units), out=units)


def _brightest(colours: np.ndarray) -> np.ndarray:
    # Many times faster than a reduction over so short an axis.
    return np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2])


def _quantise(linear: np.ndarray, white: float) -> np.ndarray:
    """uint16 with `white` at the top. `linear` is overwritten."""
    linear /= white or 1
    linear *= LEVELS
    return np.rint(linear.clip(0, LEVELS, out=linear), out=linear).astype(np.uint16)


@cache
def _srgb_table() -> np.ndarray:
    """The 8-bit sRGB code of each 16-bit linear level (IEC 61966-2-1)."""
    linear = np.linspace(0, 1, LEVELS + 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.rint(255 * encoded).astype(np.uint8)
