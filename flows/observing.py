"""What a flow run shows in Prefect: logs, progress and the leaderboard."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import cast
from uuid import UUID

import httpx
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.logging import get_run_logger
from prefect.logging.handlers import PrefectConsoleHandler

from ccdist.core.keys import digest
from ccdist.exceptions import CcdistError
from ccdist.pipeline.observer import Observer
from ccdist.pipeline.published import Published
from ccdist.pipeline.run import STAGES, Stage
from ccdist.pipeline.settings import SUFFIX
from ccdist.report.escaping import for_terminal
from ccdist.report.overview import overview

UPDATE_SECONDS = 2


class FlowObserver(Observer):
    """Tells the flow run's log and its progress artifact, and also the caller's own observer."""

    def __init__(self, caller: Observer | None) -> None:
        self._caller, self._log = caller, get_run_logger()
        self._artifact = cast(UUID, create_progress_artifact(0, description="Starting"))
        self._stage, self._step, self._done, self._total = 0, "", 0, 1
        self._percent, self._updated = 0.0, time.monotonic()

    def note(self, text: str) -> None:
        self._log.info("%s", for_terminal(text))
        if self._caller:
            self._caller.note(text)

    def warn(self, text: str) -> None:
        self._log.warning("%s", for_terminal(text))
        if self._caller:
            self._caller.warn(text)

    def enter(self, stage: Stage) -> None:
        self._stage = STAGES.index(stage)

    def begin(self, step: str, total: int) -> None:
        self._step, self._done, self._total = step, 0, total
        if self._caller:
            self._caller.begin(step, total)

    def progress(self, amount: int) -> None:
        self._done += amount
        if time.monotonic() > self._updated + UPDATE_SECONDS:
            share = (self._stage + self._done / self._total) / len(STAGES)
            self.show(100 * share, f"{self._step}: {self._done:,} of {self._total:,}")
        if self._caller:
            self._caller.progress(amount)

    def show(self, percent: float, description: str) -> None:
        self._percent = min(100, max(percent, self._percent))
        try:
            update_progress_artifact(self._artifact, self._percent, description)
        except httpx.HTTPError as error:
            self._log.debug("Progress was not recorded: %r", error)  # no reason to stop the work
        self._updated = time.monotonic()


def post_leaderboard(published: Published) -> None:
    """Under one key for each store, so that Prefect lists its leaderboards as versions."""
    create_markdown_artifact(
        overview(published, "markdown"),
        key=f"leaderboard-{short_name(published.store.location)}",
        description=f"Commit {published.commit.number}, {published.commit.images:,} images",
    )


def short_name(store: str) -> str:
    """A name that Prefect accepts, and that differs between stores of the same name."""
    words = re.findall("[a-z0-9]+", PurePosixPath(store).name.removesuffix(SUFFIX).lower())
    return "-".join([*words, digest(store)[:6]])


@contextmanager
def quiet_console() -> Iterator[None]:
    """Keep Prefect's own lines off the terminal. They still reach its server."""
    consoles, silence = _consoles(), logging.NullHandler()
    loggers = [logging.getLogger(name) for name in ("prefect", "APILogWorker", "EventsWorker")]
    for logger in loggers:
        logger.addHandler(silence)
    for console in consoles:
        logging.root.removeHandler(console)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(silence)
        for console in consoles:
            logging.root.addHandler(console)


def _consoles() -> list[logging.Handler]:
    return [each for each in logging.root.handlers if isinstance(each, PrefectConsoleHandler)]


def _without_dask_chatter(record: logging.LogRecord) -> bool:
    return record.levelno > logging.INFO or not record.name.startswith(("distributed", "bokeh"))


def _without_traceback(record: logging.LogRecord) -> bool:
    """The message of a CcdistError says all that an operator needs."""
    if record.exc_info and isinstance(record.exc_info[1], CcdistError):
        record.exc_info = None
    return True


for _logger in ("prefect.engine", "prefect.flow_runs", "prefect.task_runs"):
    logging.getLogger(_logger).addFilter(_without_traceback)
for _console in _consoles():
    _console.addFilter(_without_dask_chatter)
