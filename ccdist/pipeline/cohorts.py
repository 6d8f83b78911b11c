"""Which images are answered by models trained on which others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ccdist.core.keys import digest
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.training import inner_folds
from ccdist.exceptions import InputError
from ccdist.pipeline.folds import first_of_kind
from ccdist.pipeline.lending import Lender, Loan
from ccdist.pipeline.roster import Roster, matching, name_keys
from ccdist.pipeline.settings import Settings

OWN_MODELS_FROM = 50  # labelled images of one camera
MAX_FOLDS = 500
MAX_TRAINING_ROWS = 20_000  # images, or superpixels
POOLED = "*"


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Roster rows to learn from. `sampled` marks, in the roster, whose superpixels may be used."""

    roster: Roster
    groups: np.ndarray
    sampled: np.ndarray
    rows: np.ndarray

    @cached_property
    def key(self) -> str:
        rows = self.rows
        return digest(self.roster.key[rows], self.roster.truth[rows], self.own_groups)

    @cached_property
    def own_groups(self) -> np.ndarray:
        """Group numbers that owe nothing to images outside the set."""
        return first_of_kind(self.groups[self.rows] + 1)

    @cached_property
    def splits(self) -> list[tuple["TrainingSet", np.ndarray]]:
        """Inner folds: each smaller set with the rows that it leaves out."""
        return [
            (TrainingSet(self.roster, self.groups, self.sampled, self.rows[~out]), self.rows[out])
            for out in inner_folds(self.own_groups)
        ] or [(self, self.rows)]


Teacher = TrainingSet | Loan | None
Assignments = Sequence[tuple[Teacher, np.ndarray]]  # each teacher with the rows that it answers


@dataclass(frozen=True, eq=False)
class Cohort:
    """Rows that share their models. `fold` is None for the models fitted on all truth."""

    camera: str
    fold: str | None
    rows: np.ndarray
    teacher: Teacher


def form_cohorts(roster: Roster, groups: np.ndarray, settings: Settings) -> list[Cohort]:
    labelled, folds = roster.labelled, roster.columns["fold"]
    columns = {"image": roster.image, **roster.columns}
    trainable = labelled & matching("--train-where", settings.train_where, columns)
    if not trainable.any():
        raise InputError("--train-where leaves no image with truth. Loosen it.")
    # An image whose scene is never trained on is held out of every model already.
    held_out = labelled & np.isin(groups, groups[trainable])
    if len(set(folds[held_out])) > MAX_FOLDS:
        raise InputError(
            f"There are {len(set(folds[held_out])):,} folds, and the limit is {MAX_FOLDS}. "
            "Use --folds 10, which also keeps each scene whole."
        )
    cohorts = []
    for camera, answered, pool in _camera_pools(roster, trainable, settings):
        ranked = _ranked(roster, np.flatnonzero(pool))
        sampled = np.zeros(len(roster), bool)
        sampled[ranked[: max(6, MAX_TRAINING_ROWS // max(1, settings.superpixels))]] = True
        rows = np.sort(ranked[:MAX_TRAINING_ROWS])
        for fold in sorted(set(folds[answered & held_out])):
            inside = TrainingSet(roster, groups, sampled, rows[folds[rows] != fold])
            if not len(inside.rows):
                raise InputError(
                    f"Every training image is in fold {fold!r}, so no model can be tested on it. "
                    "Add images of other scenes, use other --folds, or use --models-from."
                )
            members = np.flatnonzero(answered & held_out & (folds == fold))
            cohorts.append(Cohort(camera, fold, members, inside))
        everything = TrainingSet(roster, groups, sampled, rows)
        cohorts.append(Cohort(camera, None, np.flatnonzero(answered & ~held_out), everything))
    return cohorts


def _camera_pools(
    roster: Roster, trainable: np.ndarray, settings: Settings
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each set of models: its camera, the rows that it answers and the rows that it learns from."""
    cameras, remaining = roster.columns["camera"], np.zeros(len(roster), bool)
    remaining[roster.readable] = True
    names = sorted(set(cameras[remaining]))
    if len(names) == 1:
        yield names[0], remaining, trainable
        return
    if settings.folds == "camera" and not settings.pool_cameras:
        raise InputError(
            "--folds camera applies models to a camera that they were not trained on. "
            "Add --pool-cameras to allow that."
        )
    for camera in () if settings.pool_cameras else names:
        own = cameras == camera
        if not (own & trainable).any():
            raise InputError(
                f"The camera {camera!r} has no training image, and sensors see one light "
                "differently. Add --pool-cameras to apply the other cameras' models to it."
            )
        folds = set(roster.columns["fold"][own & trainable])
        if len(set(roster.source[own & trainable])) >= OWN_MODELS_FROM and len(folds) > 1:
            yield camera, own & remaining, own & trainable
            remaining = remaining & ~own
    if remaining.any():
        yield POOLED, remaining, trainable


def _ranked(roster: Roster, rows: np.ndarray) -> np.ndarray:
    """The rows in an order that depends on their names alone, taking the folds in turn."""
    rows = rows[name_keys(roster.image[rows]).argsort()]
    folds = first_of_kind(roster.columns["fold"][rows])
    order = folds.argsort(kind="stable")
    turn = np.empty(len(rows), np.int64)
    turn[order] = np.arange(len(rows)) - folds[order].searchsorted(folds[order])
    return rows[turn.argsort(kind="stable")]


def borrow_cohorts(
    roster: Roster, lender: Lender, settings: Settings, learners: Sequence[Estimator]
) -> list[Cohort]:
    """Cohorts for another commit's models.

    Where those were trained on this very dataset, each labelled image keeps the model that was
    trained without its scene, so that freezing the models does not flatter them.
    """
    cohorts, rows = [], roster.readable
    if lender.commit.settings["dataset"] == settings.dataset:
        theirs, numbers = Roster.load(lender.store, lender.commit.roster)
        trained = np.flatnonzero(theirs.labelled).tolist()
        known = {tie: numbers[row] for row in trained for tie in _ties(theirs, row)}
        ties = (_ties(roster, row) for row in range(len(roster)))
        earlier = np.array([next((known[t] for t in each if t in known), -1) for each in ties])
        for number, cohort in enumerate(lender.commit.cohorts):
            members = np.flatnonzero(roster.labelled & (earlier == number))
            if cohort["fold"] is not None and len(members):
                loan = Loan.of(cohort, lender.store)
                cohorts.append(Cohort(cohort["camera"], cohort["fold"], members, loan))
                rows = np.setdiff1d(rows, members)
    cameras = roster.columns["camera"]
    for camera in sorted(set(cameras[roster.readable])):
        loan = lender.loan(camera, pool_cameras=settings.pool_cameras)
        for estimator in learners:
            loan.model(estimator, "image")  # refuses now what would fail later
        cohorts.append(Cohort(camera, None, rows[cameras[rows] == camera], loan))
    return cohorts


def _ties(roster: Roster, row: int) -> list[tuple]:
    """What can link a row to one of another run, strongest first."""
    scene, camera = roster.scenes[row], roster.columns["camera"][row]
    ties = [("name", roster.source[row]), ("pixels", roster.pixels[row])]
    return [*ties, ("scene", scene, camera)] if scene else ties


def seen_in_training(roster: Roster, lender: Lender, cohorts: Sequence[Cohort]) -> int:
    """How many scored images are answered by borrowed models that learned from their pixels."""
    theirs = Roster.load(lender.store, lender.commit.roster)[0]
    seen = roster.labelled & np.isin(roster.pixels, theirs.pixels[theirs.labelled])
    finals = (each for each in cohorts if each.fold is None and each.teacher)
    return sum(int(seen[cohort.rows].sum()) for cohort in finals)
