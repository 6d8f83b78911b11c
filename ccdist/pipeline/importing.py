"""Adding estimates that were made elsewhere to a store."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ccdist.core.angles import recovery_error, unit
from ccdist.core.keys import digest
from ccdist.datasets.imports import match_rows, read_estimates
from ccdist.exceptions import InputError
from ccdist.locations import absolute, storage_errors
from ccdist.pipeline.observer import Observer
from ccdist.pipeline.remembering import check_label
from ccdist.pipeline.roster import Roster, name_keys, roster_without_pixels
from ccdist.pipeline.run import Outcome, Run
from ccdist.pipeline.settings import Request
from ccdist.pipeline.study import Addition
from ccdist.store.commits import latest_commit
from ccdist.store.objects import Store
from ccdist.store.tables import write_table

if TYPE_CHECKING:
    from distributed import Client

SAME_TRUTH = 0.1  # degrees: more than rounding to three decimals can explain


def import_estimates(
    store: str | os.PathLike[str],
    files: Sequence[str | os.PathLike[str]] | str | os.PathLike[str],
    name: str,
    *,
    variable: str | None = None,
    ignore_truth: bool = False,
    client: "Client | None" = None,
    observer: Observer | None = None,
) -> Outcome:
    """Publish the estimates in CSV or MATLAB files as the estimator `name`.

    A store that does not exist is created without pixels, from the files' names and truth.
    """
    target, observer = Store(absolute(store)), observer or Observer()
    paths = [
        os.fspath(each) for each in ([files] if isinstance(files, str | os.PathLike) else files)
    ]
    check_label(name)
    imported = read_estimates(paths, variable=variable)
    previous = latest_commit(target)
    if previous is None:
        target.check_vacant()
        count = len(imported.estimates)
        names = imported.names or [f"{number + 1:0{len(str(count))}}" for number in range(count)]
        roster, rows = roster_without_pixels(names, imported.truth), np.arange(count)
    else:
        remembered = previous.settings
        if name not in previous.imports and name in (
            *remembered["estimators"],
            *remembered["named"],
        ):
            raise InputError(f"{target.location} already computes {name!r}. Choose another --name.")
        roster = Roster.load(target, previous.roster)[0]
        rows = match_rows(imported, roster.image.tolist(), roster.truth)
    found: np.ndarray = rows >= 0
    if imported.truth is not None and not ignore_truth:
        _check_truth(paths[0], imported.truth[rows[found]], roster.truth[found])
    if not found.all():
        observer.warn(f"{(~found).sum():,} images have no row in the file, and count as failures.")
    if unused := len(imported.estimates) - int(found.sum()):
        observer.warn(f"{unused:,} rows of the file match no image, and are left out.")

    # Only the scale is changed, so that zero or negative estimates still fail as such.
    estimates = np.where(imported.estimates.any(1)[:, None], unit(imported.estimates), 0)
    table = {"names": name_keys(roster.image[found]), "estimate": estimates[rows[found]]}
    content = digest(*table.values())
    with storage_errors():
        target.create()
        same = [
            each for each in target.receipts(target.names("tables")) if each.get("key") == content
        ]
        stored = (same[0] if same else write_table(target, "tables", table, key=content))["name"]
    truth = "none" if imported.truth is None else f"that of {Path(paths[0]).name}"
    addition = Addition(name, stored, roster, truth)
    request = Request(store=target.location, estimators=[name], workers=None if client else 1)
    with Run(request, client=client, observer=observer, addition=addition) as run:
        return run.finish()


def _check_truth(path: str, theirs: np.ndarray, ours: np.ndarray) -> None:
    angles = recovery_error(theirs, ours)
    angles = angles[np.isfinite(angles)]
    if (angles > SAME_TRUTH).any():
        raise InputError(
            f"{path}: its truth differs from the store's on {(angles > SAME_TRUTH).sum():,} of "
            f"{len(angles):,} images, by {angles.mean():.2f}° on average and {angles.max():.2f}° "
            "at most. Import it into a new store, or pass --ignore-truth to score it on this truth."
        )
