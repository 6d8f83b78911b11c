"""A commit's images, each with the lights that an estimator found in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ccdist.core.columns import ranges
from ccdist.core.maps import smooth_map
from ccdist.core.status import Status
from ccdist.datasets.catalogue import Entry
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.spec import resolve
from ccdist.exceptions import InputError, suggest
from ccdist.pipeline.lending import Loan
from ccdist.pipeline.measures import Paint
from ccdist.pipeline.remembering import vocabulary_of
from ccdist.pipeline.roster import Roster
from ccdist.pipeline.settings import Settings
from ccdist.pipeline.views import Album, View, shots_of, uncopied_entries
from ccdist.store.commits import Commit
from ccdist.store.objects import Store
from ccdist.store.parts import Index
from ccdist.store.snapshots import open_snapshot


@dataclass(frozen=True)
class Lighting:
    """An estimator's lights for an album's images, in a form that a task can carry.

    Each image has its `overall` light, and perhaps its superpixels' lights or a `painter`.
    """

    album: Album
    overall: np.ndarray
    local: list[np.ndarray] | None
    painter: Paint | None

    def __iter__(self) -> Iterator[tuple[View, np.ndarray]]:
        if self.painter:
            self.painter.prepare()
        for number, view in enumerate(self.album):
            lights = self.overall[number]
            if self.painter and np.isfinite(lights).all():
                lights = self.painter.paint(view).lights
            elif self.local and np.isfinite(self.local[number]).any():
                lights = smooth_map(view.frame, view.at("superpixel"), self.local[number])
            yield view, lights


class Gallery:
    def __init__(self, store: Store, commit: Commit) -> None:
        self.store, self.commit = store, commit
        self.settings = Settings(**commit.settings)
        self.roster, self.cohorts = Roster.load(store, commit.roster)
        self._rows = {image: row for row, image in enumerate(self.roster.image)}
        self._labels = Index(store.receipts(commit.labels))
        self._results = {
            level: open_snapshot(store, name, lazy=False)
            for level, name in commit.snapshots.items()
        }

    def estimator(self, spec: str) -> Estimator:
        """The one estimator of this commit that a spec means."""
        vocabulary = vocabulary_of(self.settings, self.commit.imports, self.commit.recipe)
        estimator, *more = resolve(spec, vocabulary)
        if more:
            raise InputError(f"{spec} means {len(more) + 1} estimators. Name one.")
        if estimator.key not in self._keys:
            labels = self.settings.estimators
            reason = "has changed since" if estimator.label in labels else "is not in"
            raise InputError(
                f"{estimator.label} {reason} commit {self.commit.number}. Compute it with `ccdist "
                f"run {self.store.location} -e {spec}`. {suggest(spec, labels)}"
            )
        return estimator

    def view(self, image: str) -> View | None:
        row = self._rows[image]
        if self.roster.status[row] != Status.OK or not self.roster.form[row]:
            return None
        return next(iter(self.album(np.array([row]))))

    def light_map(self, image: str, label: str) -> np.ndarray:
        try:
            estimator: Estimator | str = self.estimator(label)
        except InputError:
            estimator = label  # its code is gone, but its superpixels' estimates remain
        return next(iter(self.lighting(estimator, np.array([self._rows[image]]))))[1]

    def album(self, rows: np.ndarray) -> Album:
        keys, labels = self.roster.key[rows], None
        if self.commit.labels and self._region_counts[rows].all():
            product = self._labels.receipts[self.commit.labels[0]]["products"]
            labels = self._labels.select(product, keys)
        return Album(self.store, self.settings, shots_of(self.roster, rows, self._entries), labels)

    def lighting(
        self, estimator: Estimator | str, rows: np.ndarray, *, local: bool = True
    ) -> Lighting:
        """For rows of one cohort. Without `local`, each image has just one light."""
        if isinstance(estimator, str):
            column = self.settings.estimators.index(estimator)
        else:
            column = self._keys.index(estimator.key)
        overall = self._results["image"].estimate.variable[rows, column].values
        painter = lights = None
        if local and isinstance(estimator, Estimator) and estimator.paints:
            model = None
            if estimator.learns:
                cohort = self.commit.cohorts[self.cohorts[rows[0]]]
                model = Loan.of(cohort, self.store).model(estimator, "image")
            painter = Paint(estimator.label, [], estimator, model, [])
        elif local and "superpixel" in self._results:
            counts = self._region_counts
            regions = ranges((counts.cumsum() - counts)[rows], counts[rows])
            found = self._results["superpixel"].estimate.variable[regions, column].values
            lights = np.split(found, counts[rows].cumsum()[:-1])
        return Lighting(self.album(rows), overall, lights, painter)

    @cached_property
    def _keys(self) -> list[str]:
        return self._results["image"]["key"].values.tolist()

    @cached_property
    def _region_counts(self) -> np.ndarray:
        owners = [self._rows[image] for image in self._results["superpixel"].image.values.tolist()]
        return np.bincount(owners, minlength=len(self.roster))

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return uncopied_entries(self.roster, self.settings)
