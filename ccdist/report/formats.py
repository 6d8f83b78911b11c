"""A table, and its text in each format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from rich.cells import cell_len

from ccdist.analysis.rows import check_choice
from ccdist.report.escaping import for_latex, for_markdown, for_spreadsheet, for_terminal

Format = Literal["text", "csv", "json", "markdown", "latex"]


@dataclass(frozen=True)
class Table:
    """CSV and JSON hold all of `frame`. People get the `shown` columns, the title and the notes.

    `bold` has the frame's rows, and is true for the cells to stress. The `groups` columns hold
    coordinates, which are never rounded.
    """

    title: str
    frame: pd.DataFrame
    shown: Sequence[str]
    bold: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: Sequence[str] = ()
    groups: Sequence[str] = ()

    def is_number(self, name: str) -> bool:
        return self.frame[name].dtype.kind in "iuf"

    def cells(self, name: str) -> list[tuple[str, bool]]:
        """A column as people read it: each cell's text, and whether it is bold."""
        bold = self.bold[name] if name in self.bold else [False] * len(self.frame)
        texts = [_cell(name, value, name in self.groups) for value in self.frame[name]]
        return list(zip(texts, bold, strict=True))


def render(table: Table, format: Format = "text") -> str:
    """The table as text, CSV, JSON, Markdown or LaTeX (booktabs), with no final line break."""
    check_choice("format", format, RENDERERS)
    return RENDERERS[format](table)


def defuse(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with every name and text cell safe to open in a spreadsheet."""
    texts = [name for name in frame if frame[name].dtype.kind == "O"]
    safe = {
        name: frame[name].map({text: for_spreadsheet(text) for text in frame[name].unique()})
        for name in texts
    }
    return frame.assign(**safe).rename(columns=for_spreadsheet)


def _cell(name: str, value: Any, exact: bool) -> str:
    if pd.isna(value):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else ""
    if not isinstance(value, float):
        return str(value)
    if exact:
        return f"{value:.15g}"
    if name.endswith("_change"):
        return f"{value:+.2f}"
    return f"{value:.3f}" if name in ("r", "g", "b", "within_scene_r") else f"{value:.2f}"


def _grid(table: Table, escape: Callable[[str], str], stress: str = "{}") -> list[Sequence[str]]:
    """The heading and the rows, each cell escaped and padded to its column's width."""
    columns = []
    for name in table.shown:
        texts = [
            stress.format(escape(text)) if bold else escape(text)
            for text, bold in [(name, False), *table.cells(name)]
        ]
        width = max(map(cell_len, texts))
        layout = "{1}{0}" if table.is_number(name) else "{0}{1}"
        columns.append([layout.format(text, " " * (width - cell_len(text))) for text in texts])
    return list(zip(*columns, strict=True))


def _text(table: Table) -> str:
    heading, *rows = _grid(table, for_terminal)
    rule = ["-" * cell_len(name) for name in heading]
    lines = ["  ".join(row).rstrip() for row in (heading, rule, *rows)]
    notes = ["", *map(for_terminal, table.notes)] if table.notes else []
    return "\n".join([for_terminal(table.title), "", *lines, *notes])


def _markdown(table: Table) -> str:
    heading, *rows = _grid(table, for_markdown, "**{}**")
    rule = [
        "-" * max(cell_len(text) - 1, 2) + (":" if table.is_number(name) else "-")
        for name, text in zip(table.shown, heading, strict=True)
    ]
    lines = [f"| {' | '.join(row)} |" for row in (heading, rule, *rows)]
    notes = ["", for_markdown(" ".join(table.notes))] if table.notes else []
    return "\n".join([f"### {for_markdown(table.title)}", "", *lines, *notes])


def _latex(table: Table) -> str:
    grid = _grid(table, for_latex, r"\textbf{{{}}}")
    heading, *rows = (" & ".join(row) + r" \\" for row in grid)
    alignment = "".join("r" if table.is_number(name) else "l" for name in table.shown)
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{for_latex(table.title)}}}",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            heading,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            rf"\par\smallskip{{\footnotesize {for_latex(' '.join(table.notes))}\par}}",
            r"\end{table}",
        ]
    )


def _csv(table: Table) -> str:
    text = defuse(table.frame).to_csv(index=False, float_format="%.6f", lineterminator="\n")
    return text.removesuffix("\n")


def _json(table: Table) -> str:
    return table.frame.to_json(orient="records", double_precision=6, indent=2).replace("\\/", "/")


RENDERERS: dict[str, Callable[[Table], str]] = {
    "text": _text,
    "csv": _csv,
    "json": _json,
    "markdown": _markdown,
    "latex": _latex,
}
