"""Keeping a Prefect server's list of runs true."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.runtime import deployment
from prefect.states import Cancelled

RECORD_SECONDS = 20


def cancel_overdue_runs() -> None:
    """Runs that fell due during a long run or a downtime have nothing to add to this one."""
    if not deployment.id:
        return
    overdue = {
        "state": {"type": {"any_": ["SCHEDULED"]}},
        "expected_start_time": {"before_": datetime.now(UTC)},
    }
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(
            deployment_filter=DeploymentFilter.model_validate({"id": {"any_": [deployment.id]}}),
            flow_run_filter=FlowRunFilter.model_validate(overdue),
        ):
            if run.auto_scheduled:
                client.set_flow_run_state(run.id, Cancelled(message="Another run did its work."))


def wait_until_recorded(task_run: str) -> None:
    """A server records tasks in order, a moment after they end. One about to stop needs that."""
    deadline = time.monotonic() + RECORD_SECONDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                if (state := client.read_task_run(UUID(task_run)).state) and state.is_final():
                    return
            time.sleep(0.03)
