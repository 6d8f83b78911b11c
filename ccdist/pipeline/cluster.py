"""A Dask cluster of one-thread processes that listens on loopback only."""

import asyncio
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker

import dask
from distributed import Client, LocalCluster, Nanny, Status

from ccdist.exceptions import InputError

LOCAL_CONFIG = {
    "distributed.scheduler.allowed-failures": 1,
    "distributed.worker.profile.enabled": False,
    "distributed.nanny.pre-spawn-environ.NUMBA_NUM_THREADS": 1,
    # Reusing freed image buffers saves a page fault on every 4 KB of every image.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 256 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
}


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(LOCAL_CONFIG))
        stack.enter_context(_process_left_as_found())
        cluster = stack.enter_context(
            LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                protocol="tcp://",
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address="127.0.0.1:0",
                silence_logs=logging.CRITICAL,
            )
        )
        stack.callback(_stop_workers, cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def remote_client(address: str) -> Iterator[Client]:
    """A client for a running scheduler. TLS comes from Dask's own configuration."""
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot connect to the Dask scheduler at {address} ({error}). "
            "Check the address, that the scheduler is running, and Dask's TLS settings."
        ) from None
    with client:
        yield client


@contextmanager
def _process_left_as_found() -> Iterator[None]:
    """Keep workers from running the user's script again, and undo Dask's edits to the environment.

    A spawned process imports its parent's main module, unless that module's spec has this name.
    """
    main = sys.modules["__main__"]
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    edited = [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONWARNINGS"]
    before = {name: os.environ[name] for name in edited if name in os.environ}
    # A killed worker leaves Blosc's lock to Python's tracker, which removes it and would warn.
    os.environ["PYTHONWARNINGS"] = f"{before.get('PYTHONWARNINGS', '')},ignore:resource_tracker"
    resource_tracker.ensure_running()
    try:
        yield
    finally:
        main.__spec__ = spec
        for name in edited:
            os.environ.pop(name, None)
        os.environ.update(before)


def _stop_workers(cluster: LocalCluster) -> None:
    """Kill them at once: a task cut short harms nothing, and a polite stop waits for it."""

    async def stop(nanny: Nanny) -> None:
        if nanny.status == Status.running and nanny.process and nanny.process.is_alive():
            nanny.status = Status.closing_gracefully  # so it closes instead of restarting
            await nanny.process.process.kill()
            await nanny.finished()

    async def stop_all() -> None:
        await asyncio.gather(*map(stop, cluster.workers.values()), return_exceptions=True)

    cluster.sync(stop_all)
