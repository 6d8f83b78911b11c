"""`ccdist import`."""

from typing import Annotated

from typer import Argument, Option

from ccdist.cli.options import Store
from ccdist.cli.run import conclude


def import_files(
    store: Store,
    files: Annotated[list[str], Argument(help="CSV or MATLAB files that form one estimator.")],
    name: Annotated[str, Option(help="Its label in the results.")],
    variable: Annotated[
        str | None, Option(help="Which estimates, where a file has several.")
    ] = None,
    ignore_truth: Annotated[
        bool, Option("--ignore-truth", help="Go on although the file's truth is not the store's.")
    ] = False,
) -> None:
    """Add estimates that were made elsewhere, and score them."""
    from ccdist.cli.progress import TerminalObserver
    from ccdist.pipeline.importing import import_estimates

    with TerminalObserver() as observer:
        outcome = import_estimates(
            store, files, name, variable=variable, ignore_truth=ignore_truth, observer=observer
        )
    conclude(outcome)
