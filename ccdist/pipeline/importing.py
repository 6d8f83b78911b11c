"""Adding estimates that were made elsewhere to a store."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ccdist.datasets.checks import some
from ccdist.datasets.imports import read_estimates
from ccdist.exceptions import InputError
from ccdist.locations import absolute, storage_errors
from ccdist.pipeline.adopting import join, keep_import
from ccdist.pipeline.observer import Observer, counted
from ccdist.pipeline.remembering import check_label
from ccdist.pipeline.roster import Roster, roster_without_pixels
from ccdist.pipeline.run import Outcome, Run
from ccdist.pipeline.settings import Request
from ccdist.pipeline.study import Addition
from ccdist.store.commits import latest_commit
from ccdist.store.objects import Store

if TYPE_CHECKING:
    from distributed import Client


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
    count = len(imported.estimates)
    names = imported.names or [f"{number + 1:0{len(str(count))}}" for number in range(count)]
    roster = None
    if previous is None:
        target.check_vacant()
        roster = roster_without_pixels(names, imported.truth)
    else:
        computed = {*previous.settings["estimators"], *previous.settings["named"]}
        if name in computed - previous.imports.keys():
            raise InputError(f"{target.location} already computes {name!r}. Choose another --name.")
        present = Roster.load(target, previous.roster)[0]
        rows = join(imported, present, ignore_truth=ignore_truth)
        if unused := count - int((rows >= 0).sum()):
            observer.warn(f"No image of the store matches {counted(unused, 'row')} of the file.")
        # The join may rest on today's order of the images, so it is recorded by their names.
        joined = dict(zip(rows.tolist(), present.image, strict=True))
        names = [joined.get(row, given) for row, given in enumerate(names)]
    with storage_errors():
        target.create()
        stored = keep_import(target, imported._replace(names=names), ignore_truth=ignore_truth)
    sources = some([Path(path).name for path in paths])
    truth = "none" if imported.truth is None else f"that of {sources}"
    addition = Addition(name, stored, roster, truth)
    request = Request(store=target.location, estimators=[name], workers=None if client else 1)
    with Run(request, client=client, observer=observer, addition=addition) as run:
        return run.finish()
