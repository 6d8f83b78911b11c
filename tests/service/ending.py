"""What must hold of any running command: where it listens, and how it ends."""

import signal
from contextlib import suppress

import psutil

from tests.service.guard.sitecustomize import LOOPBACK
from tests.service.processes import until
from tests.service.stores import errors_in


def assert_only_loopback(job, bench):
    """Both what Python asked for, and the sockets that native code holds now."""
    hosts = set()
    for member in job.family():
        with suppress(psutil.NoSuchProcess):
            ends = (end for each in member.net_connections() for end in (each.laddr, each.raddr))
            hosts |= {end.ip for end in ends if end}
    assert "127.0.0.1" in hosts & bench.addresses()
    assert hosts | bench.addresses() <= set(LOOPBACK)


def assert_ends_on(sign, job, gate):
    """The gate stays closed, so a command that waited for its task would never end."""
    assert len(job.family()) > 1
    job.interrupt(sign)
    until(lambda: not job.family(), f"every process to end, see {job.log}")
    assert gate.is_closed()
    assert errors_in(job.finish(-sign if sign == signal.SIGKILL else 128 + sign)) == []
