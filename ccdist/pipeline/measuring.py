"""Tasks that read images and store measures of them. A failure stays with its image."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ccdist.core.columns import Columns, concatenate
from ccdist.core.status import Status
from ccdist.pipeline.batching import pixel_batches
from ccdist.pipeline.executor import Task
from ccdist.pipeline.ingest import CRASH
from ccdist.pipeline.measures import Measure, Segment
from ccdist.pipeline.plan import Plan
from ccdist.pipeline.views import Album, shots_of
from ccdist.store.objects import Receipt
from ccdist.store.parts import Selection, write_fault, write_part

# Estimates that measures need, by name, for the rows of one task.
Given = Callable[[np.ndarray], Mapping[str, Selection]]


def measure_tasks(
    plan: Plan, rows: np.ndarray, measures: Sequence[Measure], given: Given = lambda rows: {}
) -> Iterator[Task]:
    def task(rows: np.ndarray, measures: Sequence[Measure], size: int) -> Task:
        def pieces() -> list[Task]:
            if len(rows) > 1:
                return [task(row, measures, 1) for row in rows[:, None]]
            if len(measures) > 1:
                return [task(rows, [each], int(each is measures[0])) for each in measures]
            return []

        def give_up() -> list[Receipt]:
            keys, cause = plan.roster.key[rows], f"{measures[0].label}: {CRASH}"
            outputs = measures[0].outputs
            return [
                write_fault(plan.store, each, keys, Status.CRASHED, [cause]) for each in outputs
            ]

        call = partial(measure, _album(plan, rows, measures), measures, given(rows))
        return Task(call, size, pieces, give_up)

    batches = pixel_batches(plan.roster, rows, plan.executor, plan.settings.superpixels)
    return (task(batch, measures, len(batch)) for batch in batches)


def measure(
    album: Album, measures: Sequence[Measure], given: Mapping[str, Selection]
) -> list[Receipt]:
    store = album.store
    for each in measures:
        each.prepare()
    estimates = {
        name: np.split(selection.read_grid(store)["estimate"], selection.counts.cumsum())
        for name, selection in given.items()
    }
    made: dict[tuple, dict[int, Columns]] = defaultdict(dict)
    faults: dict[tuple, dict[int, str]] = defaultdict(dict)
    for number, view in enumerate(album):
        view.given = {name: rows[number] for name, rows in estimates.items()}
        for each in measures:
            try:
                tables = each(view)
            except (Exception, SystemExit) as error:
                if isinstance(error, OSError | ImportError) and not each.is_foreign:
                    raise  # the machine's fault, which the next run should not inherit
                cause = f"{each.label}: {type(error).__name__}: {error}"[:500]
                for products in each.outputs:
                    faults[tuple(products)][view.shot.key] = cause
            else:
                for products, table in zip(each.outputs, tables, strict=True):
                    made[tuple(products), *table][view.shot.key] = table
    receipts = [
        write_fault(store, products, list(causes), Status.RAISED, list(causes.values()))
        for products, causes in faults.items()
    ]
    for (products, *_), by_key in made.items():
        counts = [len(next(iter(table.values()))) for table in by_key.values()]
        table = concatenate(list(by_key.values()))
        receipts.append(write_part(store, products, list(by_key), counts, table))
    return receipts


def _album(plan: Plan, rows: np.ndarray, measures: Sequence[Measure]) -> Album:
    labels = None
    if plan.settings.superpixels and not isinstance(measures[0], Segment):
        product = plan.product("labels")
        if plan.index.counts(product, plan.roster.key[rows]).all():
            labels = plan.select(product, "image", rows)
    return Album(plan.store, plan.settings, shots_of(plan.roster, rows, plan.entries), labels)
