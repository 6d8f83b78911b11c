"""Estimators that let a test stop time, or crash, inside a task. Tests copy this file."""

import os
import signal
import time
from pathlib import Path

HERE = Path(__file__).parent
ODD_HEIGHT = 17


def gate(image, exclude):
    """Grey world. On the odd image, it writes down its process and waits while `closed` exists."""
    if len(image) == ODD_HEIGHT:
        (HERE / f"waiting.{os.getpid()}").touch()
        while (HERE / "closed").exists():
            time.sleep(0.02)
    return image.mean(axis=(0, 1))


def other_gate(image, exclude):
    return gate(image, exclude)[::-1]


def crash(image, exclude):
    if len(image) == ODD_HEIGHT:
        os.kill(os.getpid(), signal.SIGKILL)
    return image.mean(axis=(0, 1))
