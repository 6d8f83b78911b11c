"""Starting flows: once and now, or on a schedule."""

import asyncio
import logging
import multiprocessing
import os
import re
import signal
import threading
import time
from contextlib import nullcontext, suppress
from contextvars import copy_context
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from uuid import UUID

import httpx
from prefect.client.schemas.schedules import CronSchedule
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType
from pydantic import ValidationError

from ccdist.exceptions import CcdistError, InputError
from ccdist.flows.history import renew_missed_runs, wait_until_recorded
from ccdist.flows.observing import quiet_console, short_name
from ccdist.flows.server import prefect_server
from ccdist.flows.studies import CALLER, Caller, refresh, report_file, reprocess
from ccdist.locations import absolute
from ccdist.pipeline.forking import start_tracker
from ccdist.pipeline.observer import Observer
from ccdist.pipeline.run import Outcome
from ccdist.pipeline.settings import Request, make_request
from ccdist.pipeline.study import prepare_study
from ccdist.store.objects import Store

if TYPE_CHECKING:
    from distributed import Client

ATTENDED_RETRY_DELAYS = (1.0, 5.0)
STOP_SECONDS = 2


def run_as_flow(request: Request, observer: Observer, client: "Client | None" = None) -> Outcome:
    """Carry out a request as the flow `reprocess`, with the output and errors of a plain run."""
    console = nullcontext() if "PREFECT_LOGGING_LEVEL" in os.environ else quiet_console()
    lent = CALLER.set(caller := Caller(observer, client))
    try:
        with console, prefect_server() as server:
            outcome = reprocess(None, request.as_json(exclude_unset=True), ATTENDED_RETRY_DELAYS)
            if server.login:
                wait_until_recorded(caller.tasks[-1])
            return outcome
    except httpx.HTTPError as error:
        raise CcdistError(
            f"The Prefect server failed ({type(error).__name__}). Finished work is kept: "
            "run again once it is back, or without --prefect."
        ) from error
    finally:
        CALLER.reset(lent)


def serve(
    source: str | os.PathLike[str],
    cron: str,
    *,
    timezone: str = "UTC",
    name: str | None = None,
    report: str | os.PathLike[str] | None = None,
    keep: int | None = None,
    port: int = 0,
    observer: Observer | None = None,
    **settings: Any,
) -> None:
    """Run the flow `refresh` on a schedule, one run at a time, until interrupted.

    Each run reads `source` afresh, and `settings` override what it says.
    """
    observer = observer or Observer()
    schedule = _schedule(cron, timezone)
    request = make_request(source, **settings)
    given = request.as_json()
    prepare_study(request, Store(request.store))  # a mistake shows now, not in the night
    parameters = {
        "source": _lasting(source),
        "settings": {key: given[key] for key, value in settings.items() if value is not None},
        "report": report and str(report_file(report).absolute()),
        "keep": keep,
    }
    name = name or short_name(request.store)
    if not re.fullmatch(r"\w[\w -]*", name):
        raise InputError(f"{name!r} cannot name a deployment. Use letters, digits and dashes.")
    with prefect_server(schedules=True, port=port) as server:
        runner = Runner(name, limit=1, pause_on_shutdown=False)
        deployment = runner.add_flow(
            refresh,
            name=name,
            schedules=[schedule],
            parameters=parameters,
            # Nobody else uses a loopback server, where a slot held at a crash would stay held.
            concurrency_limit=None if server.login else 1,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        renew_missed_runs(cast(UUID, deployment), parameters)
        observer.note(f"Serving {refresh.name}/{name} at '{cron}' ({timezone}).")
        observer.note(f"Prefect: {server.api_url.removesuffix('/api')}")
        if server.login:
            observer.note(f"Its login is in {server.login}")
        _run_until_interrupted(runner)


def _lasting(source: str | os.PathLike[str]) -> str:
    """Links to a study file are left for each run to follow: Kubernetes edits by swapping one."""
    location = absolute(source)
    return str(Path(source).expanduser().absolute()) if os.path.isfile(location) else location


def _run_until_interrupted(runner: Runner) -> None:
    """The runner's own way of stopping takes 3 to 30 s, so it gets a thread and we the signals."""

    def work() -> None:
        # Flow runs inherit the mask, so Ctrl-C reaches them only as the SIGTERM below.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            asyncio.run(runner.start())
        except Exception as error:
            failures.append(error)

    def flow_runs() -> list[BaseProcess]:
        return [child for child in multiprocessing.active_children() if child not in others]

    start_tracker()  # started later, it would lift the mask
    failures: list[Exception] = []
    others = multiprocessing.active_children()
    thread = threading.Thread(target=copy_context().run, args=[work], daemon=True)
    thread.start()
    try:
        while thread.is_alive():
            time.sleep(0.5)
    finally:
        with suppress(AttributeError):  # Prefect has no public way to stop only the polling
            runner._scheduled_run_poller.stopping = True
        for flow_run in flow_runs():
            flow_run.terminate()  # it stops its workers, and tells the server
            flow_run.join(STOP_SECONDS)
        if runner.started:
            runner.execute_in_background(runner.astop)
            thread.join(1)
        for flow_run in flow_runs():
            flow_run.kill()
        if thread.is_alive():  # it would complain at length as the server goes
            logging.getLogger("prefect.FlowRunCancellingObserver").disabled = True
    cause = failures[0] if failures else "no reason given"
    raise CcdistError(f"Prefect's runner stopped ({cause}). Check the Prefect server.")


def _schedule(cron: str, timezone: str) -> CronSchedule:
    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("timezone",):
            raise InputError(
                f"{timezone!r} is no time zone. Use a name like Europe/Oslo."
            ) from None
        raise InputError(
            f"{cron!r} is no cron schedule. Give minute, hour, day, month and weekday: '0 2 * * *'."
        ) from None
