"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

import io
import json
import os
import warnings
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from ccdist.analysis.rows import column
from ccdist.report.escaping import for_terminal
from ccdist.report.files import replacing
from ccdist.report.formats import Table
from ccdist.report.pictures import data_url
from ccdist.report.sections import Contents
from ccdist.report.tables import conditions, dataset_name

if TYPE_CHECKING:
    from ccdist.pipeline.published import Published

MAX_TABLE_LINES = 1000
MAX_SETTING_LENGTH = 2000


def write_report(published: Published, path: str | os.PathLike[str]) -> Path:
    """Write the report of a store's commit, and return its path."""
    path = Path(path)
    with replacing(path) as scratch, warnings.catch_warnings():
        # The browser draws the figures' text, and has more fonts than Matplotlib.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        scratch.write_text(_html(Contents(published)), encoding="utf-8")
    return path


def _html(contents: Contents) -> str:
    environment = Environment(
        loader=PackageLoader("ccdist.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        kind=lambda block: type(block).__name__,
        svg=_svg,
        lines=_lines,
        setting=_setting,
        plain=for_terminal,
    )
    script = files("ccdist.report").joinpath("templates/report.js").read_text(encoding="utf-8")
    return environment.get_template("report.html").render(
        dataset=dataset_name(contents.results) or "Results",
        commit=contents.published.commit,
        facts=_facts(contents),
        sections=list(contents.sections()),
        conditions=conditions(contents.results),
        records=_records(contents),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _facts(contents: Contents) -> list[tuple[str, str]]:
    """The headline numbers, each with what it counts."""
    results, best = contents.results, contents.ranking.iloc[0]
    counts = {
        "image": results.sizes["image"],
        "scene": len(set(column(results, "scene")) - {""}) if "scene" in results.coords else 0,
        "estimator": results.sizes["estimator"],
        "failed image": len(contents.published.commit.failures),
    }
    facts = [(f"{n:,}", name + "s" * (n > 1)) for name, n in counts.items() if n]
    if contents.has_truth:
        facts.append((f"{best['mean']:.2f}°", f"best mean error: {best.name}"))
    return facts


def _records(contents: Contents) -> dict[str, dict[str, Any]]:
    commit, results = contents.published.commit, contents.results
    records = {"Settings": commit.settings, "Versions": commit.versions}
    if "tuned" in results.coords:
        chosen = zip(column(results, "estimator"), column(results, "tuned"), strict=True)
        records["Tuned inside the training folds"] = dict(chosen)
    return {
        title: {name: value for name, value in record.items() if value not in (None, "", [], {})}
        for title, record in records.items()
    }


def _lines(table: Table) -> dict[str, Any]:
    """A table's cells for the template. Each interval joins the cell of its statistic."""
    frame = table.frame[:MAX_TABLE_LINES]
    head = replace(table, frame=frame, bold=table.bold[:MAX_TABLE_LINES])
    names = [name for name in table.shown if not name.endswith(("_low", "_high"))]
    bounded = [name for name in names if f"{name}_low" in frame]
    columns = [
        [
            {"name": name, "text": text, "bold": bold, "value": value}
            for (text, bold), value in zip(head.cells(name), frame[name], strict=True)
        ]
        for name in names
    ]
    return {
        "names": names,
        "bounded": bounded,
        "scale": frame.filter(["mean", "mean_high"]).max(axis=None) if bounded else 0,
        "rows": zip(frame.to_dict("records"), zip(*columns, strict=True), strict=True),
        "left_out": len(table.frame) - len(frame),
    }


def _svg(figure: Figure) -> dict[str, Any]:
    content = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ccdist"}):
        figure.savefig(content, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    width, height = (round(100 * inches) for inches in figure.get_size_inches())
    return {"src": data_url(content.getvalue(), "image/svg+xml"), "width": width, "height": height}


def _setting(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MAX_SETTING_LENGTH else f"{text[:MAX_SETTING_LENGTH]}…"
