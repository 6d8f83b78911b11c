"""Log-chroma, `u = log(G / R)` and `v = log(G / B)`, in which a change of light is a shift."""

import numpy as np

BINS = 64  # a side of a wrapped histogram
BIN_WIDTH = 1 / 32


def to_uv(rgb: np.ndarray) -> np.ndarray:
    """Colours (..., 3) as (..., 2). Channels without light count as very dim.

    >>> to_uv(np.array([1.0, np.e, np.e])).tolist()
    [1.0, 0.0]
    """
    logs = np.log(rgb.clip(1e-12, np.inf))
    return np.stack([logs[..., 1] - logs[..., 0], logs[..., 1] - logs[..., 2]], axis=-1)


def to_rgb(uv: np.ndarray) -> np.ndarray:
    """The inverse of `to_uv`, with a green of 1."""
    return np.exp(-np.insert(uv, 1, 0, axis=-1))


def window_shifts(span: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """How far each region's 64 bins lie from the middle of the training lights, in bins.

    A wrapped histogram leaves that open, and a light past one edge would come out at the other.
    The window slides towards a rough guess (n, uv), but no further than leaves a quarter of it
    beyond the lights' `span` (lowest and highest, uv).

    >>> window_shifts(np.array([[0, 0], [20, 60]]), np.array([[25, 65], [15, 25]])).tolist()
    [[0.0, 14.0], [0.0, -5.0]]
    """
    reach = np.maximum(np.ptp(span, axis=0) / 2 - BINS / 4, 0)
    return np.clip(guesses - span.mean(axis=0), -reach, reach)


def softmax(logits: np.ndarray, axis: int | tuple[int, int] = (1, 2)) -> np.ndarray:
    """Turn logits, by default maps (n, u, v), into probabilities in place."""
    logits -= logits.max(axis=axis, keepdims=True)
    # The floor keeps later products clear of subnormal numbers, which are slow.
    np.exp(logits.clip(-40, 0, out=logits), out=logits)
    logits *= 1 / logits.sum(axis=axis, keepdims=True)
    return logits
