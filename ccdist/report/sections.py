"""What the report says, section by section. A section with nothing to say is left out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ccdist.analysis.rows import column, has_scenes
from ccdist.analysis.selection import distinct, sel
from ccdist.analysis.summary import count_statuses
from ccdist.exceptions import CcdistError
from ccdist.report import figures, pictures, study
from ccdist.report.formats import Table
from ccdist.report.overview import open_level
from ccdist.report.tables import leaderboard, map_errors

if TYPE_CHECKING:
    from ccdist.pipeline.published import Published
    from ccdist.pipeline.views import View

MAX_CURVES = 8
MAX_PANELS = 3
MAX_STRIPS = 6
MAX_MAPS = 4
MAX_FAILURES = 200


@dataclass(frozen=True)
class Plot:
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Gallery:
    caption: str
    strips: list[pictures.Strip]


@dataclass(frozen=True)
class Tabs:
    tables: dict[str, Table]


Block = Plot | Gallery | Tabs | Table


class Contents:
    """One commit's results, and the choices that the sections share."""

    def __init__(self, published: Published) -> None:
        self.published = published
        self.results = open_level(published, "image")
        self.board = leaderboard(self.results, interval=0.95)
        self.has_truth = bool(self.board.frame["n"].any())

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The leaderboard's distinct estimators, those that scored the most images first."""
        frame = self.board.frame.set_index("estimator").loc[column(self.results, "estimator")]
        frame["algorithm"] = column(self.results, "algorithm")
        frame = frame.loc[column(distinct(self.results), "estimator")]
        frame["is_auto"] = frame["algorithm"] == "auto"
        order = ["n", "unscored", "mean", "is_auto"]
        return frame.sort_values(order, ascending=[False, False, True, False], kind="stable")

    def leaders(self, count: int) -> list[str]:
        """The best of each algorithm, then the runners-up if there is room."""
        repeats = self.ranking["algorithm"].duplicated()
        chosen = repeats.sort_values(kind="stable").index[:count]
        return [label for label in self.ranking.index if label in chosen]

    @cached_property
    def featured(self) -> list[str]:
        """The leaders, and grey world, which the literature uses as its example."""
        chosen = self.leaders(MAX_PANELS)
        if "grey_world" in column(self.results, "estimator") and "grey_world" not in chosen:
            return [*chosen[: MAX_PANELS - 1], "grey_world"]
        return chosen

    @cached_property
    def maps(self) -> Table | None:
        return map_errors(self.results) if "map_error" in self.results else None

    def of(self, label: str) -> xr.Dataset:
        return sel(self.results, estimator=label).isel(estimator=0).compute()

    def sections(self) -> Iterator[tuple[str, list[Block]]]:
        builders: dict[str, tuple[bool, Callable[[], Iterator[Block]]]] = {
            "Leaderboard" if self.has_truth else "Estimators": (True, self._leaderboards),
            "Worst images" if self.has_truth else "Images": (True, self._worst_images),
            "Illuminant maps": (True, self._illuminant_maps),
            "Errors": (self.has_truth, self._errors),
            "Recovery and reproduction": (self.has_truth, self._study),
            "Lights": (True, self._lights),
            "Uncertainty": (self.has_truth and "uncertainty" in self.results, self._uncertainty),
            "Failures": (True, self._failures),
        }
        for title, (applies, build) in builders.items():
            if applies and (blocks := list(build())):
                yield title, blocks

    def _leaderboards(self) -> Iterator[Block]:
        if not self.has_truth:
            yield self.board
            return
        reproduction = leaderboard(self.results, metric="reproduction_error", interval=0.95)
        tables = {"Recovery error": self.board, "Reproduction error": reproduction}
        if "superpixel" in self.published.levels:
            superpixels = open_level(self.published, "superpixel")
            tables["Per superpixel"] = leaderboard(superpixels, interval=0.95)
        if self.maps:
            tables["Per pixel"] = self.maps
        yield Tabs(tables)

    def _errors(self) -> Iterator[Block]:
        yield Plot(
            "The share of images below each error, for the best estimator of the leading "
            "algorithms. Higher is better.",
            figures.cumulative_errors(self.results, self.leaders(MAX_CURVES)),
        )
        for algorithm in self._swept():
            yield Plot(
                f"Mean recovery error of {algorithm} over its norm p and its smoothing sigma. "
                "Grey cells have no result.",
                figures.parameter_maps(self.results, algorithm),
            )

    def _swept(self) -> list[str]:
        """The algorithms that ran with several pairs of p and sigma."""
        if not {"p", "sigma"} <= set(self.results.coords):
            return []
        names = ("algorithm", "p", "sigma")
        settings = pd.DataFrame({name: column(self.results, name) for name in names})
        counts = settings.dropna().drop_duplicates()["algorithm"].value_counts()
        return list(counts.index[counts > 3][:MAX_PANELS])

    def _study(self) -> Iterator[Block]:
        yield Plot(
            "Recovery error is the angle to the true light; reproduction error is how far white "
            "is from white after correction. Each point is an image.",
            figures.error_against_error(self.results, self.featured),
        )
        if has_scenes(self.results):
            example = "grey_world" if "grey_world" in self.featured else self.featured[0]
            yield Plot(
                "Each scene's errors across its images: quartiles and the full range.",
                figures.scene_boxes(self.results, example),
            )
            yield Plot(
                "Standard deviations within each scene. Below the diagonal, reproduction error "
                "is the steadier of the two.",
                figures.spread_against_spread(self.results, self.featured),
            )
        tables = {
            "Rank switches": study.rank_switches(self.results),
            "Correlation": study.correlations(self.results),
            "Best parameters": study.parameter_choices(self.results),
        }
        yield Tabs({name: table for name, table in tables.items() if len(table.frame)})

    def _lights(self) -> Iterator[Block]:
        yield Plot(
            "The chromaticity of each image's light.",
            figures.chromaticities(self.results, self.featured),
        )

    def _uncertainty(self) -> Iterator[Block]:
        stated = self.results["uncertainty"].notnull().any("image").to_series()
        if labels := [label for label in self.ranking.index if stated[label]][:MAX_PANELS]:
            yield Plot(
                "Nine in ten points should lie below the diagonal. Images with a large bound are "
                "the ones to review.",
                figures.error_against_uncertainty(self.results, labels),
            )

    def _worst_images(self) -> Iterator[Block]:
        label = self.ranking.index[0]
        one = self.of(label)
        measure = "recovery_error" if self.has_truth else "uncertainty"
        badness = one[measure].values if measure in one else np.full(one.sizes["image"], np.nan)
        if np.isfinite(badness).any():
            rows = np.argsort(-badness, kind="stable")[: np.isfinite(badness).sum()]
            caption = f"The images with the largest {measure.replace('_', ' ')} under {label}."
        else:
            rows = _spread_out(np.flatnonzero(one["estimate"].notnull().all("channel")), MAX_STRIPS)
            caption = f"Some images, corrected by {label}."

        def draw(view: View, row: int) -> dict[str, str]:
            return pictures.corrections(view, one["estimate"].values[row], one["truth"].values[row])

        yield from self._gallery(caption, rows[:MAX_STRIPS], badness, draw)

    def _illuminant_maps(self) -> Iterator[Block]:
        scored = "local_map_error" in self.results
        if not (scored or "superpixel" in self.published.levels):
            return
        label = self.ranking.index[0]
        if scored and self.maps:
            frame = self.maps.frame
            mapped = frame["n"].where(frame["local_map_error"].notna(), 0)
            label = frame["estimator"][mapped.idxmax()]
        one = self.of(label)
        errors = one["local_map_error"].values if scored else np.full(one.sizes["image"], np.nan)
        rows = np.flatnonzero(one["estimate"].notnull().all("channel"))
        caption = f"Local estimates of {label}. Lights are drawn relative to their mean colour."
        if known := int(np.isfinite(errors).sum()):
            rows = np.argsort(errors)[:known]
            caption += " The images run from its best to its worst per-pixel error."

        def draw(view: View, row: int) -> dict[str, str]:
            lights = self.published.light_map(one["image"].values[row], label)
            return pictures.light_maps(view, lights)

        yield from self._gallery(caption, _spread_out(rows, MAX_MAPS), errors, draw)

    def _gallery(
        self,
        caption: str,
        rows: np.ndarray,
        angles: np.ndarray,
        draw: Callable[[View, int], dict[str, str]],
    ) -> Iterator[Gallery]:
        strips = []
        try:
            for row in rows:
                name = self.results["image"].values[row]
                if view := self.published.view(name):
                    strips.append(pictures.Strip(name, _degrees(angles[row]), draw(view, row)))
        except (CcdistError, OSError) as cause:
            # The numbers are still good when the images have been moved away.
            yield Gallery(f"The pictures could not be made: {cause}", [])
        else:
            if strips:
                yield Gallery(caption, strips)

    def _failures(self) -> Iterator[Block]:
        if causes := self.published.commit.failures:
            frame = pd.DataFrame(causes.items(), columns=["image", "cause"])
            table = Table("Images that failed", frame[:MAX_FAILURES], list(frame))
            note = f"These are the first {MAX_FAILURES} of {len(frame):,}."
            yield replace(table, notes=[note]) if len(frame) > MAX_FAILURES else table
        if self.board.frame[["failures", "relaxed"]].any(axis=None):
            counts = count_statuses(self.results).drop_vars("ok").reset_coords(drop=True)
            frame = counts.compute().to_dataframe()
            frame = frame.loc[frame.any(axis=1), frame.any()].reset_index()
            yield Table("Estimates that were relaxed or not made, by cause", frame, list(frame))


def _spread_out(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).round().astype(int)]


def _degrees(angle: float) -> str:
    return f"{angle:.1f}°" if np.isfinite(angle) else ""
