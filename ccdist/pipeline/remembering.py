"""How a request combines with what a store remembers."""

from collections.abc import Iterator, Mapping
from typing import Any

from ccdist.estimators.method import Imported, Recipe
from ccdist.estimators.presets import PRESETS, QUICK
from ccdist.estimators.registry import METHODS
from ccdist.estimators.spec import Named, Vocabulary, is_function, resolve
from ccdist.exceptions import InputError, suggest
from ccdist.pipeline.settings import Request, Settings
from ccdist.store.commits import Commit

# Runs may differ in these and still be merged.
ADDITIVE = {"estimators", "named", "functions"}

INVALIDATES = {
    **dict.fromkeys(
        ("black_level", "white_level", "encoding", "exclude_zeros", "mask_fill", "max_size"),
        "every estimate of the images that it affects",
    ),
    **dict.fromkeys(("superpixels", "segmenter"), "the superpixels and their estimates"),
    **dict.fromkeys(
        ("folds", "train_where", "pool_cameras", "models_from", "truth", "where"),
        "the models and their estimates",
    ),
    **dict.fromkeys(("dataset", "layout", "relight"), "the results of images that differ"),
}


def vocabulary_of(settings: Settings, imports: Mapping[str, str], recipe: Recipe) -> Vocabulary:
    imported = {
        label: Imported(family="imported", version=table, summary="imported", table=table)
        for label, table in imports.items()
    }
    named = {label: Named(each.spec, each.inputs) for label, each in settings.named.items()}
    return Vocabulary(named, imported, recipe, settings.functions)


def merge_settings(request: Request, previous: Commit | None) -> Settings:
    """Every setting but the list of estimators, which `merge_estimators` settles."""
    remembered = dict(previous.settings) if previous else {}
    for name in request.reset:
        remembered.pop(name.replace("-", "_"), None)
    given = request.model_dump(include=request.model_fields_set & Settings.model_fields.keys())
    given["named"] = remembered.get("named", {}) | given.get("named", {})
    specs = [*request.estimators]
    specs += [spec for each in request.named.values() for spec in (each.spec, *(each.inputs or ()))]
    # A remembered function must still be found by a run that starts in another folder.
    functions = {spec.strip(): request.code_directory for spec in specs if is_function(spec)}
    given["functions"] = remembered.get("functions", {}) | functions
    given["estimators"] = remembered.get("estimators", [])
    for label in request.named:
        check_label(label)
    return Settings(**remembered | given)


def merge_estimators(
    request: Request, settings: Settings, vocabulary: Vocabulary, fallback: list[str]
) -> tuple[list[str], list[str]]:
    """The remembered labels, plus those asked for, less those dropped; and any warnings."""
    asked = [*request.estimators, *request.named]
    if not (asked or settings.estimators):
        asked = fallback or list(QUICK)
    # Remembered labels and users' functions are dropped unread, since a module may be gone.
    dropped = {spec for spec in request.drop if spec in settings.estimators or is_function(spec)}
    # One that is asked for by its own name outlasts a dropped preset or sweep.
    spared = {*request.estimators, *request.named} - set(request.drop)
    dropped |= {each.label for each in resolve(set(request.drop) - dropped, vocabulary)} - spared
    labels = [*settings.estimators, *(each.label for each in resolve(asked, vocabulary))]
    kept = [label for label in dict.fromkeys(labels) if label not in dropped]
    if not kept:
        raise InputError(f"--drop {request.drop[0]} would leave no estimator. Add one with -e.")
    absent = sorted(dropped.difference(labels))[:3]
    return kept, [f"There is no {label} to drop. {suggest(label, labels)}" for label in absent]


def check_label(label: str) -> None:
    if not label.strip() or label != label.strip():
        raise InputError(f"The name {label!r} is blank or has spaces at an end. Choose another.")
    if label.partition(":")[0] in (*METHODS, *PRESETS):
        raise InputError(f"The name {label!r} belongs to a built-in estimator. Choose another.")


def differences(old: Mapping[str, Any], new: Settings) -> Iterator[tuple[str, str]]:
    """Each setting that differs, with a phrase that gives both values."""
    before = Settings(**old)
    for name in Settings.model_fields:
        if name not in ADDITIVE and getattr(before, name) != getattr(new, name):
            yield name, f"{name} from {getattr(before, name)!r} to {getattr(new, name)!r}"
