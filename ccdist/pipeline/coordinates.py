"""The labels along a snapshot's rows and estimators."""

import re
from collections.abc import Collection

import numpy as np

from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import Imported
from ccdist.pipeline.cohorts import POOLED, TrainingSet
from ccdist.pipeline.plan import Plan
from ccdist.pipeline.roster import STANDARD_COLUMNS, Roster
from ccdist.store.schema import VARIABLES, Level

RESERVED = {
    *VARIABLES,
    *STANDARD_COLUMNS,
    *("image", "superpixel", "estimator", "channel", "label", "pixels", "cc"),
    *("algorithm", "key", "tuned", "recipe", "unverified_folds"),
}


def estimator_coordinates(
    plan: Plan, level: Level, recipe: str, *, seen_in_training: bool
) -> dict[str, np.ndarray]:
    estimators = plan.estimators
    texts = {
        "estimator": [each.label for each in estimators],
        "algorithm": [each.algorithm for each in estimators],
        "key": [each.key for each in estimators],
        "tuned": [_tuned(plan, each, level) for each in estimators],
        "recipe": [recipe if each.algorithm == "auto" else "" for each in estimators],
    }
    coordinates = {name: np.array(values, object) for name, values in texts.items()}
    coordinates["unverified_folds"] = np.array(
        [
            (seen_in_training and estimator.needs_truth)
            or any(isinstance(each.method, Imported) for each in estimator.lineage())
            for estimator in estimators
        ]
    )
    names = ("order", "p", "sigma", *(name for each in estimators for name in each.params))
    for name in dict.fromkeys(names):
        values = [each.params.get(name) for each in estimators]
        if any(isinstance(value, str) for value in values):
            column = np.array(["" if value is None else str(value) for value in values], object)
        else:
            column = np.array(values, float)
        coordinates[f"parameter_{name}" if name in RESERVED else name] = column
    return coordinates


def row_coordinates(roster: Roster, taken: Collection[str]) -> dict[str, np.ndarray]:
    """The user's own columns get names that Zarr and xarray can hold, and that clash with none."""
    coordinates = {"image": roster.image}
    for column, values in roster.columns.items():
        name = re.sub(r"[^\w-]", "_", column)
        if column not in STANDARD_COLUMNS:
            folded = {each.casefold() for each in (*RESERVED, *taken, *coordinates)}
            while name.casefold() in folded or name[:1] in ("", "_"):
                name = f"user_{name}"
        coordinates[name] = values
    return coordinates


def _tuned(plan: Plan, estimator: Estimator, level: Level) -> str:
    """Such as `fold 1: scale=10; fold 2: scale=20; all: scale=10`."""
    phrases = []
    cameras = {cohort.camera for cohort in plan.cohorts}
    for cohort in plan.cohorts if estimator.learns else ():
        if not isinstance(cohort.teacher, TrainingSet):
            continue
        chosen = plan.models[plan.model_key(estimator, level, cohort.teacher)]["chosen"]
        camera = f"{cohort.camera}, " if len(cameras) > 1 and cohort.camera != POOLED else ""
        fold = "all" if cohort.fold is None else f"fold {cohort.fold}"
        if chosen:
            phrases.append(f"{camera}{fold}: {', '.join(f'{k}={v}' for k, v in chosen.items())}")
    return "; ".join(phrases)
