"""A head start for local workers: they fork from a process that has done their imports."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker

WORKER_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")},
    # Reusing freed image buffers saves a page fault on every 4 KB of every image.
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}


def start_tracker() -> None:
    """A killed worker leaves Blosc's lock to Python's tracker, which removes it and would warn."""
    before = os.environ.get("PYTHONWARNINGS")
    os.environ["PYTHONWARNINGS"] = "ignore:resource_tracker"
    resource_tracker.ensure_running()
    del os.environ["PYTHONWARNINGS"]
    os.environ.update({} if before is None else {"PYTHONWARNINGS": before})


@contextmanager
def head_start() -> Iterator[None]:
    """Import the workers' libraries on another core while this process plans the run.

    It takes over the process's fork server, so it is for the command and not for a library call.
    """
    if "forkserver" not in multiprocessing.get_all_start_methods():
        yield
        return
    from multiprocessing import forkserver

    os.environ.update(
        WORKER_ENVIRONMENT, DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD="forkserver"
    )
    start_tracker()
    forkserver.set_forkserver_preload(["ccdist.pipeline.preload"])
    forkserver.ensure_running()
    try:
        yield
    finally:
        # With nothing to compute it is still importing, and would outlive the command.
        with suppress(OSError):
            os.kill(forkserver._forkserver._forkserver_pid, signal.SIGKILL)  # type: ignore[attr-defined]
