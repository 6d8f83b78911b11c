"""What commands print besides their results. It all goes to standard error."""

import sys

import typer


def print_error(message: str) -> None:
    from ccdist.report.escaping import for_terminal

    for line in message.splitlines():
        typer.echo(f"{typer.style('Error:', fg='red', bold=True)} {for_terminal(line)}", sys.stderr)
