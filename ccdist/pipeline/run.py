"""A run: the stages in order, each doing only what is missing."""

from collections.abc import Iterator
from dataclasses import dataclass
from types import TracebackType
from typing import TYPE_CHECKING, Literal, Self, get_args

from ccdist.datasets.checks import find_problems
from ccdist.exceptions import DamagedError, InputError
from ccdist.locations import storage_errors
from ccdist.pipeline.adopting import adopt_step
from ccdist.pipeline.continuity import check_pixels
from ccdist.pipeline.describing import describe_step
from ccdist.pipeline.executor import Executor
from ccdist.pipeline.ingest import Record, ingest_step, known_records, records_of, unseen
from ccdist.pipeline.learning import learn_steps
from ccdist.pipeline.observer import Observer
from ccdist.pipeline.planning import fingerprint, make_plan
from ccdist.pipeline.publishing import make_commit
from ccdist.pipeline.remembering import INVALIDATES, differences
from ccdist.pipeline.roster import overrides
from ccdist.pipeline.scoring import score_step
from ccdist.pipeline.settings import Request
from ccdist.pipeline.study import Addition, Study, prepare_study
from ccdist.store.commits import Commit, latest_commit, try_commit
from ccdist.store.objects import Store

if TYPE_CHECKING:
    from distributed import Client

Stage = Literal["ingest", "describe", "learn", "publish"]
STAGES: tuple[Stage, ...] = get_args(Stage)


@dataclass(frozen=True)
class Outcome:
    """The store's newest commit, and whether this run `published` it."""

    store: str
    commit: Commit
    published: bool


class _OvertakenError(Exception):
    """Another run committed first, with settings that agree."""


class Run:
    """Use it as a context manager, which stops any cluster that it started.

    After an error, calling `through` again carries on from what is in the store.
    """

    def __init__(
        self,
        request: Request,
        *,
        client: "Client | None" = None,
        observer: Observer | None = None,
        addition: Addition | None = None,
    ) -> None:
        self.request, self.store = request, Store(request.store)
        self.observer = observer or Observer()
        self.executor = Executor(
            self.store, self.observer, client, request.workers, request.scheduler
        )
        self.outcome: Outcome | None = None
        self._addition = addition
        self._retry_failed = request.retry_failed
        self._progress: Iterator[Stage] | None = None
        self._done: list[Stage] = []
        self._repaired: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.executor.close()

    def finish(self) -> Outcome:
        self.through("publish")
        assert self.outcome
        return self.outcome

    def through(self, stage: Stage) -> None:
        """Do the stages up to this one. Damage or a lost race starts them again from the top."""
        while not (self.outcome or stage in self._done):
            if self._progress is None:
                self._progress, self._done = self._stages(), []
            progress, self._progress = self._progress, None
            try:
                with storage_errors():
                    self._done.append(next(progress))
                self._progress = progress
            except _OvertakenError:
                self.observer.note("Another run published first. Merging with its results.")
            except DamagedError as error:
                self._repair(error)

    def _stages(self) -> Iterator[Stage]:
        study = prepare_study(self.request, self.store, self._addition)
        announce_changes(study, self.observer)
        plan = make_plan(study, self.executor, self._ingest(study))
        old_place = study.previous and study.previous.settings["dataset"]
        if old_place and study.earlier and study.catalogue and not self.request.allow_removals:
            check_pixels(study.earlier, old_place, plan.roster, study.catalogue.location)
        if study.lender:
            study.lender.pin()
        state = fingerprint(plan, study)
        if self._retry_failed:
            self._retry_failed = False
            for receipt in self.store.receipts(self.store.names("parts")):
                if "fault" in receipt:
                    self.store.retire(receipt["name"])
        if study.previous and is_current(self.store, study.previous, state):
            self.observer.note("Nothing to compute: the results are up to date.")
            self.outcome = Outcome(self.store.location, study.previous, published=False)
        yield "ingest"

        plan.load_receipts()
        for stage in (describe_step, adopt_step):
            self.executor.run(stage(plan), plan.collect)
        yield "describe"

        for step in learn_steps(plan):
            self.executor.run(step, plan.collect)
        yield "learn"

        self.executor.run(score_step(plan), plan.collect)
        commit = make_commit(plan, study, state)
        if not try_commit(self.store, commit):
            raise self._lost_race(study)
        self.outcome = Outcome(self.store.location, commit, published=True)
        yield "publish"

    def _ingest(self, study: Study) -> dict[str, Record]:
        """Decode what is new, then stop if the pixels show that results would be wrong."""
        catalogue, settings = study.catalogue, study.settings
        if catalogue is None:
            return {}
        records = known_records(self.store, settings, retry_failed=self._retry_failed)
        if new := unseen(catalogue.entries, records):
            make_plan(study, self.executor, records)  # refuses bad folds or cameras before any work
            self.store.create()
            step = ingest_step(self.executor, catalogue.location, new, settings.copy_pixels)
            self.executor.run(step, lambda receipt: records.update(records_of(receipt)))
        found = ((entry.name, records[entry.source_key]) for entry in catalogue.entries)
        facts = {name: record["facts"] for name, record in found if "facts" in record}
        problems = find_problems(catalogue, facts, **overrides(settings))
        if blocking := [problem.message for problem in problems if problem.blocking]:
            raise InputError("\n".join(blocking))
        for problem in problems:
            self.observer.warn(problem.message)
        return records

    def _lost_race(self, study: Study) -> Exception:
        winner = latest_commit(self.store)
        assert winner
        changes = [phrase for _, phrase in differences(winner.settings, study.settings)]
        if not changes:
            return _OvertakenError()
        return InputError(
            f"Another run published commit {winner.number} first, and this one would change "
            f"{'; '.join(changes)}. Its work is kept: run it again to go ahead."
        )

    def _repair(self, error: DamagedError) -> None:
        """Withdraw a damaged object, so that the next pass makes it again."""
        derived = error.store == self.store.location and not error.name.startswith("tables/")
        if error.name in self._repaired or not derived:
            raise error
        self._repaired.add(error.name)
        self.store.retire(error.name)
        self.observer.warn(f"{error.name} is damaged, and will be computed again.")


def announce_changes(study: Study, observer: Observer) -> None:
    for warning in study.warnings:
        observer.warn(warning)
    if study.previous:
        for name, phrase in differences(study.previous.settings, study.settings):
            effect = f", which invalidates {INVALIDATES[name]}" if name in INVALIDATES else ""
            observer.note(f"Changing {phrase}{effect}.")


def is_current(store: Store, commit: Commit, state: str) -> bool:
    """Whether a commit has these results, with nothing that it names withdrawn."""
    return commit.fingerprint == state and set(commit.objects) <= set(store.names())
