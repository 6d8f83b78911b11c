"""What every benchmark shares: a figure, and a fair way to time rivals."""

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
