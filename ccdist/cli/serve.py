"""`ccdist serve`."""

from typing import Annotated

from typer import Argument, Option

from ccdist.cli.options import Scheduler, Workers


def serve(
    study: Annotated[str, Argument(help="A study.toml, read afresh for each run, or a store.")],
    cron: Annotated[str, Option(help='When to run, such as "0 2 * * *".', show_default=False)],
    timezone: Annotated[str, Option(help="The schedule's time zone.")] = "UTC",
    store: Annotated[str | None, Option(help="Where results are kept.")] = None,
    models_from: Annotated[
        str | None, Option(metavar="STORE\\[@COMMIT]", help="Apply a store's models.")
    ] = None,
    allow_removals: Annotated[
        bool | None, Option("--allow-removals", help="Go on if over a fifth of the images is gone.")
    ] = None,
    report: Annotated[
        str | None, Option(metavar="FILE", help="Write this HTML report after each run.")
    ] = None,
    keep: Annotated[
        int | None, Option(min=1, help="After each run, do `ccdist store gc --keep` with this.")
    ] = None,
    name: Annotated[
        str | None, Option(help="The Prefect deployment's name.", show_default="after the store")
    ] = None,
    port: Annotated[
        int,
        Option(
            min=0,
            max=65535,
            help="For the loopback Prefect server, where none is configured.",
            show_default="any free one",
        ),
    ] = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Keep a store up to date on a schedule, as a Prefect deployment."""
    flags = dict(locals())
    from ccdist import flows
    from ccdist.cli.progress import TerminalObserver

    flows.serve(flags.pop("study"), observer=TerminalObserver(), **flags)
