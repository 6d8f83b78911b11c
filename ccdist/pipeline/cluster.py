"""A Dask cluster of one-thread processes that listens on loopback only."""

import asyncio
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec

import dask
from distributed import Client, LocalCluster, Nanny, Scheduler, Status
from tornado.web import Application, RequestHandler

from ccdist.exceptions import InputError
from ccdist.locations import refuse_credentials
from ccdist.pipeline.forking import WORKER_ENVIRONMENT, start_tracker

LOCAL_CONFIG = {
    "distributed.scheduler.allowed-failures": 1,
    # Otherwise Dask drops for good a worker that is restarting 15 s after an earlier death.
    "distributed.deploy.lost-worker-timeout": "365d",
    "distributed.worker.profile.enabled": False,
    **{f"distributed.nanny.pre-spawn-environ.{k}": v for k, v in WORKER_ENVIRONMENT.items()},
}


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    start_tracker()
    # It would print a traceback for a last message that meets the closing cluster.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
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
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        )
        stack.callback(_stop_workers, cluster)
        _load_dashboard_on_demand(cluster.scheduler)
        yield stack.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def remote_client(address: str) -> Iterator[Client]:
    """A client for a running scheduler. TLS comes from Dask's own configuration."""
    refuse_credentials("scheduler", address)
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
    edited = dask.config.get("distributed.nanny.pre-spawn-environ")
    before = {name: os.environ[name] for name in edited if name in os.environ}
    try:
        yield
    finally:
        main.__spec__ = spec
        for name in edited:
            os.environ.pop(name, None)
        os.environ.update(before)


def _load_dashboard_on_demand(scheduler: Scheduler) -> None:
    """Bokeh takes longer to import than many runs take, so it waits for a visitor."""
    routes = scheduler.http_application

    class FirstVisit(RequestHandler):
        def get(self) -> None:
            from distributed.dashboard.scheduler import connect

            routes.applications.remove(doormat)
            connect(routes, scheduler.http_server, scheduler)
            self.redirect("/status")

    doormat = Application([(r"/(?:status)?", FirstVisit)])
    routes.add_application(doormat)


def _stop_workers(cluster: LocalCluster) -> None:
    """Kill them at once: a task cut short harms nothing, and a polite stop waits for it."""

    async def stop(nanny: Nanny) -> None:
        if nanny.process and (process := nanny.process.process) and process.is_alive():
            if nanny.status == Status.running:
                nanny.status = Status.closing_gracefully  # so it closes instead of restarting
            await process.kill()
            await nanny.finished()

    async def stop_all() -> None:
        await asyncio.gather(*map(stop, cluster.workers.values()), return_exceptions=True)

    cluster.sync(stop_all)
