"""Loaded by every Python process that the tests start: log its hosts, and keep it on loopback."""

import os
import sys

LOOPBACK = ("127.0.0.1", "::1", "localhost")
_seen = set()


def _watch(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        if not isinstance(arguments[1], tuple):
            return
        host = arguments[1][0] or "0.0.0.0"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0] or "0.0.0.0"
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if host not in _seen:
        _seen.add(host)
        with open(os.environ["ADDRESS_LOG"], "a") as log:
            print(host, file=log)
    if host not in LOOPBACK:
        raise PermissionError(f"The tests keep to loopback, and {host} is beyond it.")


if "ADDRESS_LOG" in os.environ:
    sys.addaudithook(_watch)
