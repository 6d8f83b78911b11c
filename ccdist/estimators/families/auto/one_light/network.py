"""The one-light recipe's second opinion: a small network over the set of a picture's pixels.

An encoder describes each pixel, attention pools the descriptions, and a head answers with an
offset from the picture's mean colour and the size of its own likely miss. Unlike sliding filters
it sees absolute colours, so it can learn what sky or foliage looks like to one camera.
"""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from ccdist.estimators.chroma import softmax
from ccdist.estimators.families.auto.one_light.pixels import (
    BATCH,
    COLOURS,
    TRAITS,
    Pixels,
    Views,
    examples,
)
from ccdist.estimators.network import Adam, Layers, backward, forward, new_layers

INPUTS, WIDTH, POOLS, HEAD_WIDTH = 2 * COLOURS + 2 + TRAITS, 32, 10, 64
ENCODER, ATTENTION, HEAD = slice(0, 4), 4, slice(5, 9)  # places in the list of layers
SAMPLES = 24  # pixels from each of an example's two crops
STEPS_PER_DRAW = 20  # drawing examples for several steps at once spares NumPy's overhead
RELATIVE_GAIN, ABSOLUTE_GAIN = 2.5, 5.0  # bring uv near unit scale
TYPICAL_MISS = 0.06  # in uv


@dataclass(frozen=True)
class PixelSets:
    """`inputs` (set, pixel, input), which pixels are `lit`, and each set's mean uv, `anchors`."""

    inputs: np.ndarray
    lit: np.ndarray
    anchors: np.ndarray

    @classmethod
    def of(cls, colours: np.ndarray, traits: np.ndarray, lit: np.ndarray) -> "PixelSets":
        """From colours (set, pixel, colour * uv), measured from the middle of the lights."""
        weights = (lit * np.exp(traits[..., 1] / 2))[:, None]
        anchors = (weights @ colours[..., :2]) / (weights.sum(axis=-1, keepdims=True) + 1e-6)
        relative = RELATIVE_GAIN * (colours - np.tile(anchors, COLOURS))
        inputs = np.concatenate([relative, ABSOLUTE_GAIN * colours[..., :2], traits], axis=-1)
        return cls(inputs.clip(-6, 6, out=inputs), lit, anchors[:, 0])

    def __getitem__(self, rows: slice) -> "PixelSets":
        return PixelSets(self.inputs[rows], self.lit[rows], self.anchors[rows])


class Pass:
    """The network's answer for some sets: `lights` (set, uv) and the likely `misses` (set,).

    Products are stacked set by set, so no set's answer depends on the others.
    """

    def __init__(self, layers: Layers, sets: PixelSets) -> None:
        self._layers = layers
        self._encoded = forward(layers[ENCODER], sets.inputs)
        codes = self._encoded[-1].clip(0, np.inf, out=self._encoded[-1])
        scores = layers[ATTENTION] @ codes.mT + (sets.lit[:, None] - 1) * 40
        self._attention = softmax(scores, axis=-1)
        self._pooled = self._attention @ codes
        summary = np.hstack([self._pooled.reshape(len(codes), -1), ABSOLUTE_GAIN * sets.anchors])
        self._decided = forward(layers[HEAD], summary[:, None])
        outputs = self._decided[-1][:, 0]
        self.lights = sets.anchors + outputs[:, :2] / 4
        self.misses = TYPICAL_MISS * np.exp(outputs[:, 2].clip(-3, 3))

    def gradients(self, targets: np.ndarray) -> Layers:
        """Of the distance to the targets, and of its likelihood given the predicted miss.

        Examples that the network expects to miss widely count for a little less.
        """
        layers, codes = self._layers, self._encoded[-1]
        offsets = self.lights - targets
        distances = np.sqrt(np.vecdot(offsets, offsets) + 1e-4)
        pulls = offsets * (np.sqrt(TYPICAL_MISS / self.misses) / distances)[:, None]
        slopes = np.column_stack([pulls, 0.1 * (1 - distances / self.misses).clip(-5, 1)])
        head, at_hidden = backward(layers[HEAD], _flat(self._decided), slopes / len(targets))
        at_pooled = (at_hidden @ layers[HEAD][0][:-2].T).reshape(self._pooled.shape)
        at_scores = at_pooled @ codes.mT - np.vecdot(at_pooled, self._pooled)[..., None]
        at_scores *= self._attention
        at_codes = self._attention.mT @ at_pooled + at_scores.mT @ layers[ATTENTION]
        at_codes *= codes > 0
        encoder, _ = backward(layers[ENCODER], _flat(self._encoded), at_codes.reshape(-1, WIDTH))
        return [*encoder, (at_scores @ codes).sum(axis=0), *head]


def new_network(rng: np.random.Generator) -> Layers:
    return [
        *new_layers([INPUTS, WIDTH, WIDTH], rng, last_gain=1),
        rng.normal(0, 0.1, (POOLS, WIDTH)).astype(np.float32),
        *new_layers([POOLS * WIDTH + 2, HEAD_WIDTH, 3], rng),
    ]


def fit_network(
    pixels: Pixels, lights: np.ndarray, middle: np.ndarray, steps: int, rng: np.random.Generator
) -> Layers:
    layers, draws = new_network(rng), -(-steps // STEPS_PER_DRAW)
    optimiser = Adam(layers, steps=draws * STEPS_PER_DRAW, rate=0.004, decay=0.05)
    for views, targets in islice(examples(pixels, lights, rng, STEPS_PER_DRAW * BATCH), draws):
        sets, centred = _sample(pixels, views, middle, rng), (targets - middle).astype(np.float32)
        for start in range(0, len(targets), BATCH):
            batch = slice(start, start + BATCH)
            optimiser.step(Pass(layers, sets[batch]).gradients(centred[batch]))
    return layers


def apply_networks(
    networks: list[Layers], pixels: Pixels, middle: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The networks' mean light in uv and mean likely miss, for pictures of one pixel count."""
    shape = len(pixels.widths), pixels.offsets[1], -1
    colours = pixels.colours.reshape(shape) - np.tile(middle.astype(np.float32), COLOURS)
    sets = PixelSets.of(
        colours, pixels.traits.reshape(shape), pixels.weights.reshape(shape)[..., 0]
    )
    lights, misses = np.zeros((shape[0], 2)), np.zeros(shape[0])
    for layers in networks:
        answer = Pass(layers, sets)
        lights += answer.lights
        misses += answer.misses
    return middle + lights / len(networks), misses / len(networks)


def _sample(
    pixels: Pixels, views: Views, middle: np.ndarray, rng: np.random.Generator
) -> PixelSets:
    """Random pixels of each example's crops, under a random exposure."""
    count = len(views.boxes)
    # An example without a second crop samples its first one twice.
    crops = np.arange(count)[:, None], (views.boxes[..., 2] > 0) * np.arange(2)
    corner, stride, height, width = np.moveaxis(views.boxes[crops][..., None], 2, 0)
    y, x = rng.random((2, count, 2, SAMPLES))
    chosen = corner + (y * height).astype(np.int64) * stride + (x * width).astype(np.int64)
    colours = pixels.colours.take(chosen, axis=0).reshape(count, 2, -1)
    colours *= views.gains[crops].astype(np.float32)[..., None]
    colours += np.tile((views.shifts[crops] - middle).astype(np.float32), SAMPLES * COLOURS)
    chosen = chosen.reshape(count, -1)
    traits = pixels.traits.take(chosen, axis=0)
    stops = rng.normal(0, 0.3, (count, 1)).astype(np.float32)
    traits[..., 0] = (traits[..., 0] + 1) * np.exp(stops) - 1
    traits[..., 1] += stops
    traits[..., 2] += stops
    return PixelSets.of(colours.reshape(*chosen.shape, -1), traits, pixels.weights[chosen, 0])


def _flat(values: list[np.ndarray]) -> list[np.ndarray]:
    return [each.reshape(-1, each.shape[-1]) for each in values]
