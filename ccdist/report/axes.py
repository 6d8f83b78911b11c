"""The look that all figures share. Nothing here touches pyplot or Matplotlib's global settings."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from ccdist.exceptions import InputError
from ccdist.report.escaping import for_matplotlib

# After Okabe and Ito's palette, whose colours stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#999999")
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[1], COLOURS[-1]
MUTED, FAINT, UNFILLED = "#475160", "#e8ebef", "#cccccc"
PANELS_ACROSS = 3
MAX_PANELS = 30
MAX_POINTS = 20_000
MAX_NUMBERED_CELLS = (8, 12)


def new_figure(
    panels: int, width: float = 3.7, height: float = 3.4, *, grid: bool = True, share: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with that many axes, each `width` by `height` inches."""
    if not 1 <= panels <= MAX_PANELS:
        raise InputError(f"A figure has 1 to {MAX_PANELS} panels, not {panels}. Choose estimators.")
    across, down = min(panels, PANELS_ACROSS), math.ceil(panels / PANELS_ACROSS)
    figure = Figure((width * across, height * down), layout="constrained")
    for index in range(panels):
        twin = figure.axes[0] if share and index else None
        axes = figure.add_subplot(down, across, index + 1, sharex=twin, sharey=twin)
        axes.spines[["top", "right"]].set_visible(False)
        soften(axes)
        if grid:
            axes.grid(color=FAINT)
            axes.set_axisbelow(True)
    return figure, list(figure.axes)


def soften(axes: Axes) -> None:
    """Frames and labels step back, so that the data stands out."""
    axes.spines[:].set_color(GREY)
    axes.tick_params(color=GREY, labelcolor=MUTED, labelsize=8.5)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(color=MUTED, fontsize=9)


def shorten(name: str, most: int = 44) -> str:
    """A user's name, safe to draw, and cut in the middle if it would crowd out the plot."""
    if len(name) > most:
        name = f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"
    return for_matplotlib(name)


def in_degrees(metric: str) -> str:
    return f"{metric.replace('_', ' ')} (°)"


def scatter(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str, label: str = "") -> None:
    """Points that fade as they crowd. Of very many, a seeded sample is drawn."""
    points = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(points) > MAX_POINTS:
        points = np.random.default_rng(0).choice(points, MAX_POINTS, replace=False)
    crowding = math.sqrt(max(len(points), 100) / 100)
    axes.scatter(
        x[points],
        y[points],
        s=max(22 / crowding, 3),
        color=colour,
        alpha=max(0.75 / crowding**0.5, 0.2),
        linewidths=0,
        rasterized=len(points) > 500,
        label=label,
    )


def equal_axes(axes: Axes, xlabel: str, ylabel: str) -> None:
    """The same range on both axes, with the diagonal."""
    top = max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.set(xlim=(-top / 40, top), ylim=(-top / 40, top), xlabel=xlabel, ylabel=ylabel)
    axes.axline((0, 0), slope=1, color=GREY, lw=1, ls="--")


def heat_map(axes: Axes, grid: pd.DataFrame, limits: tuple[float, float]) -> AxesImage:
    """Draw a table of errors, darker for worse, with the numbers if they fit."""
    low, high = limits
    values = grid.to_numpy()
    axes.set_facecolor(UNFILLED)  # white would pass for the lowest error
    image = axes.imshow(values, "YlGnBu", vmin=low, vmax=high, origin="lower", aspect="auto")
    for axis, levels in ((axes.xaxis, grid.columns), (axes.yaxis, grid.index)):
        ticks = range(0, len(levels), math.ceil(len(levels) / MAX_NUMBERED_CELLS[1]))
        axis.set_ticks(ticks, [f"{levels[tick]:g}".replace("inf", "∞") for tick in ticks])
        axis.set_label_text(levels.name)
    if np.all(np.less_equal(values.shape, MAX_NUMBERED_CELLS)):
        for row, place in np.argwhere(np.isfinite(values)):
            value = values[row, place]
            style = {
                "color": "white" if value > (low + high) / 2 else "black",
                "weight": "bold" if value == low else "normal",
            }
            axes.text(place, row, f"{value:.1f}", style, ha="center", va="center", fontsize=7)
    return image
