"""Running tasks on a Dask client: a bounded number at a time, surviving workers that die."""

import logging
import pickle
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from ccdist.exceptions import CcdistError, InputError
from ccdist.pipeline.interrupts import deferred_interrupts
from ccdist.pipeline.observer import Observer
from ccdist.store.objects import Receipt, Store
from ccdist.version import VERSION

if TYPE_CHECKING:
    from distributed import Client, Future

TASKS_PER_THREAD = 3
RECOUNT_SECONDS = 2
CRASHES_BEFORE_STOPPING = 10
COMPILING = "ccdist-compiling"  # the topic under which workers say so


@dataclass(frozen=True)
class Task:
    """`call` runs on a worker, and counts as `size` units of progress.

    If it kills its worker, its `pieces` are run one at a time. Where there are none and it does
    so again when alone, the driver calls `give_up`.
    """

    call: Callable[[], list[Receipt]]
    size: int = 1
    pieces: Callable[[], list["Task"]] = list
    give_up: Callable[[], list[Receipt]] | None = None


@dataclass(frozen=True)
class Step:
    """Tasks that can run side by side. They are built only as they are needed.

    `summary` says in words what they will compute, and `size` how many bytes they may store.
    """

    name: str
    summary: str
    total: int
    tasks: Callable[[], Iterable[Task]]
    size: int = 0


class Executor(ExitStack):
    """Uses the given client or scheduler, or else starts a local cluster once there is work."""

    def __init__(
        self,
        store: Store,
        observer: Observer,
        client: "Client | None" = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        super().__init__()
        self.store, self.observer = store, observer
        self._client, self._workers, self._scheduler = client, workers, scheduler
        self._announced = self._said_compiling = self._lost = False
        self._is_local = client is None and not scheduler
        self._threads, self._recount_at = -1, 0.0
        self._done = self._crashed = 0  # units of the current step

    @property
    def client(self) -> "Client":
        if self._client is None:
            self._client = self._connect()
            self.callback(self._forget_client)
        if not self._announced:
            self._announced = True
            self.observer.note(f"Dask dashboard: {self._client.dashboard_link}")
            self._client.subscribe_topic(COMPILING, self._note_compiling)
            self.callback(self._unsubscribe, self._client)
        return self._client

    @property
    def threads(self) -> int:
        """How many tasks can run at once. It changes as workers come and go."""
        from dask.system import CPU_COUNT

        if self._is_local:
            return self._workers or CPU_COUNT
        if time.monotonic() >= self._recount_at:
            self._recount()
        return max(1, self._threads)

    def run(self, step: Step, collect: Callable[[Receipt], None] = lambda receipt: None) -> None:
        """Run a step to its end, handing `collect` each receipt as it arrives."""
        if not step.total:
            return
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        self.observer.note(step.summary)
        self.client  # noqa: B018 - connects before the clock starts
        self.observer.begin(step.name, step.total)
        self._done = self._crashed = 0
        waiting = iter(step.tasks())
        try:
            while suspects := self._drain(step.name, waiting, collect):
                self._isolate(step.name, suspects, collect)
        except (CommClosedError, CancelledError, ClosedClientError) as error:
            raise self._lost_scheduler() from error

    def _connect(self) -> "Client":
        from ccdist.pipeline.cluster import local_client, remote_client

        if not self._scheduler:
            with deferred_interrupts():  # Dask cannot close a cluster that is half started
                return self.enter_context(local_client(self.threads))
        try:
            return self.enter_context(remote_client(self._scheduler))
        except InputError as error:
            if self._lost:  # the address worked before, so this is worth another try
                raise self._lost_scheduler() from error
            raise

    def _recount(self) -> None:
        client, before = self.client, self._threads
        # A scheduler that is busy or gone leaves the count as it was.
        with suppress(OSError):
            if client.status == "running":
                identity = client.sync(
                    client.scheduler.identity, n_workers=0, callback_timeout=RECOUNT_SECONDS
                )
                self._threads = identity["total_threads"]
        self._recount_at = time.monotonic() + RECOUNT_SECONDS
        if before and not self._threads:
            self.observer.note("Waiting for a Dask worker to join.")

    def _isolate(self, name: str, suspects: list[Task], collect: Callable[[Receipt], None]) -> None:
        """Dask also blames tasks that were merely queued on a dying worker, so each runs alone."""
        self.observer.note("A worker died. Its tasks will run one image at a time.")
        for task in suspects:
            images = (task.size > 1 and task.pieces()) or [task]  # one image is counted whole
            for piece in images:
                if self._done == self._crashed >= CRASHES_BEFORE_STOPPING:
                    raise CcdistError(
                        f"All of the first {self._crashed} images crashed their workers in the "
                        f"step '{name}'. Give workers more memory, such as with fewer --workers, "
                        "or try your own estimators with ccdist.estimate. Then run again with "
                        "--retry-failed."
                    )
                self._crashed += self._crashes_alone(name, piece, collect)

    def _crashes_alone(self, name: str, task: Task, collect: Callable[[Receipt], None]) -> bool:
        if not self._drain(name, iter([task]), collect):
            return False
        if pieces := task.pieces():  # all must run, which `any` would cut short
            return sum(self._crashes_alone(name, piece, collect) for piece in pieces) > 0
        if task.give_up is None:
            raise CcdistError(
                f"A task of the step '{name}' killed its worker even when alone, probably for "
                "lack of memory. Give workers more, such as with fewer --workers."
            )
        self._receive(task.give_up(), task, collect)
        return True

    def _drain(
        self, name: str, waiting: Iterator[Task], collect: Callable[[Receipt], None]
    ) -> list[Task]:
        """Run tasks, a few a thread at a time, until some die with their workers. Returns those."""
        from distributed import KilledWorker

        client = self.client
        killed: list[Task] = []
        flying: dict[Future, Task] = {}
        finished: SimpleQueue[Future] = SimpleQueue()
        try:
            while True:
                if client.status != "running":
                    raise self._lost_scheduler()
                window = 0 if killed else self.threads * TASKS_PER_THREAD
                while len(flying) < window and (task := next(waiting, None)):
                    flying[future := self._submit(name, task)] = task
                    future.add_done_callback(finished.put)
                if not flying:
                    return killed
                try:
                    future = finished.get(timeout=1)
                except Empty:
                    continue
                try:
                    self._receive(future.result(), flying[future], collect)
                except KilledWorker:
                    killed.append(flying[future])
                del flying[future]
                future.release()
        finally:
            for future in flying:
                future.release()

    def _submit(self, name: str, task: Task) -> "Future":
        import cloudpickle

        payload = cloudpickle.dumps((self.store, task.call), pickle.HIGHEST_PROTOCOL)
        key = f"{name.replace(' ', '_')}-{secrets.token_hex(16)}"
        return self.client.submit(_doorway(VERSION), payload, key=key, retries=1)

    def _receive(self, result: Any, task: Task, collect: Callable[[Receipt], None]) -> None:
        if isinstance(result, str):
            raise CcdistError(result)
        for receipt in result:
            collect(receipt)
        self._done += task.size
        self.observer.progress(task.size)

    def _note_compiling(self, event: Any) -> None:
        if not self._said_compiling:
            self._said_compiling = True
            self.observer.note("Compiling kernels for this machine. Later runs reuse them.")

    def _unsubscribe(self, client: "Client") -> None:
        self._announced = False
        if client.status == "running":
            with suppress(ValueError):  # another run on this client did it first
                client.unsubscribe_topic(COMPILING)

    def _forget_client(self) -> None:
        self._client, self._recount_at = None, 0.0

    def _lost_scheduler(self) -> CcdistError:
        self._lost = True
        # Dask logs a traceback when a client is closed while it tries to reconnect.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        try:
            self.close()  # a retry connects afresh, unless the client is the caller's
        finally:
            log.disabled = was_disabled
        return CcdistError(
            "The connection to the Dask scheduler was lost. Finished work is kept: "
            "run again once the scheduler is back."
        )


def _doorway(version: str) -> Callable[[bytes], Any]:
    """A closure travels as code, so it runs even on a worker with another ccdist, or none."""

    def enter(payload: bytes) -> Any:
        import importlib.util

        from distributed import get_worker

        found = importlib.util.find_spec("ccdist") and importlib.import_module("ccdist").__version__
        if found != version:
            return (
                f"The worker {get_worker().address} has ccdist {found or 'not installed'}, and "
                f"this run uses {version}. Install the same version on every worker."
            )
        return importlib.import_module("ccdist.pipeline.worker").execute(payload)

    return enter
