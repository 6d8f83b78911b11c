"""`ccdist check`: what a dataset holds, and what is wrong with it."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ccdist.exceptions import InputError
from ccdist.report.escaping import for_terminal

if TYPE_CHECKING:
    from ccdist.datasets.survey import Survey

_LISTED_FAILURES = 50


def check(
    dataset: Annotated[str, typer.Argument(help="A folder of images, or s3://bucket/prefix.")],
    layout: Annotated[
        str | None, typer.Option(help="The dataset's layout, if it is not recognised.")
    ] = None,
    truth: Annotated[
        str | None, typer.Option(help="Which ground truth, where the dataset has several.")
    ] = None,
    black_level: Annotated[
        float | None, typer.Option(help="The value of no light, in the files' units.")
    ] = None,
    white_level: Annotated[
        float | None, typer.Option(help="The value at which pixels clip, in the files' units.")
    ] = None,
    encoding: Annotated[
        Literal["linear", "srgb"] | None, typer.Option(help="How values encode light.")
    ] = None,
    sheet: Annotated[
        Path | None,
        typer.Option(help="Where to save the contact sheet.", show_default="<dataset>-check.png"),
    ] = None,
) -> None:
    """Show what was found in a dataset, and what is wrong, before any computing."""
    from rich.console import Console
    from rich.progress import Progress

    from ccdist.datasets.reading import read_catalogue
    from ccdist.datasets.sheet import write_sheet
    from ccdist.datasets.survey import survey
    from ccdist.locations import absolute

    location = absolute(dataset)
    if sheet and sheet.resolve().is_relative_to(location):
        raise InputError(f"{sheet} is inside the dataset. Give --sheet a path outside it.")
    catalogue = read_catalogue(location, layout=layout, truth=truth, check_truth=False)
    errors = Console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        task = progress.add_task("Decoding", total=len(catalogue.entries))
        found = survey(
            catalogue,
            black_level=black_level,
            white_level=white_level,
            encoding=encoding,
            advance=lambda: progress.advance(task),
        )
    lines = found.summary()
    if found.tiles:
        sheet = sheet or _default_sheet(location)
        write_sheet(found.tiles, sheet)
        lines["contact sheet"] = str(sheet)
    for topic, line in lines.items():
        _say(f"{topic:<16}", line, bold=True)
    typer.echo()
    raise typer.Exit(_verdict(found))


def _default_sheet(location: str) -> Path:
    name = f"{location.rpartition('/')[2]}-check.png"
    inside_dataset = Path.cwd().resolve().is_relative_to(location)
    return Path(tempfile.mkdtemp(prefix="ccdist-"), name) if inside_dataset else Path(name)


def _verdict(found: "Survey") -> int:
    """Prints what is wrong, and returns the exit status."""
    for message, blocking in found.problems:
        _say("Problem:" if blocking else "Note:", message, colour="red" if blocking else "yellow")
    failures = list(found.unreadable.values())
    for message in failures[:_LISTED_FAILURES]:
        _say("Unreadable:", message, colour="red")
    if len(failures) > _LISTED_FAILURES:
        _say("Unreadable:", f"and {len(failures) - _LISTED_FAILURES:,} more", colour="red")
    if any(problem.blocking for problem in found.problems):
        return 2
    if failures:
        return 3
    _say("Ready to run.", "", colour="green")
    return 0


def _say(label: str, text: str, *, colour: str | None = None, bold: bool = False) -> None:
    typer.echo(f"{typer.style(label, fg=colour, bold=bold)} {for_terminal(text)}".rstrip())
