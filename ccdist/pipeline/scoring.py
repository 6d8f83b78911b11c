"""Per-pixel errors against truth maps."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ccdist.estimators.estimator import Estimator
from ccdist.estimators.spec import distinct
from ccdist.pipeline.cohorts import Teacher
from ccdist.pipeline.executor import Step, Task
from ccdist.pipeline.measures import ScoreMaps
from ccdist.pipeline.measuring import measure_tasks
from ccdist.pipeline.observer import counted
from ccdist.pipeline.plan import Plan
from ccdist.store.parts import Selection


def score_step(plan: Plan) -> Step:
    estimators, work = distinct(plan.estimators), []
    for cohort in plan.cohorts:
        rows = cohort.rows[plan.roster.has_map[cohort.rows]]
        if not len(rows):
            continue
        products = [plan.map_errors(estimator, cohort.teacher) for estimator in estimators]
        for lacking, images in plan.index.missing(products, plan.roster.key[rows]):
            some = [estimators[number] for number in lacking]
            work.append((cohort.teacher, rows[images], some))

    def given(
        teacher: Teacher, some: Sequence[Estimator], rows: np.ndarray
    ) -> dict[str, Selection]:
        taught = [(teacher, rows)]
        return {level: plan.select_estimates(some, level, rows, taught) for level in plan.levels}

    def tasks() -> Iterator[Task]:
        for teacher, rows, some in work:
            score = ScoreMaps("scoring", [[plan.map_errors(each, teacher) for each in some]])
            yield from measure_tasks(plan, rows, [score], partial(given, teacher, some))

    total = sum(len(rows) for _, rows, _ in work)
    return Step(
        "score maps", f"Score {counted(total, 'image')} against their truth maps.", total, tasks
    )


def select_scores(plan: Plan, rows: np.ndarray) -> Selection:
    columns = np.arange(len(plan.estimators))
    groups = [
        ([plan.map_errors(each, teacher) for each in plan.estimators], mapped, columns)
        for teacher, some in plan.taught
        if len(mapped := np.intersect1d(some[plan.roster.has_map[some]], rows))
    ]
    return plan.select_grid(groups, len(columns), "image", rows)
