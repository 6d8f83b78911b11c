"""The kinds of method. A family's file builds one of these from plain functions.

All of those functions are deterministic and leave their arguments untouched, and a region's
answer never depends on what else is in the batch or the sweep.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ccdist.core.columns import Columns, take
from ccdist.core.frame import Frame
from ccdist.core.regions import Regions
from ccdist.estimators.estimates import Estimates, Painting
from ccdist.estimators.parameters import Parameter, Params

Model = dict[str, np.ndarray]  # numeric or bool arrays only, so that it can be stored as data
Recipe = Literal["untrained", "one_light", "several_lights"]


class NothingToLearnError(Exception):
    """Raised by `fit` when no training row is usable. Its estimates become `NO_MODEL`."""


@dataclass(frozen=True)
class Training:
    """Descriptions with their true lights, unit float64 (n, 3).

    Rows that share a number in `groups` (n,) show one scene, and must stay together in a split.
    """

    descriptions: Columns
    truth: np.ndarray
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: np.ndarray) -> "Training":
        return Training(take(self.descriptions, rows), self.truth[rows], self.groups[rows])


@dataclass(frozen=True, kw_only=True)
class Method:
    """What all kinds declare.

    Names of one `family` share results wherever their parameters agree, after `fixed` is added
    and `canonical` is applied. `canonical` raises InputError for a combination without meaning.
    Raise `version` whenever the family's numbers change: that invalidates stored results.
    """

    family: str
    version: int | str
    summary: str
    parameters: tuple[Parameter, ...] = ()
    fixed: Params = field(default_factory=dict)
    canonical: Callable[[Params], Params] = dict


@dataclass(frozen=True, kw_only=True)
class Untrained(Method):
    """Answers a whole sweep at once, as estimates of shape (region, member of the sweep)."""

    estimate: Callable[[Frame, Regions, Sequence[Params]], Estimates]


@dataclass(frozen=True, kw_only=True)
class UntrainedMap(Method):
    """Paints a map once per image. A region's estimate is the map's mean over it."""

    paint: Callable[[Frame, Params], Painting]


@dataclass(frozen=True, kw_only=True)
class Imported(Method):
    """Estimates made elsewhere, kept in the store's object `table`."""

    table: str


@dataclass(frozen=True)
class Ensemble:
    """Training in independent pieces, such as seeds or batches of trees: one task for each.

    `size` is given the parameters and the number of training rows.
    """

    size: Callable[[Params, int], int]
    fit_member: Callable[[Training, Params, int], Model]
    assemble: Callable[[Sequence[Model], Training, Params], Model]


@dataclass(frozen=True, kw_only=True)
class Trained(Method):
    """What the learned kinds share.

    `describe` gives one row per region and sees only the parameters marked `describes`. With
    `inputs`, which are specs, the description gains the column `inputs` (n, input, 3): their
    out-of-fold estimates, NaN where one failed. Where `learns` is false the model is empty.
    """

    describe: Callable[[Frame, Regions, Params], Columns] | None = None
    inputs: tuple[str, ...] = ()
    fit: Callable[[Training, Params], Model] | Ensemble
    learns: Callable[[Params], bool] = lambda params: True


@dataclass(frozen=True, kw_only=True)
class Learned(Trained):
    """Predicts one light per description. With `per_level`, superpixels get their own model.

    `chosen` puts into words what a model settled on, for the results' `tuned` variable.
    """

    predict: Callable[[Model, Columns, Params], Estimates]
    per_level: bool = False
    chosen: Callable[[Model, Sequence[str]], Params] = lambda model, input_labels: {}


@dataclass(frozen=True, kw_only=True)
class LearnedMap(Trained):
    """Paints a map from the one-row description of a whole image.

    For training, `describe_truth` adds columns made from the truth map, which is float32
    (y, x, 3) at the frame's size, of unit length, and NaN where unknown.
    """

    describe_truth: Callable[[np.ndarray], Columns]
    paint: Callable[[Model, Columns, Params], Painting]


@dataclass(frozen=True, kw_only=True)
class Switch(Method):
    """Stands for one of several methods, according to the truth that there is to learn from."""

    recipes: Mapping[Recipe, Method]
