"""Small dense networks and Adam, in float32 NumPy.

A network is a list of arrays, `[weights, bias, weights, bias, ...]`, with a ReLU between layers.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

Layers = list[np.ndarray]


def new_layers(widths: Sequence[int], rng: np.random.Generator, last_gain: float = 0.1) -> Layers:
    """He's initialisation. A small `last_gain` makes the network start by answering about 0."""
    layers: Layers = []
    for inputs, outputs in pairwise(widths):
        weights = rng.normal(0, np.sqrt(2 / inputs), (inputs, outputs)).astype(np.float32)
        layers += [weights, np.zeros(outputs, np.float32)]
    layers[-2] *= last_gain
    return layers


def forward(layers: Layers, inputs: np.ndarray) -> list[np.ndarray]:
    """Every layer's values (n, width), from the inputs to the outputs.

    >>> layers = [np.array([[1.0, -1.0]]), np.zeros(2), np.ones((2, 1)), np.zeros(1)]
    >>> forward(layers, np.array([[-3.0], [2.0]]))[-1].tolist()
    [[3.0], [2.0]]
    """
    values = [inputs]
    for index in range(0, len(layers), 2):
        outputs = values[-1] @ layers[index]
        outputs += layers[index + 1]
        if index + 2 < len(layers):
            outputs.clip(0, np.inf, out=outputs)  # faster than np.maximum
        values.append(outputs)
    return values


def backward(
    layers: Layers, values: list[np.ndarray], gradient: np.ndarray
) -> tuple[Layers, np.ndarray]:
    """From a loss's `gradient` at the outputs, those of the layers and of the first layer's sums.

    The gradient at the inputs, for a caller that needs it, is the latter times `layers[0].T`.
    """
    gradients: Layers = []
    ones = np.ones(len(gradient), gradient.dtype)
    for depth in reversed(range(len(values) - 1)):
        gradients[:0] = values[depth].T @ gradient, ones @ gradient
        if depth:
            gradient = gradient @ layers[2 * depth].T
            gradient *= values[depth] > 0
    return gradients, gradient


def distance_gradient(misses: np.ndarray, softness: float) -> np.ndarray:
    """The gradient of the mean of √(‖miss‖² + softness²) over the rows of `misses` (n, d)."""
    return misses / (len(misses) * np.sqrt(np.vecdot(misses, misses) + softness**2)[:, None])


def named(prefix: str, layers: Layers) -> dict[str, np.ndarray]:
    """The layers as entries of a model."""
    return {f"{prefix}_{index}": array for index, array in enumerate(layers)}


def layers_of(prefix: str, model: Mapping[str, np.ndarray]) -> Layers:
    """The inverse of `named`."""
    layers: Layers = []
    while (name := f"{prefix}_{len(layers)}") in model:
        layers.append(model[name])
    return layers


class Adam:
    """Adam (Kingma and Ba, 2015) with decoupled decay and a rate that falls linearly to zero.

    `step` updates the given arrays in place.
    """

    def __init__(self, arrays: Layers, *, steps: int, rate: float, decay: float) -> None:
        self._arrays, self._steps, self._rate, self._decay = arrays, steps, rate, decay
        self._ends = np.cumsum([array.size for array in arrays])
        self._mean, self._square = np.zeros((2, self._ends[-1]), np.float32)
        self._taken = 0

    def step(self, gradients: Layers) -> None:
        rate = self._rate * (1 - self._taken / self._steps)
        self._taken += 1
        gradient = np.concatenate([each.ravel() for each in gradients], dtype=np.float32)
        # The offsets keep a dead unit's moments from decaying into slow subnormal numbers.
        self._mean += 0.1 * (gradient + 1e-20 - self._mean)
        self._square += 0.01 * (gradient * gradient + 1e-20 - self._square)
        change = self._mean / (np.sqrt(self._square / (1 - 0.99**self._taken)) + 1e-8)
        change *= rate / (1 - 0.9**self._taken)
        for array, end in zip(self._arrays, self._ends, strict=True):
            array *= 1 - rate * self._decay
            array -= change[end - array.size : end].reshape(array.shape)
