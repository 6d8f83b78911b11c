"""`ccdist store`: looking after a store."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from ccdist.cli import options

if TYPE_CHECKING:
    from ccdist.store.objects import Store

app = typer.Typer(no_args_is_help=True, help="Look after a store.")


@app.command()
def path(
    store: options.Store,
    level: Annotated[Literal["image", "superpixel"], Option(help="Which snapshot.")] = "image",
    commit: options.Commit = None,
) -> None:
    """Print the snapshot that plain xarray.open_zarr opens."""
    from ccdist.pipeline.published import Published

    print(Published.open(store, commit).path(level))


@app.command()
def log(store: options.Store) -> None:
    """List the commits, newest first, with what each changed."""
    from ccdist.pipeline.history import history
    from ccdist.report.escaping import for_terminal

    for line in history(_opened(store)):
        print(for_terminal(line))


@app.command()
def verify(store: options.Store) -> None:
    """Check every checksum. The next run recomputes what is damaged."""
    from ccdist.store import maintenance

    count, damaged = maintenance.verify(_opened(store))
    for name, cause in damaged.items():
        print(f"Damaged: {name} ({cause})")
    if damaged:
        print(f"{len(damaged):,} of {count:,} objects are damaged. `ccdist run` makes them again.")
        if any(name.startswith("tables/") for name in damaged):
            print("A table may hold imported estimates: import those again.")
        raise typer.Exit(1)
    print(f"All {count:,} objects are whole.")


@app.command()
def gc(
    store: options.Store,
    keep: Annotated[int, Option(min=1, help="How many of the newest commits to keep.")] = 5,
) -> None:
    """Delete what only older commits need. Anything younger than seven days stays."""
    from ccdist.store.maintenance import collect_garbage

    freed = collect_garbage(_opened(store), keep)
    print(
        f"Deleted {freed.commits:,} commits and {freed.objects:,} objects, "
        f"{freed.size / 1e6:,.1f} MB."
    )


def _opened(location: str) -> "Store":
    from ccdist.locations import absolute
    from ccdist.store.objects import Store

    return Store(absolute(location))
