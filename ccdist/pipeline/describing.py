"""The describe stage: one pass over the pixels for all that needs no model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ccdist.estimators.applying import sweeps
from ccdist.estimators.method import LearnedMap, Trained, UntrainedMap
from ccdist.pipeline.cohorts import TrainingSet
from ccdist.pipeline.executor import Step, Task
from ccdist.pipeline.measures import (
    Describe,
    DescribeTruth,
    Measure,
    Paint,
    Segment,
    Sweep,
)
from ccdist.pipeline.measuring import measure_tasks
from ccdist.pipeline.observer import counted
from ccdist.pipeline.plan import Plan

ESTIMATE_BYTES = 13
DESCRIPTION_BYTES = 16_000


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
