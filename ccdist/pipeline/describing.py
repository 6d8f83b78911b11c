"""The describe stage: one pass over the pixels for all that needs no model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ccdist.core.status import Status
from ccdist.estimators.applying import sweeps
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.method import Imported, LearnedMap, Trained, UntrainedMap
from ccdist.pipeline.cohorts import TrainingSet
from ccdist.pipeline.executor import Step, Task
from ccdist.pipeline.measures import (
    Describe,
    DescribeTruth,
    Measure,
    Paint,
    Segment,
    Sweep,
    as_table,
)
from ccdist.pipeline.measuring import measure_tasks
from ccdist.pipeline.observer import counted
from ccdist.pipeline.plan import Plan
from ccdist.pipeline.roster import name_keys
from ccdist.store.objects import Receipt, Store
from ccdist.store.parts import write_part
from ccdist.store.tables import read_table

ESTIMATE_BYTES = 13
DESCRIPTION_BYTES = 16_000
IMPORTED_ROWS_PER_TASK = 1 << 18


def describe_step(plan: Plan) -> Step:
    work: list[tuple[np.ndarray, list[Measure]]] = []
    for rows, measures in _wanted(plan):
        products = [product for each in measures for output in each.outputs for product in output]
        plan.index.pieces(products, plan.roster.key[rows])  # marks them as in use
        for lacking, images in plan.index.missing(products, plan.roster.key[rows]):
            wanted = {products[number] for number in lacking}
            narrowed = (_narrow(each, wanted) for each in measures)
            work.append((rows[images], [each for each in narrowed if each]))

    def tasks() -> Iterator[Task]:
        for rows, measures in work:
            yield from measure_tasks(plan, rows, measures)

    labels = {label for _, measures in work for each in measures for label in _labels(each)}
    total = sum(len(rows) for rows, _ in work)
    size = sum(len(rows) * _stored_bytes(plan, each) for rows, some in work for each in some)
    summary = f"Describe {counted(total, 'image')} for {counted(len(labels), 'estimator')}."
    return Step("describe", summary, total, tasks, size)


def adopt_step(plan: Plan) -> Step:
    """File imported estimates under the rows' keys. A superpixel takes its image's estimate."""
    work = [
        (estimator.method.table, plan.estimates(estimator, level), level, rows)
        for estimator in plan.needed
        if isinstance(estimator.method, Imported)
        for level in plan.levels
        if len(rows := plan.missing(plan.estimates(estimator, level), plan.roster.readable))
    ]

    def tasks() -> Iterator[Task]:
        for table, product, level, rows in work:
            height = IMPORTED_ROWS_PER_TASK // max(1, plan.settings.superpixels)
            for some in np.split(rows, range(height, len(rows), height)):
                names, keys = name_keys(plan.roster.image[some]), plan.roster.key[some]
                place = (product, keys, plan.counts(level, some))
                yield Task(partial(adopt, plan.store, table, names, *place), len(some))

    total = sum(len(rows) for *_, rows in work)
    return Step("import", f"File {counted(total, 'imported estimate')}.", total, tasks)


def adopt(
    store: Store, table: str, names: np.ndarray, product: str, keys: np.ndarray, counts: np.ndarray
) -> list[Receipt]:
    imported, _ = read_table(store, table)
    order = imported["names"].argsort()
    rows = order[np.minimum(imported["names"].searchsorted(names, sorter=order), len(order) - 1)]
    status = np.where(imported["names"][rows] == names, Status.OK, Status.MISSING)
    estimates = Estimates.of(imported["estimate"][rows].repeat(counts, 0), status.repeat(counts))
    return [write_part(store, [product], keys, counts, as_table(estimates))]


def _wanted(plan: Plan) -> Iterator[tuple[np.ndarray, list[Measure]]]:
    """Sets of rows, each with every measure that it should have."""
    common: list[Measure] = []
    if plan.settings.superpixels:
        common.append(Segment("superpixels", [[plan.product("labels")], [plan.product("regions")]]))
    for level in plan.levels:
        for family in sweeps(plan.needed):
            products = [plan.estimates(estimator, level) for estimator in family]
            common.append(Sweep(family[0].algorithm, [products], family, level))
    of_sample: list[Measure] = []
    of_maps: list[Measure] = []
    described = {
        each.description_key: each
        for each in plan.needed
        if isinstance(each.method, Trained) and each.method.describe
    }
    sampled, training = np.zeros((2, len(plan.roster)), bool)
    for cohort in plan.cohorts:
        if isinstance(cohort.teacher, TrainingSet):
            sampled |= cohort.teacher.sampled
            training[cohort.teacher.rows] = True
    for each in described.values():
        whole = Describe(each.label, [[plan.description(each, "image")]], each, "image")
        if isinstance(each.method, LearnedMap):
            of_maps += [whole, DescribeTruth(each.label, [[plan.truth_description(each)]], each)]
            continue
        common.append(whole)
        if plan.settings.superpixels:
            products = [plan.description(each, "superpixel")]
            of_sample.append(Describe(each.label, [products], each, "superpixel"))
    for each in plan.needed:
        if isinstance(each.method, UntrainedMap):
            outputs = [[plan.estimates(each, level)] for level in plan.levels]
            common.append(Paint(each.label, outputs, each, None, plan.levels))
    rows = plan.roster.readable
    mapped = plan.roster.has_map & training
    for in_sample in (False, True):
        for has_map in (False, True):
            some = rows[(sampled[rows] == in_sample) & (mapped[rows] == has_map)]
            yield some, common + of_sample * in_sample + of_maps * has_map


def _narrow(measure: Measure, wanted: set[str]) -> Measure | None:
    """The part of a measure that makes the wanted products."""
    if not any(product in wanted for output in measure.outputs for product in output):
        return None
    if not isinstance(measure, Sweep):
        return measure
    members = zip(measure.outputs[0], measure.estimators, strict=True)
    kept = {product: estimator for product, estimator in members if product in wanted}
    return replace(measure, outputs=[list(kept)], estimators=list(kept.values()))


def _labels(measure: Measure) -> Sequence[str]:
    if isinstance(measure, Sweep):
        return [estimator.label for estimator in measure.estimators]
    return [] if isinstance(measure, Segment) else [measure.label]


def _stored_bytes(plan: Plan, measure: Measure) -> int:
    """Roughly, for one image."""
    regions = plan.settings.superpixels if getattr(measure, "level", "") == "superpixel" else 1
    is_description = isinstance(measure, Describe | DescribeTruth)
    return regions * (
        DESCRIPTION_BYTES if is_description else ESTIMATE_BYTES * len(measure.outputs[0])
    )
