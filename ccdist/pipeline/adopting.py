"""Imported estimates: kept whole in the store, and joined to whatever images it comes to hold."""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from ccdist.core.angles import recovery_error
from ccdist.core.keys import digest
from ccdist.core.status import Status
from ccdist.datasets.imports import ImportedEstimates, match_rows
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import Imported
from ccdist.exceptions import InputError
from ccdist.pipeline.executor import Step, Task
from ccdist.pipeline.measures import as_table
from ccdist.pipeline.observer import counted
from ccdist.pipeline.plan import Plan
from ccdist.pipeline.roster import Roster
from ccdist.store.objects import Receipt, Store
from ccdist.store.parts import write_part
from ccdist.store.tables import read_table, write_table

SAME_TRUTH = 0.1  # degrees: more than rounding to three decimals can explain
ROWS_PER_TASK = 1 << 18


def keep_import(store: Store, imported: ImportedEstimates, *, ignore_truth: bool) -> str:
    """The name of the table that holds these estimates. The same ones are stored only once."""
    table = {"names": np.array(imported.names, object), "estimate": imported.estimates}
    table |= {} if imported.truth is None else {"truth": imported.truth}
    key = digest(imported.names, imported.estimates, imported.truth, ignore_truth)
    for receipt in store.receipts(store.names("tables")):
        if receipt.get("key") == key:
            return receipt["name"]
    return write_table(store, "tables", table, key=key, ignore_truth=ignore_truth)["name"]


def join(imported: ImportedEstimates, roster: Roster, *, ignore_truth: bool) -> np.ndarray:
    """Each image's row among the imported ones, or -1. Another truth than ours is refused."""
    images = roster.image.tolist()
    same = imported.names == images
    rows = np.arange(len(images)) if same else match_rows(imported, images, roster.truth)
    if imported.truth is None or ignore_truth:
        return rows
    angles = recovery_error(imported.truth[rows[rows >= 0]], roster.truth[rows >= 0])
    angles = angles[np.isfinite(angles)]
    if differing := int((angles > SAME_TRUTH).sum()):
        raise InputError(
            f"The file's truth differs from the store's on {differing:,} of {len(angles):,} "
            f"images, by {angles.mean():.2f}° on average and {angles.max():.2f}° at most. Import "
            "it into a store of its own, or with --ignore-truth to score it on this truth."
        )
    return rows


def adopt_step(plan: Plan) -> Step:
    """File imported estimates under the rows' keys. A superpixel takes its image's estimate."""
    work = [
        (estimator, level, rows)
        for estimator in plan.needed
        if isinstance(estimator.method, Imported)
        for level in plan.levels
        if len(rows := plan.missing(plan.estimates(estimator, level), plan.roster.readable))
    ]

    def tasks() -> Iterator[Task]:
        joined = lru_cache(maxsize=1)(partial(_lights, plan))
        height = ROWS_PER_TASK // max(1, plan.settings.superpixels)
        for estimator, level, rows in work:
            lights, status = joined(estimator)
            for some in np.split(rows, range(height, len(rows), height)):
                place = (plan.estimates(estimator, level), plan.roster.key[some])
                values = (plan.counts(level, some), lights[some], status[some])
                yield Task(partial(adopt, plan.store, *place, *values), len(some))

    total = sum(len(rows) for *_, rows in work)
    return Step("import", f"File {counted(total, 'imported estimate')}.", total, tasks)


def adopt(
    store: Store,
    product: str,
    keys: np.ndarray,
    counts: np.ndarray,
    lights: np.ndarray,
    status: np.ndarray,
) -> list[Receipt]:
    estimates = Estimates.of(lights.repeat(counts, axis=0), status.repeat(counts))
    return [write_part(store, [product], keys, counts, as_table(estimates))]


def _lights(plan: Plan, estimator: Estimator) -> tuple[np.ndarray, np.ndarray]:
    """The imported light, and its status, for every row of the roster."""
    assert isinstance(estimator.method, Imported)
    table, receipt = read_table(plan.store, estimator.method.table)
    imported = ImportedEstimates(table["names"].tolist(), table["estimate"], table.get("truth"))
    try:
        rows = join(imported, plan.roster, ignore_truth=receipt["ignore_truth"])
    except InputError as error:
        raise InputError(
            f"{estimator.label!r} does not fit these images; --drop it to go on. {error}"
        ) from None
    if lacking := int((rows < 0).sum()):
        note = f"{estimator.label} has no estimate for {counted(lacking, 'image')}: they fail."
        plan.executor.observer.warn(note)
    return imported.estimates[rows], np.where(rows < 0, Status.MISSING, Status.OK)
