"""The learn stage: fit the missing models and predict with them, out of fold at every depth."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ccdist.core.keys import digest
from ccdist.core.status import Status
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import Trained
from ccdist.estimators.training import member_count
from ccdist.pipeline import fitting
from ccdist.pipeline.batching import REGIONS_PER_TASK
from ccdist.pipeline.cohorts import Assignments, Teacher, TrainingSet
from ccdist.pipeline.executor import Step, Task
from ccdist.pipeline.lending import StoredModel
from ccdist.pipeline.measures import DescribeAndPredict, Paint
from ccdist.pipeline.measuring import measure_tasks
from ccdist.pipeline.observer import counted
from ccdist.pipeline.plan import Plan
from ccdist.store.parts import Selection, write_fault
from ccdist.store.schema import Level

MODEL_BYTES = 200_000


@dataclass
class Need:
    """A model to fit, or the rows that it has yet to answer."""

    estimator: Estimator
    level: Level
    teacher: Teacher
    rows: np.ndarray


class Needs:
    """The missing models and estimates by key, found by working back from the results."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.models: dict[str, Need] = {}
        self.estimates: dict[str, Need] = {}
        for cohort in plan.cohorts:
            for estimator in plan.needed:
                for level in plan.levels:
                    self.need_model(estimator, level, cohort.teacher)
            for estimator in plan.estimators:
                for level in plan.levels:
                    self.need_estimates(estimator, level, cohort.teacher, cohort.rows)

    def need_estimates(
        self, estimator: Estimator, level: Level, teacher: Teacher, rows: np.ndarray
    ) -> None:
        if not isinstance(estimator.method, Trained):
            return
        product = self.plan.estimates(estimator, level, teacher)
        rows = self.plan.missing(product, rows)
        if not len(rows):
            return
        need = self.estimates.setdefault(product, Need(estimator, level, teacher, rows))
        need.rows = np.union1d(need.rows, rows)
        self.need_model(estimator, level, teacher)
        for each in estimator.inputs:
            self.need_estimates(each, level, teacher, rows)

    def need_model(self, estimator: Estimator, level: Level, teacher: Teacher) -> None:
        if not (estimator.learns and isinstance(teacher, TrainingSet)):
            return
        key = self.plan.model_key(estimator, level, teacher)
        if key in self.plan.models or key in self.models:
            return
        self.models[key] = Need(estimator, level, teacher, teacher.rows)
        for lesson, rows in self.plan.lessons(estimator, level, teacher):
            for inner, held_out in teacher.splits:
                for each in estimator.inputs:
                    self.need_estimates(each, lesson, inner, np.intersect1d(rows, held_out))


def learn_steps(plan: Plan) -> Iterator[Step]:
    """Steps to run in order: base estimators first, then what is stacked on them."""
    needs = Needs(plan)
    models: dict[int, dict[str, Need]] = defaultdict(dict)
    estimates: dict[int, dict[str, Need]] = defaultdict(dict)
    for found, by_depth in ((needs.models, models), (needs.estimates, estimates)):
        for key, need in found.items():
            by_depth[_depth(need.estimator)][key] = need
    for depth in sorted({*models, *estimates}):
        yield from _fit_steps(plan, models[depth])
        yield _predict_step(plan, estimates[depth])


def _depth(estimator: Estimator) -> int:
    stacked = (each for each in estimator.inputs if isinstance(each.method, Trained))
    return max((_depth(each) + 1 for each in stacked), default=0)


def _fit_steps(plan: Plan, needs: dict[str, Need]) -> Iterator[Step]:
    """Whole models and the members of ensembles; then the ensembles, from their members."""
    members = {key: _member_keys(plan, key, need) for key, need in needs.items()}
    pieces = [
        (member, needs[key], number)
        for key in needs
        for number, member in enumerate(members[key])
        if member not in plan.models
    ]

    def whole(key: str) -> Task:
        parts = [StoredModel(plan.store, plan.models[each]["name"]) for each in members[key]]
        arguments = (needs[key].estimator, _lessons(plan, needs[key]), key, parts)
        return Task(partial(fitting.fit_model, plan.store, *arguments))

    def tasks() -> Iterator[Task]:
        for key, need, number in pieces:
            arguments = (need.estimator, _lessons(plan, need), key, number)
            yield Task(partial(fitting.fit_member, plan.store, *arguments))
        yield from map(whole, single)

    single, joined = ([key for key in needs if bool(members[key]) == split] for split in (0, 1))
    size = MODEL_BYTES * len(needs)
    yield Step(
        "fit", f"Fit {counted(len(needs), 'model')}.", len(pieces) + len(single), tasks, size
    )
    summary = f"Assemble {counted(len(joined), 'model')} from their members."
    yield Step("assemble", summary, len(joined), lambda: map(whole, joined))


def _member_keys(plan: Plan, key: str, need: Need) -> list[str]:
    assert isinstance(need.teacher, TrainingSet)
    lessons = plan.lessons(need.estimator, need.level, need.teacher)
    rows = sum(int(plan.counts(level, rows).sum()) for level, rows in lessons)
    count = member_count(need.estimator, rows) if rows else 0
    return [digest(key, count, number) for number in range(count)] if count > 1 else []


def _lessons(plan: Plan, need: Need) -> list[fitting.Lesson]:
    training, estimator, roster = need.teacher, need.estimator, plan.roster
    assert isinstance(training, TrainingSet)
    lessons = []
    for level, rows in plan.lessons(estimator, need.level, training):
        products = _descriptions(plan, estimator, level)
        products += [plan.truth_description(estimator)] if estimator.paints else []
        rows = _usable(plan, products, level, rows)
        if not len(rows):
            continue
        groups = training.own_groups[training.rows.searchsorted(rows)]
        regions = plan.select(plan.product("regions"), level, rows) if level != "image" else None
        evidence = _evidence(plan, estimator, products, level, rows, training.splits)
        lessons.append(
            fitting.Lesson(evidence, roster.truth[rows], groups, roster.has_map[rows], regions)
        )
    return lessons


def _predict_step(plan: Plan, needs: dict[str, Need]) -> Step:
    # One painting serves both levels.
    painted: dict[tuple, np.ndarray] = {}
    for need in needs.values():
        if need.estimator.paints:
            painter = (need.estimator, need.teacher)
            painted[painter] = np.union1d(painted.get(painter, need.rows), need.rows)
    others = {product: need for product, need in needs.items() if not need.estimator.paints}

    def tasks() -> Iterator[Task]:
        for (estimator, teacher), rows in painted.items():
            outputs = [[plan.estimates(estimator, level, teacher)] for level in plan.levels]
            model = plan.model(estimator, "image", teacher)
            paint = Paint(estimator.label, outputs, estimator, model, plan.levels)
            yield from measure_tasks(plan, rows, [paint])
        for product, need in others.items():
            yield from _predict_tasks(plan, product, need)

    total = sum(map(len, painted.values())) + sum(len(need.rows) for need in others.values())
    return Step("predict", f"Make {counted(total, 'prediction')}.", total, tasks)


def _predict_tasks(plan: Plan, product: str, need: Need) -> Iterator[Task]:
    estimator, level, keys = need.estimator, need.level, plan.roster.key
    model, taught = plan.model(estimator, level, need.teacher), [(need.teacher, need.rows)]
    products = _descriptions(plan, estimator, level)
    rows = _usable(plan, products, level, need.rows)
    if len(failed := np.setdiff1d(need.rows, rows)):
        # The cause is on record with the description that failed.
        plan.collect(write_fault(plan.store, [product], keys[failed], Status.RAISED))
    if products and len(undescribed := plan.missing(products[0], rows)):

        def given(rows: np.ndarray) -> dict[str, Selection]:
            inputs = _evidence(plan, estimator, [], level, rows, taught).inputs
            return {"inputs": inputs} if inputs else {}

        both = DescribeAndPredict(estimator.label, [[product]], estimator, model, [level])
        yield from measure_tasks(plan, undescribed, [both], given)
        rows = np.setdiff1d(rows, undescribed)
    counts = plan.counts(level, rows)
    shares = (counts.cumsum() - 1) // (REGIONS_PER_TASK * (1 if products else 8))
    for batch in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(shares)) + 1):
        if len(batch):
            evidence = _evidence(plan, estimator, products, level, rows[batch], taught)
            arguments = (estimator, model, evidence, product, keys[rows[batch]], counts[batch])
            yield Task(partial(fitting.predict, plan.store, *arguments), len(batch))


def _descriptions(plan: Plan, estimator: Estimator, level: Level) -> list[str]:
    assert isinstance(estimator.method, Trained)
    return [plan.description(estimator, level)] if estimator.method.describe else []


def _usable(plan: Plan, products: list[str], level: Level, rows: np.ndarray) -> np.ndarray:
    """The rows that have regions, and whose descriptions did not fail."""
    usable = plan.counts(level, rows) > 0
    for product in products:
        usable &= ~plan.index.faulty(product, plan.roster.key[rows])
    return rows[usable]


def _evidence(
    plan: Plan,
    estimator: Estimator,
    products: list[str],
    level: Level,
    rows: np.ndarray,
    taught: Assignments,
) -> fitting.Evidence:
    inputs = estimator.inputs
    return fitting.Evidence(
        [plan.select(product, level, rows) for product in products],
        plan.select_estimates(inputs, level, rows, taught) if inputs else None,
    )
