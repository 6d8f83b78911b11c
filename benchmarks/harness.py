"""What every benchmark shares: a figure, and a fair way to time rivals."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One measurement, beside its peer's from the same run where there is one."""

    work: str
    value: float
    unit: str = "s"
    peer: str = ""
    peer_value: float | None = None
    target: str = ""


def best_times(*rivals: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each rival's fastest wall time after a warm-up. They take turns, so noise hits all alike."""
    best = [float("inf")] * len(rivals)
    for turn in range(repeats + 1):
        for index, rival in enumerate(rivals):
            start = time.perf_counter()
            rival()
            if turn:
                best[index] = min(best[index], time.perf_counter() - start)
    return best


def time_once(call: Callable[[], object]) -> float:
    os.sync()  # so that it does not pay for what was written before
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def run_command(*words: object, **environment: str) -> None:
    call = [sys.executable, "-m", "ccdist", *map(str, words)]
    subprocess.run(call, check=True, capture_output=True, env=os.environ | environment)
