"""Real processes for tests: on loopback, with logs, and none left running."""

import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

PATIENCE = 180  # seconds; only a hang takes this long, even on a loaded machine
GUARD = Path(__file__).with_name("guard")
TELEMETRY_OFF = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}


def until(condition, what="the condition", pause=0.05):
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(pause)
    return value


def free_ports(count):
    """Ports below those that systems hand out by themselves, in a range of this process's own."""
    found = []
    while len(found) < count:
        port = next(_candidates)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            found.append(port)
    return found


_candidates = (20_000 + (os.getpid() * 200 + step) % 12_000 for step in range(12_000))


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=5):
        return True
    return False


class Job:
    """A command in a session of its own, and every process that it starts."""

    def __init__(self, command, folder, environment, **options):
        self.log = folder / f"{Path(command[0]).name}-{uuid.uuid4().hex[:6]}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )
        self._family = {psutil.Process(self.process.pid)}

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def family(self):
        """Those still alive, of all that were ever seen to descend from the command."""
        for member in list(self._family):
            with suppress(psutil.Error):
                self._family.update(member.children(recursive=True))
        return [member for member in self._family if _is_alive(member)]

    def until(self, condition, what="the condition", pause=0.05):
        """Wait for something that must happen while the command runs."""

        def check():
            has_ended = self.process.poll() is not None
            value = condition()
            assert value or not has_ended, f"It ended before {what}:\n{self.output}"
            return value

        return until(check, f"{what}, see {self.log}", pause)

    def until_it_says(self, text, times=1):
        self.until(lambda: self.output.count(text) >= times, repr(text))

    def finish(self, status=0):
        """Its output, once it has ended with this exit status."""
        assert self.process.wait(PATIENCE) == status, self.output
        return self.output

    def interrupt(self, sign):
        """Ctrl-C reaches the whole foreground group, and a supervisor's signal only the command."""
        (os.killpg if sign == signal.SIGINT else os.kill)(self.process.pid, sign)

    def kill(self):
        for member in self.family():
            with suppress(psutil.Error):
                member.kill()
        self.process.wait()


class Bench(ExitStack):
    """Starts jobs in one folder, away from the user's Prefect, Dask and S3 settings.

    Their Python processes refuse, and record, any address beyond loopback.
    """

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        foreign = ("AWS_", "DASK_", "PREFECT_", "COV_", "PYTEST_")
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(foreign) and not name.lower().endswith("_proxy")
        }
        self.environment |= TELEMETRY_OFF | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(GUARD),
            "PYTHONUNBUFFERED": "1",
            "PREFECT_HOME": str(folder / "prefect"),
            "DASK_CONFIG": str(folder / "dask"),
            "DASK_TEMPORARY_DIRECTORY": str(folder),
            "ADDRESS_LOG": str(folder / "addresses"),
            "COLUMNS": "200",
        }

    def start(self, *command, env=None, **options):
        job = Job(command, self.folder, self.environment | (env or {}), **options)
        self.callback(job.kill)
        return job

    def ccdist(self, *arguments, **options):
        return self.start("ccdist", *arguments, **options)

    def addresses(self):
        """Every host that a job's Python processes bound, connected to or looked up."""
        log = self.folder / "addresses"
        return set(log.read_text().split()) if log.exists() else set()

    def scheduler(self, port, **options):
        job = self.start(
            *("dask", "scheduler", f"--host=tcp://127.0.0.1:{port}"),
            *("--no-dashboard", "--dashboard-address=127.0.0.1:0"),
            **options,
        )
        job.until_it_says("Scheduler at")
        return job

    def worker(self, address, *arguments, **options):
        return self.start(
            *("dask", "worker", address, "--host=127.0.0.1", "--nthreads=1", "--no-nanny"),
            *("--no-dashboard", "--dashboard-address=127.0.0.1:0", *arguments),
            **options,
        )


def _is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
