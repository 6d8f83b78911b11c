"""What the one-light recipe knows about each pixel of a thumbnail, and how it varies examples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ccdist.core.columns import Columns, Ragged, take
from ccdist.estimators.chroma import to_uv
from ccdist.estimators.thumbnails import Thumbnails

FULL_SCALE = 65535
DARKEST = 1 / 1024  # a colour with a dimmer channel has no chroma worth the name
COLOURS = 5  # the pixel, its edge, its contrast with near and with far neighbours, and a blur
HISTOGRAM_COLOURS = (0,) * 8 + (1,) * 3 + (2, 2, 3)  # the colour that each weight votes for
TRAITS = 7
BATCH = 16  # examples in a step of training, and pictures handled together


@dataclass(frozen=True)
class Pixels:
    """Several pictures' pixels, end to end; picture `i` starts at `offsets[i]`.

    `colours` (pixel, colour, uv) shift with the light. `weights` (pixel, histogram) are votes,
    the first being 1 where the pixel counts. `traits` (pixel, trait) are near unit scale.
    """

    colours: np.ndarray
    weights: np.ndarray
    traits: np.ndarray
    offsets: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, descriptions: Columns, rows: np.ndarray) -> "Pixels":
        lengths = descriptions["thumbnail"].lengths[rows]
        offsets = np.concatenate([[0], lengths.cumsum()])
        shapes = (COLOURS, 2), (len(HISTOGRAM_COLOURS),), (TRAITS,)
        colours, weights, traits = (np.empty((offsets[-1], *each), np.float32) for each in shapes)
        for first in range(0, len(rows), BATCH):
            batch = take(descriptions, rows[first : first + BATCH])
            stored = batch["thumbnail"]
            pictures = Ragged(stored.values / np.float32(FULL_SCALE), stored.offsets)
            span = slice(offsets[first], offsets[first] + len(stored.values))
            colours[span], weights[span], traits[span] = _measure(
                Thumbnails(pictures, batch["width"])
            )
        return cls(colours, weights, traits, offsets, descriptions["width"][rows].astype(np.int64))

    def whole(self) -> "Views":
        """Every picture as it is."""
        boxes = [self.offsets[:-1], self.widths, np.diff(self.offsets) // self.widths, self.widths]
        count = len(self.widths)
        return Views(np.stack(boxes, axis=1)[:, None], np.ones((count, 1)), np.zeros((count, 1, 2)))


@dataclass(frozen=True)
class Views:
    """Examples, each made of one or two crops whose colours become `gain * uv + shift`.

    `boxes` (example, crop, 4) hold the first pixel, the picture's width, and the crop's height
    and width. `gains` are (example, crop) and `shifts` (example, crop, uv).
    """

    boxes: np.ndarray
    gains: np.ndarray
    shifts: np.ndarray


def examples(
    pixels: Pixels, lights: np.ndarray, rng: np.random.Generator, count: int
) -> Iterator[tuple[Views, np.ndarray]]:
    """Endless batches of `count` varied examples, with their lights in uv.

    Each is a crop, with its saturation scaled and its light nudged. Some gain a second crop from
    a picture under a similar light, relit to match; in the others the second crop is empty.
    """
    distances = ((lights[:, None] - lights) ** 2).sum(axis=-1)
    similar = distances.argsort(axis=1, kind="stable")[:, :40]
    # The fewer the lights, the wider the gaps between them that nudging has to fill.
    nudge = np.clip(1 / len(lights), 0.015, 0.15)
    whole = pixels.whole().boxes[:, 0]
    while True:
        rounds = [rng.permutation(len(lights)) for _ in range(-(-count // len(lights)))]
        first = np.concatenate(rounds)[:count]
        pairs = np.stack([first, similar[first, rng.integers(similar.shape[1], size=count)]], 1)
        boxes = whole[pairs]
        sizes = np.ceil(boxes[..., 2:] * rng.uniform(0.15, 0.9, (count, 2, 2))).astype(np.int64)
        corners = rng.integers(boxes[..., 2:] - sizes + 1)
        boxes[..., 0] += corners[..., 0] * boxes[..., 1] + corners[..., 1]
        boxes[..., 2:] = sizes
        boxes[rng.random(count) > 0.35, 1, 2] = 0
        targets = lights[first] + rng.normal(0, nudge, (count, 2))
        gains = np.exp(rng.normal(0, 0.13, (count, 2)))
        yield Views(boxes, gains, targets[:, None] - gains[..., None] * lights[pairs]), targets


def _measure(thumbnails: Thumbnails) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The colours, weights and traits of `Pixels`."""
    rgb = thumbnails.pixels.values
    logs = np.log(rgb.clip(DARKEST, 1))
    log_brightness = _mean(logs)
    signed, absolute = thumbnails.differences(
        np.column_stack([rgb, log_brightness, logs - log_brightness[:, None]])
    )
    near, edge = signed[:, :3], absolute[:, :3]
    shading, hue_change = absolute[:, 3], np.sqrt(3 * _mean(absolute[:, 4:] ** 2))
    blur = rgb - near
    for _ in range(2):
        blur -= thumbnails.differences(blur)[0]
    far = rgb - blur

    brightness, strength, contrast = _mean(rgb), _mean(edge), _mean(near)
    relative_contrast = contrast / (brightness + 0.01)
    colourless = (shading / (hue_change + 0.01)) ** 2  # high on shading and highlights
    lit, has_edge, lighter, darker, stands_out = map(is_lit, (rgb, edge, near, -near, far))
    pixel_weights = (
        1,
        brightness**2,
        np.square(brightness**2) ** 2,
        1 / (brightness + 0.02) ** 2,
        np.sqrt(brightness) * colourless,
        np.sqrt(brightness) / (1 + (shading / 0.05) ** 2),
        hue_change,
        relative_contrast.clip(0, 1) ** 2,
    )
    weights = [
        *(lit * weight for weight in pixel_weights),
        *(has_edge * weight for weight in (1, strength**2, strength * colourless)),
        lighter * contrast,
        darker * -contrast,
        stands_out * _mean(far) ** 2,
    ]
    own = to_uv(rgb)
    others = (edge, has_edge), (np.abs(near), lighter | darker), (far, stands_out), (blur, lit)
    colours = [own, *(np.where(known[:, None], to_uv(each), own) for each, known in others)]
    traits = [
        3 * brightness - 1,
        log_brightness + 2,
        np.log(strength + 1e-3) + 4,
        3 * relative_contrast.clip(-3, 1),
        np.log(hue_change + 0.005) + 3,
        np.log(shading + 0.01) + 2,
        ~is_lit(0.98 - rgb),  # nearly the brightest value, so perhaps clipped unnoticed
    ]
    return np.stack(colours, 1), np.array(weights, np.float32).T, np.array(traits, np.float32).T


def is_lit(rgb: np.ndarray) -> np.ndarray:
    """Whether every channel of colours (n, 3) is bright enough to give a chroma."""
    return (rgb[:, 0] > DARKEST) & (rgb[:, 1] > DARKEST) & (rgb[:, 2] > DARKEST)


def _mean(rgb: np.ndarray) -> np.ndarray:
    # Several times faster than reducing over so short an axis.
    return (rgb[:, 0] + rgb[:, 1] + rgb[:, 2]) / 3
