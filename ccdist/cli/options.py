"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

Store = Annotated[str, Argument(help="A store: a folder or s3://bucket/prefix.")]
Commit = Annotated[int | None, Option(help="Read this commit instead of the newest.")]
Workers = Annotated[
    int | None,
    Option(
        min=1, help="Local worker processes.", show_default="one a core", rich_help_panel="Cluster"
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Use a running Dask scheduler.", rich_help_panel="Cluster"),
]
Prefect = Annotated[
    bool | None,
    Option("--prefect", help="Run the stages as the Prefect flow.", rich_help_panel="Cluster"),
]
