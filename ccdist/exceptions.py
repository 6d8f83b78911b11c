"""The errors that ccdist reports to its users."""

import difflib
from collections.abc import Iterable


class CcdistError(Exception):
    """A failure whose one-line message says all that the user needs."""


class InputError(CcdistError, ValueError):
    """Bad input. The message names the item, the value and the fix."""


class DamagedError(CcdistError):
    """A stored object is incomplete or fails its checksum."""

    def __init__(self, store: str, name: str, cause: str) -> None:
        super().__init__(store, name, cause)
        self.store, self.name, self.cause = store, name, cause

    def __str__(self) -> str:
        return (
            f"{self.store}: {self.name} is damaged ({self.cause}). "
            "Run `ccdist store verify` on that store, then run it again."
        )


def suggest(given: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists a few.

    >>> suggest("sigam", ["order", "p", "sigma"])
    "Did you mean 'sigma'?"
    """
    names = list(known)
    if nearest := difflib.get_close_matches(given, names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"
