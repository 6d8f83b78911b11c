"""What an estimator answers."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ccdist.core.angles import unit
from ccdist.core.status import Status


@dataclass(frozen=True)
class Estimates:
    """Unit lights, float32 (..., 3), each NaN exactly where its `status` (...) is a failure.

    `extras` are float arrays shaped like `status`: `confidence`, `uncertainty` or `slack`.
    """

    rgb: np.ndarray
    status: np.ndarray
    extras: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, rgb: ArrayLike, status: ArrayLike = Status.OK, **extras: ArrayLike) -> "Estimates":
        """Normalise lights of any scale, and fail those that are black, negative or not finite.

        >>> Estimates.of([[0, 3, 4], [0, 0, 0]]).status.tolist() == [Status.OK, Status.NO_SIGNAL]
        True
        """
        lights = unit(rgb)
        codes = np.broadcast_to(status, lights.shape[:-1]).astype(np.uint8)
        unusable = ~(lights >= 0).all(axis=-1) & (codes <= Status.RELAXED)
        if unusable.any():
            black = ~np.asarray(rgb).any(axis=-1)
            codes[unusable] = np.where(black, Status.NO_SIGNAL, Status.INVALID)[unusable]
        failed = codes > Status.RELAXED
        lights[failed] = np.nan
        return cls(
            lights.astype(np.float32),
            codes,
            {name: np.where(failed, np.nan, x).astype(np.float32) for name, x in extras.items()},
        )

    @classmethod
    def failed(cls, shape: tuple[int, ...], status: Status) -> "Estimates":
        return cls.of(np.zeros((*shape, 3)), status)


@dataclass(frozen=True)
class Painting:
    """An illuminant map (y, x, 3) at the frame's size or coarser, or one light (3,) for all.

    A map spans the whole frame. Its scale does not matter, and it is NaN where unknown.
    """

    lights: np.ndarray
    status: Status = Status.OK
    extras: dict[str, float] = field(default_factory=dict)
