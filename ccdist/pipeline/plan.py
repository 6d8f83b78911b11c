"""A run's rows and estimators, and the keys under which their results are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ccdist.core.keys import digest
from ccdist.datasets.catalogue import Entry
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import Learned, LearnedMap
from ccdist.estimators.spec import distinct
from ccdist.pipeline.cohorts import Assignments, Cohort, Teacher, TrainingSet
from ccdist.pipeline.executor import Executor
from ccdist.pipeline.lending import Loan, StoredModel
from ccdist.pipeline.roster import Roster, name_keys
from ccdist.pipeline.settings import Settings
from ccdist.store.objects import Receipt, Store
from ccdist.store.parts import Index, Selection
from ccdist.store.schema import Level

MAX_TRAINING_MAPS = 1_000


@dataclass(eq=False)
class Plan:
    """What the stages after ingest share. `index` and `models` grow as tasks finish."""

    executor: Executor
    settings: Settings
    roster: Roster
    entries: dict[str, Entry]
    estimators: list[Estimator]
    cohorts: list[Cohort]
    attrs: dict[str, str]  # how the results came about, in words
    unreadable: dict[str, str]  # causes by image
    index: Index = field(default_factory=Index)
    models: dict[str, Receipt] = field(default_factory=dict)
    _products: dict[tuple, str] = field(default_factory=dict)

    @property
    def store(self) -> Store:
        return self.executor.store

    @property
    def levels(self) -> list[Level]:
        return ["image", "superpixel"] if self.settings.superpixels else ["image"]

    @cached_property
    def needed(self) -> list[Estimator]:
        """Every distinct computation, inputs before the estimators that use them."""
        return distinct(each for estimator in self.estimators for each in estimator.lineage())

    def load_receipts(self, *, with_faults: bool = True) -> None:
        """Learn what earlier runs left in the store."""
        names = [*self.store.names("parts"), *self.store.names("models")]
        for receipt in self.store.receipts(names):
            if with_faults or "fault" not in receipt:
                self.collect(receipt, fresh=False)

    def collect(self, receipt: Receipt, *, fresh: bool = True) -> None:
        """Take in a finished object. One that this run has made is in use."""
        if receipt["name"].startswith("models/"):
            self.models[receipt["key"]] = receipt
            return
        self.index.add(receipt)
        if fresh:
            self.index.used.add(receipt["name"])

    @cached_property
    def segmentation(self) -> str:
        from ccdist.core.superpixels import VERSION

        return digest(VERSION, self.settings.segmenter, self.settings.superpixels)

    def product(self, what: str, level: Level = "superpixel") -> str:
        return digest(what, self.segmentation if level == "superpixel" else None)

    def description(self, estimator: Estimator, level: Level) -> str:
        return self.product(estimator.description_key, level)

    def truth_description(self, estimator: Estimator) -> str:
        return digest("truth", estimator.description_key)

    def estimates(self, estimator: Estimator, level: Level, teacher: Teacher = None) -> str:
        asked = (estimator.key, level, teacher if estimator.needs_truth else None)
        if asked not in self._products:
            model = self.model_key(estimator, level, teacher) if estimator.learns else None
            inputs = [self.estimates(each, level, teacher) for each in estimator.inputs]
            what = digest(estimator.key, model, inputs, self._faults(estimator))
            self._products[asked] = self.product(what, level)
        return self._products[asked]

    def map_errors(self, estimator: Estimator, teacher: Teacher) -> str:
        products = [self.estimates(estimator, level, teacher) for level in self.levels]
        return digest("score", products, self._failed(products))

    def model_key(self, estimator: Estimator, level: Level, teacher: Teacher) -> str:
        if isinstance(teacher, Loan):
            return teacher.model(estimator, level).name
        assert teacher is not None
        lessons = self.lessons(estimator, level, teacher)
        examples = [
            (self.product("", each), digest(self.roster.key[rows])) for each, rows in lessons
        ]
        inputs = [
            self.estimates(each, lesson, inner)
            for each in estimator.inputs
            if each.needs_truth
            for lesson, _ in lessons
            for inner, _ in teacher.splits
        ]
        return digest(estimator.key, teacher.key, examples, inputs, self._faults(estimator))

    def model(self, estimator: Estimator, level: Level, teacher: Teacher) -> StoredModel | None:
        if not estimator.learns:
            return None
        if isinstance(teacher, Loan):
            return teacher.model(estimator, level)
        return StoredModel(
            self.store, self.models[self.model_key(estimator, level, teacher)]["name"]
        )

    def lessons(
        self, estimator: Estimator, level: Level, training: TrainingSet
    ) -> list[tuple[Level, np.ndarray]]:
        """The images, and the images' superpixels, that the model for a level learns from."""
        rows, method = training.rows, estimator.method
        mapped, sampled = self.roster.has_map[rows], training.sampled[rows]
        if isinstance(method, LearnedMap):
            chosen = name_keys(self.roster.image[rows[mapped]]).argsort()[:MAX_TRAINING_MAPS]
            return [("image", rows[mapped][np.sort(chosen)])]
        if isinstance(method, Learned) and method.per_level:
            return [(level, rows if level == "image" else rows[sampled])]
        if not (self.settings.superpixels and mapped.any()):
            return [("image", rows)]
        return [("image", rows[~mapped]), ("superpixel", rows[mapped & sampled])]

    def counts(self, level: Level, rows: np.ndarray) -> np.ndarray:
        """How many regions each image has. One that could not be segmented has no superpixels."""
        if level == "image":
            return np.ones(len(rows), np.int64)
        return self.index.counts(self.product("regions"), self.roster.key[rows])

    def missing(self, product: str, rows: np.ndarray) -> np.ndarray:
        lacking = self.index.missing([product], self.roster.key[rows])
        return rows[lacking[0][1]] if lacking else rows[:0]

    def select(self, product: str, level: Level, rows: np.ndarray) -> Selection:
        return self.index.select([product], self.roster.key[rows], self.counts(level, rows))

    def select_estimates(
        self, estimators: Sequence[Estimator], level: Level, rows: np.ndarray, taught: Assignments
    ) -> Selection:
        """Estimates for sorted rows, each from the models of the teacher that it is listed with."""
        fixed, learned = (
            [n for n, estimator in enumerate(estimators) if estimator.needs_truth == needs_truth]
            for needs_truth in (False, True)
        )
        groups = [
            ([self.estimates(estimators[n], level, teacher) for n in at], some, np.array(at))
            for assignments, at in (([(None, rows)], fixed), (taught, learned))
            for teacher, some in assignments
            if at
        ]
        return self.select_grid(groups, len(estimators), level, rows)

    def select_grid(
        self,
        groups: Sequence[tuple[list[str], np.ndarray, np.ndarray]],
        width: int,
        level: Level,
        rows: np.ndarray,
    ) -> Selection:
        """One grid for `rows`, from groups of products with their own rows and columns."""
        counts, pieces = self.counts(level, rows), []
        for products, some, columns in groups:
            images = np.flatnonzero(np.isin(rows, some) & (counts > 0))
            pieces += [
                replace(piece, images=images[piece.images], columns=columns[piece.columns])
                for piece in self.index.pieces(products, self.roster.key[rows[images]])
            ]
        return Selection(counts, width, pieces)

    @property
    def taught(self) -> Assignments:
        return [(cohort.teacher, cohort.rows) for cohort in self.cohorts]

    def _faults(self, estimator: Estimator) -> list[str]:
        """Where its description or inputs failed. If those are mended, its results follow."""
        if not (estimator.learns or estimator.inputs):
            return []
        products = [self.description(estimator, level) for level in self.levels]
        for each in estimator.inputs:
            products += [self.estimates(each, lv) for lv in self.levels if not each.needs_truth]
        return self._failed(products)

    def _failed(self, products: Sequence[str]) -> list[str]:
        failed = (self.index.faulty(product, self.roster.key) for product in products)
        return [digest(self.roster.key[mask]) for mask in failed if mask.any()]
