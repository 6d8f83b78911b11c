"""What surrounds every task on a worker."""

import pickle
import sys
from contextlib import AbstractContextManager, nullcontext

from distributed import Worker, get_worker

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
        with _announcing_compilation(worker) if "numba" in sys.modules else nullcontext():
            return call()
    except InputError as error:
        # The driver accepted this input, so what differs may be on this worker.
        raise InputError(f"On the worker {worker.address}: {error}") from error


def _announcing_compilation(worker: Worker) -> AbstractContextManager:
    from numba.core.event import Event, Listener, install_listener

    class Herald(Listener):
        has_spoken = False

        def on_start(self, event: Event) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                worker.log_event(COMPILING, worker.address)

        def on_end(self, event: Event) -> None:
            pass

    return install_listener("numba:compile", Herald())
