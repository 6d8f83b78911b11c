"""A request made definite, and checked, before any work is done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ccdist.datasets.catalogue import Catalogue, Entry
from ccdist.datasets.reading import read_catalogue
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import Imported, Recipe, Trained
from ccdist.estimators.spec import resolve
from ccdist.exceptions import DamagedError, InputError
from ccdist.pipeline import remembering
from ccdist.pipeline.cohorts import Cohort, borrow_cohorts, form_cohorts
from ccdist.pipeline.continuity import check_listing
from ccdist.pipeline.folds import assign_folds, scene_groups
from ccdist.pipeline.lending import Lender
from ccdist.pipeline.roster import Lights, Roster, gather_columns, matching
from ccdist.pipeline.settings import Request, Settings
from ccdist.store.commits import Commit, latest_commit
from ccdist.store.objects import Store


@dataclass(frozen=True)
class Addition:
    """An imported estimator to add. In a new store it brings the rows and their truth."""

    label: str
    table: str
    roster: Roster | None = None
    truth_source: str = "none"


@dataclass(frozen=True)
class Study:
    """`catalogue` is None where the dataset is not read: the rows are then those of `earlier`."""

    settings: Settings
    previous: Commit | None
    earlier: Roster | None
    catalogue: Catalogue | None
    lights: Lights | None
    lender: Lender | None
    imports: dict[str, str]
    recipe: Recipe
    estimators: list[Estimator]
    origin: dict[str, str]
    warnings: list[str]

    def divide(self, roster: Roster) -> tuple[Roster, list[Cohort], str]:
        """The roster with its folds, its cohorts, and the folds in words."""
        settings, groups = self.settings, scene_groups(roster)
        same_scheme = self.previous and self.previous.settings["folds"] == settings.folds
        if self.catalogue is None and same_scheme:
            assert self.previous
            folding = self.previous.attrs["folds"]
        else:
            earlier = {}
            if self.earlier and same_scheme:
                earlier = dict(zip(self.earlier.image, self.earlier.columns["fold"], strict=True))
            if self.catalogue is None:
                blank = np.full(len(roster), "", object)
                roster = replace(roster, columns=roster.columns | {"fold": blank})
            folds, folding = assign_folds(roster, groups, settings.folds, earlier)
            roster = replace(roster, columns=roster.columns | {"fold": folds})
        learners = [each for estimator in self.estimators for each in estimator.lineage()]
        learners = [each for each in learners if each.learns]
        if not learners:
            return roster, [Cohort("", None, roster.readable, None)], folding
        if self.lender:
            cohorts = borrow_cohorts(roster, self.lender, settings, learners)
            return roster, cohorts, f"models from {settings.models_from}"
        if not roster.labelled.any():
            label = next(each.label for each in self.estimators if each.needs_truth)
            raise InputError(
                f"{label} learns from true lights, and no readable image has one. Add r,g,b "
                "columns to a manifest.csv, or apply trained models with --models-from STORE."
            )
        return roster, form_cohorts(roster, groups, settings), folding


def prepare_study(request: Request, store: Store, addition: Addition | None = None) -> Study:
    if not store.exists():
        store.check_vacant()
    previous = latest_commit(store)
    settings = remembering.merge_settings(request, previous)
    earlier = _earlier_roster(store, previous, bool(settings.dataset and not addition))
    earlier = earlier or (addition.roster if addition else None)
    imports = dict(previous.imports) if previous else {}
    origin = {"dataset": "", "layout": "none", "truth": addition.truth_source if addition else ""}
    origin |= {name: previous.attrs[name] for name in origin} if previous else {}
    catalogue = lights = None
    if addition:
        imports[addition.label] = addition.table
    elif settings.dataset:
        catalogue = _read(settings, request, previous, earlier)
        origin = {
            "dataset": settings.dataset,
            "layout": catalogue.layout,
            "truth": catalogue.truth_source,
        }
        if settings.relight:
            from ccdist.datasets.lights import read_lights

            lights = read_lights(settings.relight)
    elif earlier is None:
        raise InputError(f"{store.location} has no results yet. Name a dataset to run on.")

    lender = Lender.open(settings.models_from) if settings.models_from else None
    if lender:
        lent = Settings(**lender.commit.settings)
        update = {
            "named": lent.named | settings.named,
            "functions": lent.functions | settings.functions,
        }
        settings = settings.model_copy(update=update)
    recipe = _recipe(catalogue, lender, previous)
    vocabulary = remembering.vocabulary_of(settings, imports, recipe)
    offered = lender.commit.settings["estimators"] if lender else []
    fallback = [label for label in offered if lender and label not in lender.commit.imports]
    labels, warnings = remembering.merge_estimators(request, settings, vocabulary, fallback)
    settings = settings.model_copy(update={"estimators": labels})
    estimators = resolve(labels, vocabulary)
    used = {each.label for estimator in estimators for each in estimator.lineage()}
    used |= {each.spec for label, each in settings.named.items() if label in used}
    imports = {label: table for label, table in imports.items() if label in used}
    if not settings.dataset:
        _check_needs_no_pixels(store, settings, estimators)
    return Study(
        settings,
        previous,
        earlier,
        catalogue,
        lights,
        lender,
        imports,
        recipe,
        estimators,
        origin,
        warnings,
    )


def _earlier_roster(store: Store, previous: Commit | None, can_relist: bool) -> Roster | None:
    try:
        return Roster.load(store, previous.roster)[0] if previous else None
    except DamagedError as error:
        if not can_relist:
            raise
        # The dataset can be listed again. Only folds that were dealt in earlier runs are lost.
        store.retire(error.name)
        return None


def _read(
    settings: Settings, request: Request, previous: Commit | None, earlier: Roster | None
) -> Catalogue:
    """The dataset's catalogue, narrowed by `where`."""
    assert settings.dataset
    catalogue = read_catalogue(settings.dataset, layout=settings.layout, truth=settings.truth)
    if previous and earlier and previous.settings["dataset"] and not request.allow_removals:
        check_listing(earlier, previous.settings["dataset"], catalogue)
    if not settings.where:
        return catalogue
    entries = catalogue.entries
    columns = gather_columns([{"image": entry.name, **entry.columns} for entry in entries])
    chosen = np.flatnonzero(matching("--where", settings.where, columns))
    return replace(catalogue, entries=[entries[number] for number in chosen])


def _recipe(catalogue: Catalogue | None, lender: Lender | None, previous: Commit | None) -> Recipe:
    """What `auto` stands for."""
    if lender:
        return lender.commit.recipe
    if catalogue is None:
        return previous.recipe if previous else "untrained"
    labelled: Sequence[Entry] = [each for each in catalogue.entries if each.truth or each.truth_map]
    maps = sum(entry.truth_map is not None for entry in labelled)
    if not labelled:
        return "untrained"
    return "several_lights" if 2 * maps >= len(labelled) else "one_light"


def _check_needs_no_pixels(store: Store, settings: Settings, estimators: list[Estimator]) -> None:
    wishes: Mapping[str, object] = {
        "--superpixels": settings.superpixels,
        "--relight": settings.relight,
        "--where": settings.where,
        **{
            each.label: not isinstance(each.method, Imported)
            and (not isinstance(each.method, Trained) or each.method.describe)
            for estimator in estimators
            for each in estimator.lineage()
        },
    }
    for wish, needs_pixels in wishes.items():
        if needs_pixels:
            raise InputError(
                f"{wish} needs images, and {store.location} holds imported results only. Add them "
                f"with `ccdist run DATASET --store {store.location}`, or fuse imported inputs only."
            )
