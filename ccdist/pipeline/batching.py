"""Cutting work into tasks."""

import math

import numpy as np

from ccdist.pipeline.executor import Executor

SMALLEST_SHARE = 1 / 8


def batches(weights: np.ndarray, executor: Executor) -> list[np.ndarray]:
    """Runs of consecutive positions with about equal weight, where 1 is a full task.

    A small job gets lighter tasks, so that every worker has the same number of them.
    """
    total, threads = float(weights.sum()), executor.threads
    rounds = max(math.ceil(total / threads), min(3, int(total / threads / SMALLEST_SHARE)))
    shares = (np.cumsum(weights) - weights / 2) * (rounds * threads / total)
    cuts = np.flatnonzero(np.diff(shares.astype(np.int64))) + 1
    return np.split(np.arange(len(weights)), cuts)
