"""The tables that describe a store at a glance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import xarray as xr

from ccdist.report.formats import Format, Table, render
from ccdist.report.tables import leaderboard, map_errors
from ccdist.store.schema import Level

if TYPE_CHECKING:
    from ccdist.pipeline.published import Published

# Up to this many estimates, a variable is read once, whole, and without Dask's overhead.
LAZY_FROM = 30_000_000


def overview(published: Published, format: Format = "text", **options: Any) -> str:
    """The error per image, per superpixel and per pixel, as far as the store has them.

    The result is plain text: print it as it is. `options` are those of `leaderboard`.
    """
    images = open_level(published, "image")
    tables = [leaderboard(images, **options)]
    if "superpixel" in published.levels and tables[0].frame["n"].any():
        tables.append(leaderboard(open_level(published, "superpixel"), **options))
    if "map_error" in images:
        tables.append(map_errors(images, by=options.get("by")))
    return "\n\n".join(render(table, format) for table in _without_repeated_notes(tables))


def open_level(published: Published, level: Level) -> xr.Dataset:
    """A level's results, under Dask only if they are large."""
    results = published.results(level, lazy=False)
    return published.results(level) if results["status"].size > LAZY_FROM else results


def _without_repeated_notes(tables: Sequence[Table]) -> list[Table]:
    """Each note once, under the last table that has it."""
    last = {note: table for table in tables for note in table.notes}
    return [
        replace(table, notes=[note for note in table.notes if last[note] is table])
        for table in tables
    ]
