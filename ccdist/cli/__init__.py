"""The command line. Commands import what they need only when they run, to start quickly."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

import ccdist
from ccdist.cli import check, correct, demo, estimators, importing, results, run, serve, store
from ccdist.cli.console import print_error
from ccdist.exceptions import CcdistError, InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo.demo)
app.command()(check.check)
app.command()(run.run)
app.command()(results.table)
app.command()(results.report)
app.command()(results.export)
app.command()(correct.correct)
app.command("import")(importing.import_files)
app.command()(serve.serve)
app.command()(estimators.estimators)
app.add_typer(store.app, name="store")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"ccdist {ccdist.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Estimate the light in images, at scale, and measure how well each method does."""


def main() -> None:
    # Imports make a million objects and no garbage. Scanning them is a fifth of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the workers have the cores
    # Unwinding on SIGTERM, as on Ctrl-C, stops the workers and servers that a run started.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        if {"--help", "--version"}.intersection(sys.argv) or not sys.argv[1:]:
            app(prog_name="ccdist")
        from ccdist.locations import storage_errors

        with storage_errors():
            app(prog_name="ccdist")
    except CcdistError as error:
        if os.environ.get("CCDIST_TRACEBACK"):
            raise
        print_error(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
