"""The commands that read results: table, export and report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ccdist.cli.options import Commit, Store
from ccdist.exceptions import InputError

Level = Annotated[
    Literal["image", "superpixel"] | None, Option(help="Results per image or per superpixel.")
]


def table(
    store: Store,
    format: Annotated[
        Literal["text", "csv", "json", "markdown", "latex"], Option(help="How to print it.")
    ] = "text",
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Split by a column; may be repeated.")
    ] = None,
    against: Annotated[
        int | None, Option(metavar="COMMIT", help="Show what changed since an earlier commit.")
    ] = None,
    level: Level = None,
    metric: Annotated[
        Literal["recovery_error", "reproduction_error", "map_error", "local_map_error"] | None,
        Option(help="The error to summarise.", show_default="recovery_error"),
    ] = None,
    commit: Commit = None,
    quartiles: Annotated[
        Literal["hazen", "floor"], Option(help="MATLAB's rule, or that of some older tables.")
    ] = "hazen",
    geomean_over: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Geometric means over a column (camera), not pooling."),
    ] = None,
    intervals: Annotated[
        bool, Option("--intervals", help="Add 95% bootstrap intervals over scenes.")
    ] = False,
    study: Annotated[
        Literal["correlation", "ranks", "parameters"] | None,
        Option(help="Compare recovery with reproduction error instead."),
    ] = None,
) -> None:
    """Print each estimator's error statistics."""
    from ccdist.pipeline.published import Published
    from ccdist.report.overview import open_level, overview
    from ccdist.report.study import correlations, parameter_choices, rank_switches
    from ccdist.report.tables import changes, leaderboard, render

    pooling = {"--geomean-over": geomean_over, "--intervals": intervals}
    pooling["--quartiles"] = quartiles != "hazen"
    if study:
        others = {"--against": against is not None, "--metric": metric}
        _refuse(f"--study {study}", pooling | others | {"--by": by and study != "correlation"})
    if against is not None:
        _refuse("--against", pooling)
    options: dict = {"by": by, "quartiles": quartiles, "geomean_over": geomean_over}
    options["interval"] = 0.95 if intervals else None
    published = Published.open(store, commit)
    if format in ("text", "markdown") and not (level or metric or study) and against is None:
        print(overview(published, format, **options))
        return
    level, metric = level or "image", metric or "recovery_error"
    results = open_level(published, level)
    if study == "correlation":
        found = correlations(results, by=by)
    elif study == "ranks":
        found = rank_switches(results)
    elif study == "parameters":
        found = parameter_choices(results)
    elif against is not None:
        before = open_level(Published.open(store, against), level)
        found = changes(results, before, metric=metric, by=by, name=f"commit {against}")
    else:
        found = leaderboard(results, metric=metric, **options)
    print(render(found, format))


def export(
    store: Store,
    file: Annotated[Path, Argument(help="A name that ends in .csv, .parquet or .mat.")],
    estimators: Annotated[
        list[str] | None,
        Option("--estimator", "-e", metavar="LABEL", help="Only this one; may be repeated."),
    ] = None,
    level: Level = "image",
    commit: Commit = None,
) -> None:
    """Write every estimate and error to a file."""
    from ccdist.analysis.selection import sel
    from ccdist.pipeline.published import Published
    from ccdist.report.export import export_results

    results = Published.open(store, commit).results(level or "image", lazy=False)
    export_results(sel(results, estimator=estimators) if estimators else results, file)
    print(f"Wrote {file}")


def report(
    store: Store,
    out: Annotated[
        Path | None, Option(help="The file to write.", show_default="./<store name>.html")
    ] = None,
    commit: Commit = None,
) -> None:
    """Write one HTML page of tables, figures and pictures that works offline."""
    from ccdist.locations import absolute
    from ccdist.pipeline.published import Published
    from ccdist.report.page import write_report

    name = Path(absolute(store)).name.removesuffix(".ccdist")
    path = write_report(Published.open(store, commit), out or Path(f"{name}.html"))
    print(f"Wrote {path}")


def _refuse(option: str, others: Mapping[str, object]) -> None:
    for other, given in others.items():
        if given:
            raise InputError(f"{other} does not go with {option}. Leave one of them out.")
