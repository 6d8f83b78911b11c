"""The grammar `NAME[:key=value,...]`, with ranges `a..b` and lists `a+b`."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import Method, Recipe, Switch, Trained
from ccdist.estimators.parameters import Parameter, Value
from ccdist.estimators.presets import PRESETS
from ccdist.estimators.registry import METHODS, load_method
from ccdist.exceptions import InputError, suggest

MAX_SWEEP = 5_000


@dataclass(frozen=True)
class Named:
    """An estimator with a label of the user's own, and perhaps with other inputs."""

    spec: str
    inputs: Sequence[str] | None = None


@dataclass(frozen=True)
class Vocabulary:
    """What specs may mention besides the built-in names.

    `recipe` is what `auto` stands for. A user's function is looked for first in its entry of
    `directories`, or else in the working directory.
    """

    named: Mapping[str, Named] = field(default_factory=dict)
    imported: Mapping[str, Method] = field(default_factory=dict)
    recipe: Recipe = "untrained"
    directories: Mapping[str, str] = field(default_factory=dict)


def resolve(specs: str | Iterable[str], vocabulary: Vocabulary | None = None) -> list[Estimator]:
    """The estimators that specs and presets stand for, one for each distinct label.

    >>> [estimator.label for estimator in resolve("gray_edge:sigma=0..1,order=1,p=6+inf")]
    ['grey_edge:order=1,p=6,sigma=1', 'grey_edge:order=1,p=inf,sigma=1']
    """
    found: dict[str, Estimator] = {}
    for spec in [specs] if isinstance(specs, str) else specs:
        for estimator in _expand(spec.strip(), vocabulary or Vocabulary()):
            found.setdefault(estimator.label, estimator)
    return list(found.values())


def distinct(estimators: Iterable[Estimator]) -> list[Estimator]:
    """The first estimator of each computation."""
    found: dict[str, Estimator] = {}
    for estimator in estimators:
        found.setdefault(estimator.key, estimator)
    return list(found.values())


def is_function(spec: str) -> bool:
    """Whether a spec names a user's own function."""
    return "." in spec.partition(":")[0]


def _expand(spec: str, vocabulary: Vocabulary) -> list[Estimator]:
    if spec in vocabulary.named:
        return [_named(spec, vocabulary)]
    if spec in vocabulary.imported:
        return [Estimator(spec, spec, vocabulary.imported[spec], {})]
    if spec in PRESETS:
        return resolve(PRESETS[spec], vocabulary)
    name, _, assignments = (part.strip() for part in spec.partition(":"))
    name, method = _find_method(name, vocabulary)
    if isinstance(method, Switch):
        method = method.recipes[vocabulary.recipe]
    choices = _parse_assignments(spec, assignments, method.parameters)
    if math.prod(map(len, choices.values())) > MAX_SWEEP:
        raise InputError(f"{spec}: a sweep holds at most {MAX_SWEEP:,} estimators. Narrow it.")
    inputs = _inputs(method.inputs if isinstance(method, Trained) else (), vocabulary)
    defaults = {each.name: each.default for each in method.parameters if not each.candidates}
    estimators, refusals = [], []
    for values in itertools.product(*choices.values()):
        given = dict(zip(choices, values, strict=True))
        try:
            params = method.canonical({**defaults, **method.fixed, **given})
        except InputError as refusal:
            refusals.append(refusal)
            continue
        settings = ",".join(f"{key}={value}" for key, value in given.items()).replace("e+", "e")
        label = f"{name}:{settings}" if given else name
        estimators.append(Estimator(label, name, method, params, inputs))
    if not estimators:
        raise InputError(f"{spec}: {refusals[0]}")
    return estimators


def _find_method(name: str, vocabulary: Vocabulary) -> tuple[str, Method]:
    for spelling in (name, name.replace("gray", "grey"), name.replace("grey", "gray")):
        if spelling in METHODS:
            return spelling, load_method(spelling)
    if is_function(name):
        from ccdist.estimators.user_function import load_user_method

        return name, load_user_method(name, vocabulary.directories.get(name, "."))
    known = [*METHODS, *PRESETS, *vocabulary.named, *vocabulary.imported]
    raise InputError(f"Unknown estimator {name!r}. {suggest(name, known)}")


def _inputs(specs: Sequence[str], vocabulary: Vocabulary) -> tuple[Estimator, ...]:
    return tuple(distinct(resolve(specs, vocabulary)))


def _named(label: str, vocabulary: Vocabulary) -> Estimator:
    # Hiding the label from its own definition turns a cycle into an unknown name.
    others = dict(vocabulary.named)
    named = others.pop(label)
    vocabulary = replace(vocabulary, named=others)
    estimator, *more = resolve(named.spec, vocabulary)
    if more:
        raise InputError(f"named.{label}: {named.spec} is a sweep. Give each member its own name.")
    if named.inputs is None:
        return replace(estimator, label=label)
    if not (named.inputs and estimator.algorithm.startswith(("fusion_", "best_", "cart"))):
        raise InputError(
            f"named.{label}: inputs={list(named.inputs)} does not suit {named.spec}. "
            "Give one or more inputs, to a fusion method, cart or best_grey_edge."
        )
    return replace(estimator, label=label, inputs=_inputs(named.inputs, vocabulary))


def _parse_assignments(
    spec: str, assignments: str, parameters: Sequence[Parameter]
) -> dict[str, list[Value]]:
    """The values given for each parameter, in declared order."""
    rules = {parameter.name: parameter.rule for parameter in parameters}
    choices: dict[str, list[Value]] = {}
    for assignment in assignments.split(",") if assignments else ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"{spec}: {assignment!r} is not key=value. Join values with +.")
        if key not in rules:
            raise InputError(f"{spec}: unknown parameter {key!r}. {suggest(key, rules)}")
        if key in choices:
            raise InputError(f"{spec}: {key} is given twice. Join its values with +.")
        choices[key] = list(itertools.islice(_parse_values(spec, text), MAX_SWEEP + 1))
        for value in choices[key]:
            if not rules[key].accepts(value):
                raise InputError(f"{spec}: {key}={value} must be {rules[key].wording}.")
    return {name: choices[name] for name in rules if name in choices}


def _parse_values(spec: str, text: str) -> Iterator[Value]:
    for word in map(str.strip, text.split("+")):
        if span := re.fullmatch(r"(-?\d+)\.\.(-?\d+)", word):
            first, last = int(span[1]), int(span[2])
            if first > last:
                raise InputError(f"{spec}: the range {word} is empty. Write {last}..{first}.")
            yield from range(first, last + 1)
            continue
        try:
            value = float(word)
        except ValueError:
            yield word
        else:
            yield int(value) if value.is_integer() and abs(value) < 1e15 else value
