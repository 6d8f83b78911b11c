"""A description's `status` column, and the rows that it leaves to learn from."""

import numpy as np

from ccdist.core.columns import Columns
from ccdist.core.status import Status
from ccdist.estimators.method import NothingToLearnError, Training


def signal_status(status: np.ndarray, has_signal: np.ndarray) -> np.ndarray:
    """A description's `status` column, given where the method found something to work with."""
    return np.where((status == Status.OK) & ~has_signal, Status.NO_SIGNAL, status).astype(np.uint8)


def usable_rows(training: Training) -> np.ndarray:
    """The positions of the rows with a signal and a light that can be divided by."""
    good = (training.descriptions["status"] == Status.OK) & (training.truth > 0).all(axis=1)
    if not good.any():
        raise NothingToLearnError
    return np.flatnonzero(good)


def usable(training: Training) -> tuple[Columns, np.ndarray]:
    """The descriptions and lights of the `usable_rows`."""
    rows = usable_rows(training)
    kept = training if len(rows) == len(training) else training.take(rows)
    return kept.descriptions, kept.truth
