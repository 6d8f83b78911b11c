"""The parameters that a method declares, and the values that they accept."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Value = int | float | str
Params = Mapping[str, Any]


@dataclass(frozen=True)
class Rule:
    """A test for a value, and the words that tell users about it."""

    wording: str
    accepts: Callable[[Value], bool]


def number(low: float, high: float = math.inf, *, above: bool = False) -> Rule:
    """A number from `low` (or just `above` it) to `high`. The default `high` admits `inf`."""
    start = f"above {low:g}" if above else f"from {low:g}"
    return Rule(
        f"a number {start} up to {high:g}",
        lambda x: not isinstance(x, str) and (low < x if above else low <= x) and x <= high,
    )


def integer(low: int, high: int) -> Rule:
    return Rule(
        f"a whole number from {low} to {high}", lambda x: isinstance(x, int) and low <= x <= high
    )


def one_of(*choices: Value) -> Rule:
    return Rule(f"one of {', '.join(map(str, choices))}", lambda x: x in choices)


@dataclass(frozen=True)
class Parameter:
    """One setting of a method.

    Where the user gives no value and there are `candidates`, one is chosen inside the training
    folds; `default` then serves only if there is too little to choose on. A parameter that
    `describes` changes the description, so it cannot have candidates.
    """

    name: str
    default: Value
    rule: Rule
    describes: bool = False
    candidates: tuple[Value, ...] = ()
