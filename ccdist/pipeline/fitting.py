"""The tasks that fit models on stored descriptions, and predict from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ccdist.core.columns import Columns, concatenate
from ccdist.estimators import training
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import Learned, Model, Training
from ccdist.pipeline.cohorts import MAX_TRAINING_ROWS
from ccdist.pipeline.lending import StoredModel, load_model
from ccdist.pipeline.measures import as_table
from ccdist.store.objects import Receipt, Store
from ccdist.store.parts import Selection, write_part
from ccdist.store.tables import write_table


@dataclass(frozen=True)
class Evidence:
    """Where the descriptions of some regions lie, and their inputs' estimates."""

    descriptions: list[Selection]
    inputs: Selection | None

    def read(self, store: Store) -> Columns:
        table = {k: v for each in self.descriptions for k, v in each.read_table(store).items()}
        return table | ({"inputs": self.inputs.read_grid(store)["estimate"]} if self.inputs else {})


@dataclass(frozen=True)
class Lesson:
    """Evidence with each image's light and group. `regions` has the lights of its superpixels."""

    evidence: Evidence
    truth: np.ndarray
    groups: np.ndarray
    has_map: np.ndarray
    regions: Selection | None

    def read(self, store: Store) -> Training:
        truth, groups = self.truth, self.groups
        if self.regions:
            counts = self.regions.counts
            local = self.regions.read_table(store)["truth"]
            truth = np.where(self.has_map.repeat(counts)[:, None], local, truth.repeat(counts, 0))
            groups = groups.repeat(counts)
        return Training(self.evidence.read(store), truth, groups)


def fit_member(
    store: Store, estimator: Estimator, lessons: Sequence[Lesson], key: str, number: int
) -> list[Receipt]:
    model = training.fit_member(estimator, _training(store, lessons), number)
    return [_save(store, key, model, tuned={})]


def fit_model(
    store: Store,
    estimator: Estimator,
    lessons: Sequence[Lesson],
    key: str,
    members: Sequence[StoredModel],
) -> list[Receipt]:
    pieces = [load_model(member).model for member in members] or None
    fitted = training.fit(estimator, _training(store, lessons), pieces)
    chosen = dict(fitted.tuned)
    if isinstance(estimator.method, Learned) and fitted.model is not None:
        chosen |= estimator.method.chosen(fitted.model, [each.label for each in estimator.inputs])
    return [_save(store, key, fitted.model, tuned=dict(fitted.tuned), chosen=chosen)]


def predict(
    store: Store,
    estimator: Estimator,
    model: StoredModel | None,
    evidence: Evidence,
    product: str,
    keys: np.ndarray,
    counts: np.ndarray,
) -> list[Receipt]:
    rows = int(counts.sum())
    estimates = training.predict(estimator, load_model(model), evidence.read(store), rows)
    return [write_part(store, [product], keys, counts, as_table(estimates))]


def _training(store: Store, lessons: Sequence[Lesson]) -> Training:
    parts = [lesson.read(store) for lesson in lessons]
    if not parts:
        return Training({}, np.empty((0, 3)), np.empty(0, np.int64))
    whole = Training(
        concatenate([part.descriptions for part in parts]) if parts[1:] else parts[0].descriptions,
        np.concatenate([part.truth for part in parts]),
        np.concatenate([part.groups for part in parts]),
    )
    rows = np.flatnonzero(np.isfinite(whole.truth[:, 0]))
    if len(rows) > MAX_TRAINING_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, MAX_TRAINING_ROWS, replace=False))
    return whole if len(rows) == len(whole) else whole.take(rows)


def _save(store: Store, key: str, model: Model | None, **facts: object) -> Receipt:
    return write_table(store, "models", model or {}, key=key, learned=model is not None, **facts)
