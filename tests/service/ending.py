"""What must hold of any running command: where it listens, and how it ends."""

import os
import signal
import time
from contextlib import suppress

import psutil

from tests.service.guard.sitecustomize import LOOPBACK
from tests.service.processes import until
from tests.service.stores import errors_in

PROMISED_SECONDS = 5


def assert_only_loopback(job, bench):
    """Both what Python asked for, and the sockets that native code holds now."""
    hosts = set()
    for member in job.family():
        with suppress(psutil.NoSuchProcess):
            ends = (end for each in member.net_connections() for end in (each.laddr, each.raddr))
            hosts |= {end.ip for end in ends if end}
    assert "127.0.0.1" in hosts & bench.addresses()
    assert hosts | bench.addresses() <= set(LOOPBACK)


def assert_ends_promptly(job, sign):
    """Ctrl-C reaches the whole foreground group, and a supervisor's SIGTERM only the command."""
    assert len(job.family()) > 1
    start = time.monotonic()
    (os.killpg if sign == signal.SIGINT else os.kill)(job.process.pid, sign)
    until(lambda: not job.family(), f"every process to end, see {job.log}")
    elapsed = time.monotonic() - start
    job.process.wait()
    print(f"{sign.name} ended it in {elapsed:.1f} s")
    # The promise is for a machine with a core to spare.
    assert elapsed < PROMISED_SECONDS * (1 + max(0, os.getloadavg()[0] - 1))
    assert errors_in(job.output) == []
