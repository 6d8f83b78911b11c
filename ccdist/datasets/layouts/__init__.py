"""The layouts that datasets come in. A new one is a module and a row of `LAYOUTS`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ccdist.datasets.folder import Folder
from ccdist.datasets.layouts import (
    c5,
    cube,
    cube_plus_plus,
    ffcc,
    gehler_shi,
    intel_tau,
    manifest,
    mimo,
    nus,
    plain,
    sfu_lab,
)
from ccdist.datasets.layouts.found import Found
from ccdist.exceptions import InputError, suggest


class Layout(NamedTuple):
    """`read` takes the user's choice among `truths`, or None."""

    recognises: Callable[[Folder], bool]
    read: Callable[[Folder, str | None], Found]
    truths: tuple[str, ...] = ()


# The first that recognises a folder reads it.
LAYOUTS = {
    "manifest": Layout(manifest.recognises, manifest.read),
    "gehler-shi": Layout(gehler_shi.recognises, gehler_shi.read, gehler_shi.TRUTHS),
    "nus": Layout(nus.recognises, nus.read),
    "cube+": Layout(cube.recognises, cube.read, cube.TRUTHS),
    "simplecube++": Layout(cube_plus_plus.recognises_simple, cube_plus_plus.read),
    "cube++": Layout(cube_plus_plus.recognises, cube_plus_plus.read, cube_plus_plus.TRUTHS),
    "intel-tau": Layout(intel_tau.recognises, intel_tau.read),
    "c5": Layout(c5.recognises, c5.read),
    "mimo": Layout(mimo.recognises, mimo.read),
    "ffcc": Layout(ffcc.recognises, ffcc.read),
    "sfu-lab": Layout(sfu_lab.recognises, sfu_lab.read),
    "folder": Layout(plain.recognises, plain.read),
}
_ALIASES = {"plain": "folder", "nus8": "nus", "sfu": "sfu-lab", "cube": "cube+"}


def layout_named(given: str) -> str:
    """The key of `LAYOUTS` that a user means.

    >>> layout_named("Gehler_Shi"), layout_named("cube-plus")
    ('gehler-shi', 'cube+')
    """

    def spelling(name: str) -> str:
        return re.sub(r"[-_ ]", "", name.lower()).replace("plus", "+")

    known = {spelling(name): name for name in LAYOUTS} | _ALIASES
    if spelling(given) not in known:
        raise InputError(f"There is no layout {given!r}. {suggest(given, LAYOUTS)}")
    return known[spelling(given)]
