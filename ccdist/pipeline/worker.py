"""What surrounds every task on a worker."""

import pickle

from distributed import Worker, get_worker
from numba.core.event import Event, Listener, install_listener

from ccdist.exceptions import CcdistError, InputError
from ccdist.pipeline.executor import COMPILING
from ccdist.store.objects import Receipt


def execute(payload: bytes) -> list[Receipt]:
    store, call = pickle.loads(payload)
    worker = get_worker()
    if not store.exists():
        raise CcdistError(
            f"The worker {worker.address} cannot see the store {store.location}. "
            "Mount it at the same path on every worker, or keep it on s3://."
        )
    try:
        with install_listener("numba:compile", Herald(worker)):
            return call()
    except InputError as error:
        # The driver accepted this input, so what differs may be on this worker.
        raise InputError(f"On the worker {worker.address}: {error}") from error


class Herald(Listener):
    """Tells the driver as soon as a task starts to compile, which explains the wait."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._has_spoken = worker, False

    def on_start(self, event: Event) -> None:
        if not self._has_spoken:
            self._has_spoken = True
            self._worker.log_event(COMPILING, self._worker.address)

    def on_end(self, event: Event) -> None:
        pass
