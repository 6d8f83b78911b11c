"""Cutting work into tasks."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ccdist.pipeline.executor import Executor

if TYPE_CHECKING:
    from ccdist.pipeline.roster import Roster

SMALLEST_SHARE = 1 / 8
IMAGES_PER_TASK = 512
PIXELS_PER_TASK = 50e6
LABELS_PER_TASK = 25e6  # a task holds all its images' label maps at once
REGIONS_PER_TASK = 4096


def batches(weights: np.ndarray, executor: Executor) -> list[np.ndarray]:
    """Runs of consecutive positions with about equal weight, where 1 is a full task.

    A small job gets lighter tasks, so that every worker has the same number of them.
    """
    total, threads = float(weights.sum()), executor.threads
    rounds = max(math.ceil(total / threads), min(3, int(total / threads / SMALLEST_SHARE)))
    shares = (np.cumsum(weights) - weights / 2) * (rounds * threads / total)
    cuts = np.flatnonzero(np.diff(shares.astype(np.int64))) + 1
    return np.split(np.arange(len(weights)), cuts)


def pixel_batches(
    roster: "Roster", rows: np.ndarray, executor: Executor, superpixels: int
) -> list[np.ndarray]:
    """Sorted rows for each task, with images from one block of a stack together."""
    stacks = np.unique(roster.stack[rows].astype(str), return_inverse=True)[1]
    rows = rows[np.lexsort((roster.block[rows], stacks))]
    floor = max(1 / IMAGES_PER_TASK, superpixels / REGIONS_PER_TASK)
    weights = roster.area[rows] / (LABELS_PER_TASK if superpixels else PIXELS_PER_TASK)
    weights = np.maximum(weights, floor)
    return [np.sort(rows[batch]) for batch in batches(weights, executor)]
