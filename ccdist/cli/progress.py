"""Notes and progress bars on standard error."""

import time
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from ccdist.pipeline.observer import Observer
from ccdist.report.escaping import for_terminal

LOG_INTERVAL = 30  # seconds between lines of progress where there is no terminal


class TerminalObserver(Observer, Progress):
    """Shows a bar for each step in a terminal, and an occasional line in a log."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        super().__init__(
            TextColumn("{task.description:<10}"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("ETA"),
            TimeRemainingColumn(),
            console=console,
            disable=not console.is_terminal,
            refresh_per_second=4,
            transient=True,
        )
        self._logged = time.monotonic()

    def note(self, text: str) -> None:
        self.console.print(Text(for_terminal(text)), soft_wrap=True)

    def warn(self, text: str) -> None:
        self.console.print(Text(for_terminal(text), "yellow"), soft_wrap=True)

    def begin(self, step: str, total: int) -> None:
        self.add_task(step, total=total)

    def progress(self, amount: int) -> None:
        task = self.tasks[-1]
        self.advance(task.id, amount)
        if self.disable and time.monotonic() > self._logged + LOG_INTERVAL:
            self._logged = time.monotonic()
            eta = (
                "" if task.time_remaining is None else f", ETA {timedelta(0, task.time_remaining)}"
            )
            self.note(f"{task.description}: {task.completed:,.0f} of {task.total:,.0f}{eta}")

    def stop(self) -> None:
        if not self.disable:
            super().stop()
