"""The parts of an image that estimators answer for."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Regions:
    """`count` regions, given by C-contiguous int32 `labels` (y, x) from 0 to `count - 1`.

    The whole image is one region and needs no label map.
    """

    labels: np.ndarray | None = None
    count: int = 1


WHOLE_IMAGE = Regions()
