"""The publish stage's last word: the commit that names a run's snapshots, models and parts."""

from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from ccdist.pipeline.cohorts import OWN_MODELS_FROM, POOLED, Cohort, TrainingSet, seen_in_training
from ccdist.pipeline.coordinates import estimator_coordinates
from ccdist.pipeline.gathering import gather
from ccdist.pipeline.lending import Loan
from ccdist.pipeline.plan import Plan
from ccdist.pipeline.study import Study
from ccdist.store.commits import Commit
from ccdist.store.parts import keys_of
from ccdist.version import VERSION

LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "scikit-image", "zarr", "xarray", "dask")


def make_commit(plan: Plan, study: Study, fingerprint: str) -> Commit:
    """Write the snapshots that changed, and the commit that would publish them."""
    store, previous, roster = plan.store, study.previous, plan.roster
    earlier = store.receipts(previous.snapshots.values()) if previous else []
    reusable = {receipt["key"]: receipt["name"] for receipt in earlier}
    attrs = dict(plan.attrs)
    if seen := seen_in_training(roster, study.lender, plan.cohorts) if study.lender else 0:
        plan.executor.observer.warn(f"The models were trained on {seen:,} of these images.")
        attrs["folds"] += f", trained on {seen:,} of these images"
    if not plan.settings.pool_cameras:
        _note_shared_models(plan)
    snapshots: dict[str, str] = {}
    for level in plan.levels:
        estimators = estimator_coordinates(plan, level, study.recipe, seen_in_training=bool(seen))
        snapshots[level] = gather(plan, level, estimators, attrs, reusable)
    cohort_numbers = np.full(len(roster), -1, np.int32)
    for number, cohort in enumerate(plan.cohorts):
        cohort_numbers[cohort.rows] = number
    cohorts = [_record(plan, cohort) for cohort in plan.cohorts if cohort.teacher]
    labels = []
    if plan.settings.superpixels:
        labels = [piece.part for piece in plan.index.pieces([plan.product("labels")], roster.key)]
    saved = roster.save(store, cohort_numbers)
    objects = {saved, *snapshots.values(), *study.imports.values(), *plan.index.used, *roster.stack}
    for record in cohorts:
        if not record["store"]:
            objects |= {name for levels in record["models"].values() for name in levels.values()}
    return Commit(
        number=previous.number + 1 if previous else 1,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        fingerprint=fingerprint,
        settings=plan.settings.as_json(),
        versions={"ccdist": VERSION} | {name: version(name) for name in LIBRARIES},
        attrs=attrs,
        images=len(roster),
        failures=dict(sorted((_faults(plan) | plan.unreadable).items())),
        snapshots=snapshots,
        roster=saved,
        imports=study.imports,
        recipe=study.recipe,
        cohorts=cohorts,
        labels=labels,
        objects=sorted(objects - {""}),
    )


def _note_shared_models(plan: Plan) -> None:
    cameras = plan.roster.columns["camera"]
    shared = {name for each in plan.cohorts if each.camera == POOLED for name in cameras[each.rows]}
    if shared:
        plan.executor.observer.warn(
            f"Too few labelled images for models of their own ({OWN_MODELS_FROM}, in several "
            f"folds), so these cameras use models trained on all: {', '.join(sorted(shared))}."
        )


def _record(plan: Plan, cohort: Cohort) -> dict[str, Any]:
    teacher, cameras = cohort.teacher, [cohort.camera]
    if isinstance(teacher, TrainingSet):
        cameras = sorted(set(plan.roster.columns["camera"][teacher.rows]))
    elsewhere = isinstance(teacher, Loan) and teacher.store != plan.store
    return {
        "camera": cohort.camera,
        "cameras": cameras,
        "pooled": cohort.camera == POOLED,
        "fold": cohort.fold,
        "store": teacher.store.location if isinstance(teacher, Loan) and elsewhere else "",
        "models": {
            estimator.key: {
                level: model.name
                for level in plan.levels
                if (model := plan.model(estimator, level, teacher))
            }
            for estimator in plan.needed
            if estimator.learns
        },
    }


def _faults(plan: Plan) -> dict[str, str]:
    """The images on which something raised or crashed, each with one cause."""
    causes: dict[int, str] = {}
    for receipt in (plan.index.receipts[name] for name in sorted(plan.index.used)):
        causes.update(zip(keys_of(receipt).tolist(), receipt.get("causes", ()), strict=False))
    rows = np.flatnonzero(np.isin(plan.roster.key, np.array(list(causes), np.uint64)))
    return {plan.roster.image[row]: causes[int(plan.roster.key[row])] for row in rows}
