"""The flows. They only wire: every stage also runs without Prefect."""

import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.logging import get_run_logger
from prefect.runtime import task_run
from prefect.states import State

from ccdist.exceptions import InputError
from ccdist.flows.history import cancel_overdue_runs
from ccdist.flows.observing import FlowObserver, post_leaderboard
from ccdist.flows.parameters import Location, Overrides, guarded
from ccdist.launch import report_failures
from ccdist.locations import refuse_credentials, storage_errors
from ccdist.pipeline.observer import Observer
from ccdist.pipeline.published import Published
from ccdist.pipeline.run import STAGES, Outcome, Run, Stage
from ccdist.pipeline.settings import Request, make_request
from ccdist.store.maintenance import collect_garbage
from ccdist.store.objects import Store

if TYPE_CHECKING:
    from distributed import Client

RETRY_DELAYS = (10.0, 60.0, 300.0)
Result = TypeVar("Result")


@dataclass(frozen=True)
class Caller:
    """What a caller in this process lends a flow. Neither could be a parameter.

    The flow adds the ids of its task runs to `tasks`.
    """

    observer: Observer
    client: "Client | None"
    tasks: list[str] = field(default_factory=list)


CALLER: ContextVar[Caller | None] = ContextVar("ccdist_caller", default=None)


@guarded
@flow(name="ccdist-reprocess", persist_result=False)
def reprocess(
    source: Location | None = None,
    settings: Overrides | None = None,
    retry_delays: Sequence[float] = RETRY_DELAYS,
) -> Outcome:
    """Bring a store up to date with a dataset, a study.toml or its own settings.

    `settings` are those of study.toml. A failed stage is tried again after each of the delays,
    in seconds.
    """
    return _run_stages(make_request(source, **settings or {}), retry_delays)


@guarded
@flow(name="ccdist-train-fusion", persist_result=False)
def train_fusion(
    source: Location,
    spec: str = "fusion_forest",
    inputs: list[str] | None = None,
    label: str = "fusion",
    settings: Overrides | None = None,
    retry_delays: Sequence[float] = RETRY_DELAYS,
) -> str:
    """Cross-validate and fit a fusion of `inputs`, and add it to the results as `label`.

    Returns STORE@COMMIT, which `models_from` takes to apply the model to other images.
    """
    asked = make_request(source, **settings or {}).as_json(exclude_unset=True)
    asked["named"] = asked.get("named", {}) | {label: {"spec": spec, "inputs": inputs}}
    asked["estimators"] = [*asked.get("estimators", []), label]
    outcome = _run_stages(make_request(None, **asked), retry_delays)
    return f"{outcome.store}@{outcome.commit.number}"


@guarded
@flow(name="ccdist-evaluate", persist_result=False)
def evaluate(
    store: Location,
    report: Location = "report.html",
    commit: int | None = None,
    retry_delays: Sequence[float] = RETRY_DELAYS,
) -> Path:
    """Post a commit's leaderboard and write its report. The commit is the newest by default."""
    _as_task("leaderboard", lambda: post_leaderboard(Published.open(store, commit)), retry_delays)
    return _as_task("report", lambda: _write_report(store, commit, report), retry_delays)


@guarded
@flow(name="ccdist-refresh", persist_result=False)
def refresh(
    source: Location,
    settings: Overrides | None = None,
    report: Location | None = None,
    keep: int | None = None,
    retry_delays: Sequence[float] = RETRY_DELAYS,
) -> Outcome:
    """What a schedule runs: reprocess, renew the `report`, and `keep` only the newest commits."""
    cancel_overdue_runs()
    outcome = _run_stages(make_request(source, **settings or {}), retry_delays)
    if report:
        _as_task("report", lambda: _write_report(outcome.store, None, report), retry_delays)
    if keep is not None:
        freed = _as_task("gc", lambda: collect_garbage(Store(outcome.store), keep), retry_delays)
        get_run_logger().info("Deleted %d commits and %d objects.", freed.commits, freed.objects)
    return outcome


def _run_stages(request: Request, delays: Sequence[float]) -> Outcome:
    if request.dry_run:
        raise InputError("A flow makes no dry run. Remove dry_run, or use `ccdist run --dry-run`.")
    caller = CALLER.get()
    observer = FlowObserver(caller.observer if caller else None)
    with Run(request, client=caller.client if caller else None, observer=observer) as run:

        def work_on(stage: Stage) -> None:
            observer.enter(stage)
            _as_task(stage, lambda: run.through(stage), delays)

        for stage in STAGES:
            work_on(stage)
        outcome = run.finish()
    verb = "Published" if outcome.published else "Unchanged since"
    observer.show(100, f"{verb} commit {outcome.commit.number}")
    get_run_logger().info("%s commit %d of %s.", verb, outcome.commit.number, outcome.store)
    if not caller:
        report_failures(outcome.commit.failures, observer)
    published = Published(Store(outcome.store), outcome.commit)
    _as_task("leaderboard", lambda: post_leaderboard(published), delays)
    return outcome


def report_file(report: str | os.PathLike[str]) -> Path:
    refuse_credentials("report", report)
    if "://" in os.fspath(report):
        raise InputError(f"The report cannot be written to {report}. Name a local file.")
    return Path(report)


def _write_report(store: str, commit: int | None, path: str) -> Path:
    from ccdist.report.page import write_report

    return write_report(Published.open(store, commit), report_file(path))


def _as_task(name: str, work: Callable[[], Result], delays: Sequence[float]) -> Result:
    """Do the work as a Prefect task. Only bad input is not worth another try."""
    waits, caller = iter(delays), CALLER.get()

    def attempt() -> Result:
        if caller:
            caller.tasks.append(task_run.id)
        with storage_errors():
            return work()

    def should_retry(_task: Any, _run: Any, state: State) -> bool:
        if isinstance(state.data, InputError) or (wait := next(waits, None)) is None:
            return False
        if caller:
            caller.observer.warn(f"Trying again in {wait:g} s after: {state.data}")
        return True

    return task(
        name=name,
        retries=len(delays),
        retry_delay_seconds=list(delays),
        retry_condition_fn=should_retry,
        cache_policy=NO_CACHE,  # the store is the cache
        persist_result=False,
    )(attempt)()
