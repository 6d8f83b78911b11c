"""Keeping a Prefect server's list of runs true."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.runtime import deployment
from prefect.states import Cancelled

RECORD_SECONDS = 20


def cancel_overdue_runs() -> None:
    """Runs that fell due during a long run or a downtime have nothing to add to this one."""
    if not deployment.id:
        return
    with get_client(sync_client=True) as client:
        for run in _overdue(client, deployment.id):
            client.set_flow_run_state(run.id, Cancelled(message="Another run did its work."))


def renew_missed_runs(deployment_id: UUID, parameters: dict[str, Any]) -> None:
    """Prefect replaces only a deployment's future runs. Missed ones would keep the old options."""
    with get_client(sync_client=True) as client:
        for run in _overdue(client, deployment_id):
            client.update_flow_run(run.id, parameters=parameters)


def _overdue(client: SyncPrefectClient, deployment_id: UUID | str) -> list[FlowRun]:
    """The schedule's runs that are due and have not started, oldest first."""
    overdue = {
        "state": {"type": {"any_": ["SCHEDULED"]}},
        "expected_start_time": {"before_": datetime.now(UTC)},
    }
    runs: list[FlowRun] = []
    while page := client.read_flow_runs(
        deployment_filter=DeploymentFilter.model_validate({"id": {"any_": [deployment_id]}}),
        flow_run_filter=FlowRunFilter.model_validate(overdue),
        sort=FlowRunSort.EXPECTED_START_TIME_ASC,
        offset=len(runs),
    ):
        runs += page
    return [run for run in runs if run.auto_scheduled]


def wait_until_recorded(task_run: str) -> None:
    """A server records tasks in order, a moment after they end. One about to stop needs that."""
    deadline = time.monotonic() + RECORD_SECONDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                if (state := client.read_task_run(UUID(task_run)).state) and state.is_final():
                    return
            time.sleep(0.03)
