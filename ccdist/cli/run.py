"""`ccdist run`."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from ccdist.cli.options import Prefect, Scheduler, Workers

if TYPE_CHECKING:
    from ccdist.pipeline.run import Outcome
    from ccdist.pipeline.settings import Request


def _in(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


def run(
    dataset: Annotated[
        str, Argument(help="A folder of images, s3://bucket/prefix, a study.toml or a store.")
    ],
    store: Annotated[
        str | None, Option(help="Where results are kept.", show_default="./<dataset name>.ccdist")
    ] = None,
    estimators: Annotated[
        list[str] | None,
        Option("--estimator", "-e", metavar="SPEC", help="Add an estimator, a sweep or a preset."),
    ] = None,
    drop: Annotated[list[str] | None, Option(metavar="SPEC", help="Remove estimators.")] = None,
    reset: Annotated[
        list[str] | None, Option(metavar="SETTING", help="Forget a remembered setting.")
    ] = None,
    dry_run: Annotated[
        bool | None, Option("--dry-run", help="Print the plan and the disk space that it needs.")
    ] = None,
    layout: Annotated[str | None, _in("Dataset", "Its layout, if it is not recognised.")] = None,
    truth: Annotated[str | None, _in("Dataset", "Which truth, where there are several.")] = None,
    where: Annotated[
        list[str] | None, _in("Dataset", "Use only these images.", metavar="COLUMN=VALUE")
    ] = None,
    copy_pixels: Annotated[
        bool | None, _in("Dataset", "Keep the pixels in the store (the default).")
    ] = None,
    allow_removals: Annotated[
        bool | None, _in("Dataset", "Go on if over a fifth of it is gone.", "--allow-removals")
    ] = None,
    retry_failed: Annotated[
        bool | None, _in("Dataset", "Try again the images that failed.", "--retry-failed")
    ] = None,
    black_level: Annotated[
        float | None, _in("Preprocessing", "The value of no light, in the files' units.")
    ] = None,
    white_level: Annotated[
        float | None, _in("Preprocessing", "The value at which pixels clip; inf for none.")
    ] = None,
    encoding: Annotated[
        Literal["linear", "srgb"] | None, _in("Preprocessing", "How values encode light.")
    ] = None,
    exclude_zeros: Annotated[
        bool | None, _in("Preprocessing", "Leave out pixels with a zero channel.")
    ] = None,
    mask_fill: Annotated[
        Literal["nearest", "none"] | None, _in("Preprocessing", "What filters see under a mask.")
    ] = None,
    max_size: Annotated[
        int | None, _in("Preprocessing", "Reduce the longer side to this many pixels.")
    ] = None,
    relight: Annotated[
        str | None,
        _in("Preprocessing", "Multiply by lights: a CSV, A+D65 or standard.", metavar="LIGHTS"),
    ] = None,
    superpixels: Annotated[
        int | None, _in("Several lights", "Also estimate in about this many regions.")
    ] = None,
    segmenter: Annotated[
        Literal["slic", "veksler", "grid"] | None, _in("Several lights", "How to cut them.")
    ] = None,
    folds: Annotated[
        str | None, _in("Training", "How to cross-validate.", metavar="official|scene|camera|K")
    ] = None,
    train_where: Annotated[
        list[str] | None, _in("Training", "Train only on these images.", metavar="COLUMN=VALUE")
    ] = None,
    pool_cameras: Annotated[bool | None, _in("Training", "Share models among cameras.")] = None,
    models_from: Annotated[
        str | None, _in("Training", "Apply a store's models.", metavar="STORE[@COMMIT]")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    prefect: Prefect = None,
) -> None:
    """Estimate the light in every image, computing only what the store lacks."""
    flags = {name: value for name, value in locals().items() if value != []}
    from ccdist.pipeline.settings import make_request

    request = make_request(flags.pop("dataset"), **flags)
    if request.dry_run:
        from ccdist.cli.progress import TerminalObserver
        from ccdist.pipeline.preview import preview

        print(*preview(request, TerminalObserver()), sep="\n")
        return
    conclude(carry_out(request))


def carry_out(request: "Request") -> "Outcome":
    from ccdist.pipeline.forking import head_start

    with nullcontext() if request.scheduler else head_start():
        from ccdist.cli.progress import TerminalObserver
        from ccdist.launch import launch

        with TerminalObserver() as observer:
            return launch(request, observer)


def conclude(outcome: "Outcome") -> None:
    """Print the tables and where they are kept. Failed images make the exit status 3."""
    from ccdist.cli.progress import TerminalObserver
    from ccdist.launch import report_failures
    from ccdist.pipeline.published import Published
    from ccdist.report.overview import overview

    print(overview(Published.open(outcome.store, outcome.commit.number)), flush=True)
    observer = TerminalObserver()
    observer.note(f"Results: {outcome.store}, commit {outcome.commit.number}")
    report_failures(outcome.commit.failures, observer)
    if outcome.commit.failures:
        raise typer.Exit(3)
