"""Models kept in a store: reading them, and lending them to another dataset."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from obstore.exceptions import BaseError as StorageError

from ccdist.estimators.applying import UNFITTED
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.training import Fitted
from ccdist.exceptions import InputError, suggest
from ccdist.locations import absolute
from ccdist.pipeline.settings import split_commit
from ccdist.store.commits import Commit, find_commit, pin_commit
from ccdist.store.objects import Store
from ccdist.store.schema import Level
from ccdist.store.tables import read_table


class StoredModel(NamedTuple):
    store: Store
    name: str


def load_model(model: StoredModel | None) -> Fitted:
    if model is None:
        return UNFITTED
    arrays, receipt = read_table(model.store, model.name)
    return Fitted(arrays if receipt["learned"] else None, receipt["tuned"])


# A model never changes, and a loop over images should not read it for each.
load_model_once = lru_cache(maxsize=16)(load_model)


@dataclass(frozen=True, eq=False)
class Loan:
    """One cohort's models in a commit: object names by estimator key and level."""

    store: Store
    models: dict[str, dict[str, str]]

    @classmethod
    def of(cls, cohort: dict[str, Any], home: Store) -> "Loan":
        return cls(Store(cohort["store"]) if cohort["store"] else home, cohort["models"])

    def model(self, estimator: Estimator, level: Level) -> StoredModel:
        """Superpixels use the model for whole images where they have none of their own."""
        levels = self.models.get(estimator.key)
        if not levels:
            raise InputError(
                f"{self.store.location} has no model for {estimator.label} that this version can "
                f"use. Train one: ccdist run {self.store.location} -e {estimator.label}"
            )
        return StoredModel(self.store, levels.get(level, levels["image"]))


@dataclass(frozen=True)
class Lender:
    """The commit that `models_from` names."""

    store: Store
    commit: Commit
    frozen: bool

    @classmethod
    def open(cls, reference: str) -> "Lender":
        location, number = split_commit(reference)
        store = Store(absolute(location))
        return cls(store, find_commit(store, number), number is not None)

    def pin(self) -> None:
        """Ask the store's `gc` to spare frozen models. A read-only store cannot be asked."""
        if self.frozen:
            with suppress(OSError, StorageError):
                pin_commit(self.store, self.commit.number)

    def loan(self, camera: str, *, pool_cameras: bool = False) -> Loan:
        """The models fitted on all truth that suit a camera, whose name may be unknown ("")."""
        finals: Sequence[dict[str, Any]] = [
            cohort for cohort in self.commit.cohorts if cohort["fold"] is None
        ]
        own = [cohort for cohort in finals if camera in cohort["cameras"]]
        pooled = [cohort for cohort in finals if cohort["pooled"] or len(finals) == 1]
        if own or (pooled and (pool_cameras or (not camera and len(finals) == 1))):
            return Loan.of((own or pooled)[0], self.store)
        if not finals:
            return Loan(self.store, {})
        known = [each or "an unnamed camera" for cohort in finals for each in cohort["cameras"]]
        if pooled and camera:
            raise InputError(
                f"The models in {self.store.location} were trained on {', '.join(known)}, not on "
                f"the camera {camera!r}. Add --pool-cameras to apply them anyway."
            )
        raise InputError(
            f"{self.store.location} has separate models for each camera, and none for "
            f"{camera or 'an unnamed one'}. {suggest(camera, known)} Name the camera, or train "
            "with --pool-cameras."
        )
