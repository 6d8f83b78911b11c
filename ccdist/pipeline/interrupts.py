"""Holding back Ctrl-C and SIGTERM over a short step that cannot be undone halfway."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def deferred_interrupts() -> Iterator[None]:
    """The first signal takes effect when the block ends, and a second one at once.

    >>> try:
    ...     with deferred_interrupts():
    ...         signal.raise_signal(signal.SIGINT)
    ...         print("finished")
    ... except KeyboardInterrupt:
    ...     print("interrupted")
    finished
    interrupted
    """
    handlers = {sign: signal.getsignal(sign) for sign in (signal.SIGINT, signal.SIGTERM)}
    if threading.current_thread() is not threading.main_thread() or None in handlers.values():
        yield
        return
    held: list[int] = []

    def restore() -> None:
        for sign, handler in handlers.items():
            signal.signal(sign, handler)

    def hold(sign: int, frame: FrameType | None) -> None:
        held.append(sign)
        restore()

    for sign in handlers:
        signal.signal(sign, hold)
    try:
        yield
    finally:
        restore()
        if held:
            signal.raise_signal(held[0])
