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

    def sizes(self, counted: np.ndarray) -> np.ndarray:
        """How many pixels of each region are true in `counted` (y, x)."""
        if self.labels is None:
            return np.array([np.count_nonzero(counted)])
        return np.bincount(self.labels[counted], minlength=self.count)


WHOLE_IMAGE = Regions()
