"""`ccdist correct`."""

from typing import Annotated, Literal

import typer
from typer import Option

from ccdist.cli.options import Commit, Scheduler, Store, Workers


def correct(
    store: Store,
    estimator: Annotated[
        str, Option("--estimator", "-e", metavar="SPEC", help="One estimator of the store.")
    ],
    out: Annotated[str, Option(metavar="DIR", help="Where to write the images.")],
    format: Annotated[
        Literal["linear", "preview"], Option(help="16-bit linear, or viewable sRGB.")
    ] = "linear",
    local: Annotated[
        bool,
        Option("--local/--global", help="Use an illuminant map where there is one, or one light."),
    ] = True,
    maps: Annotated[bool, Option("--maps", help="Also write the illuminant maps.")] = False,
    labels: Annotated[bool, Option("--labels", help="Also write the superpixel labels.")] = False,
    commit: Commit = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Write white-balanced images."""
    options = dict(locals())
    from ccdist.cli.progress import TerminalObserver
    from ccdist.launch import report_failures
    from ccdist.pipeline import correcting

    with TerminalObserver() as observer:
        corrected = correcting.correct(**options, observer=observer)
    print(f"Wrote {len(corrected.paths):,} images to {out}")
    report_failures(corrected.failures, observer)
    if corrected.failures:
        raise typer.Exit(3)
