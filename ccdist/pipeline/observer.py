"""How a run tells what it is doing."""

import logging

logger = logging.getLogger("ccdist")


class Observer:
    """Sends notes to the `ccdist` logger. The command and the flows extend it to show progress."""

    def note(self, text: str) -> None:
        logger.info("%s", text)

    def warn(self, text: str) -> None:
        logger.warning("%s", text)

    def begin(self, step: str, total: int) -> None:
        """A step of `total` units of work starts."""

    def progress(self, amount: int) -> None:
        """That many more units of the current step are done."""


def counted(count: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "image"), counted(1200, "image")
    ('1 image', '1,200 images')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
