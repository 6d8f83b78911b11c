"""Finding a Prefect server: the configured one, or else one of our own on loopback."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from urllib.request import getproxies

import httpx
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    get_current_settings,
    temporary_settings,
)

from ccdist.exceptions import CcdistError, InputError

START_SECONDS = 300
FLUSH_SECONDS = 20


@dataclass(frozen=True)
class Server:
    """`login` is the file that holds the user:password of a loopback server."""

    api_url: str
    login: Path | None = None


@contextmanager
def prefect_server(*, schedules: bool = False, port: int = 0) -> Iterator[Server]:
    """Flows in this block run on the configured server, or on one that lasts as long as the block.

    With `schedules`, that one also runs schedules and shows Prefect's UI.
    """
    if url := get_current_settings().api.url:
        _check_configured(url)
        with _flushing():
            yield Server(url)
        return
    login = _login_file()
    password = login.read_text().strip()
    with (
        _loopback(schedules, port, password) as url,
        _bypassing_proxies(),
        temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password}),
        _flushing(),
    ):
        yield Server(url, login)


@contextmanager
def _bypassing_proxies() -> Iterator[None]:
    """Prefect's clients would send even loopback requests, login and all, to the user's proxy."""
    before, exempt = os.environ.get("no_proxy"), getproxies().get("no", "")
    if getproxies() and exempt != "*":
        os.environ["no_proxy"] = f"{exempt},127.0.0.1".lstrip(",")
    try:
        yield
    finally:
        os.environ.pop("no_proxy", None)
        os.environ.update({} if before is None else {"no_proxy": before})


@contextmanager
def _flushing() -> Iterator[None]:
    """Send the logs and events that are still queued, but keep no interrupted user waiting."""
    try:
        yield
    finally:
        is_interrupted = not isinstance(sys.exception(), Exception | None)
        for worker in (APILogWorker, EventsWorker):
            worker.drain_all(timeout=0.5 if is_interrupted else FLUSH_SECONDS, at_exit=False)


def _check_configured(url: str) -> None:
    if "@" in url:  # Prefect would write it into every run's log
        raise InputError(
            "PREFECT_API_URL must not hold credentials. "
            "Move user:password to PREFECT_API_AUTH_STRING."
        )
    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        raise InputError(
            f"The Prefect server at {url} answered {error.response.status_code}. "
            "Check PREFECT_API_URL, and PREFECT_API_AUTH_STRING or PREFECT_API_KEY."
        ) from None
    except (httpx.TransportError, RuntimeError) as error:
        raise CcdistError(
            f"Cannot reach the Prefect server at {url} ({error.__cause__ or error}). "
            "Start it, or unset PREFECT_API_URL to use a temporary one."
        ) from None


def _login_file() -> Path:
    """Whoever can use a Prefect server can run code, so even one on loopback has a password."""
    path = get_current_settings().home / "ccdist-login"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as private:
            private.write(f"ccdist:{secrets.token_urlsafe(18)}\n")
        os.replace(private.name, path)
    return path


@contextmanager
def _loopback(schedules: bool, port: int, password: str) -> Iterator[str]:
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("a+"))
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another."
            ) from None
        with listener:
            origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
            script = Path(__file__).with_name("loopback.py")
            process = subprocess.Popen(
                [sys.executable, "-P", script, str(listener.fileno())],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                env=_environment(origin, schedules, password),
                start_new_session=True,  # Ctrl-C spares it, so that it can record the interruption
            )
        stack.enter_context(process)
        stack.callback(process.kill)
        import_module("prefect.flow_engine")  # while the server starts
        try:
            # The socket already listens, so the answer comes the moment the server is up.
            httpx.get(f"{origin}/api/health", timeout=START_SECONDS, trust_env=False)
        except httpx.TransportError:
            log.seek(0)
            lines = [line for line in log.read().splitlines() if "Error" in line]
            raise CcdistError(
                f"The Prefect server did not start ({lines[-1] if lines else 'no answer'}). "
                f"Check Prefect's settings, and its database in {get_current_settings().home}."
            ) from None
        yield f"{origin}/api"


def _environment(origin: str, schedules: bool, password: str) -> dict[str, str]:
    settings = get_current_settings()
    return {
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(settings.home / "ui"),
        **os.environ,
        **settings.to_environment_variables(exclude_unset=True),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT__SERVER_EPHEMERAL": "" if schedules else "1",
    }
