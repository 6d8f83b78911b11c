"""Matplotlib figures of a result set. Save one with `figure.savefig("name.pdf")`.

Each takes the `estimators` to draw, as labels, and reads only their columns.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr
from matplotlib.artist import setp
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ccdist.analysis.correlation import correlation, spread
from ccdist.analysis.rows import (
    BOTH_ERRORS,
    check_choice,
    column,
    errors_of,
    group,
    row_dimension,
)
from ccdist.analysis.selection import distinct, require_estimators, sel
from ccdist.analysis.statistics import STATISTICS
from ccdist.analysis.summary import summary
from ccdist.exceptions import InputError
from ccdist.report.axes import (
    BLUE,
    COLOURS,
    GREY,
    MUTED,
    ORANGE,
    equal_axes,
    heat_map,
    in_degrees,
    new_figure,
    scatter,
    shorten,
    soften,
)

Labels = str | Sequence[str]
MAX_BOXES = 30
CURVE_POINTS = 400


def cumulative_errors(
    results: xr.Dataset, estimators: Labels, metric: str = "recovery_error"
) -> Figure:
    """The share of rows below each error. Failures count, so their curves end below 100%."""
    figure, (axes,) = new_figure(1, width=11, height=3.8)
    lines, names, reach = [], [], 1.0
    for index, (name, one) in enumerate(_each(results, estimators)):
        errors = errors_of(one, metric).values
        errors = np.sort(errors[np.isfinite(errors)])
        if len(errors):
            total = len(errors) + summary(one, metric)["failures"].values
            ranks = np.unique(np.linspace(0, len(errors) - 1, CURVE_POINTS).astype(int))
            x, y = [0, *errors[ranks], 180], 100 * np.array([0, *(ranks + 1), len(errors)]) / total
            lines += axes.step(x, y, where="post", color=COLOURS[index % len(COLOURS)], lw=1.6)
            names.append(name)
            reach = max(reach, np.quantile(errors, 0.95))
    axes.set(xlim=(0, 1.1 * reach), ylim=(0, 101), xlabel=in_degrees(metric))
    axes.set_ylabel(f"{row_dimension(results)}s below it (%)")
    axes.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
    return figure


def parameter_maps(
    results: xr.Dataset,
    algorithm: str = "grey_edge",
    metric: str = "recovery_error",
    statistic: str = "mean",
) -> Figure:
    """Error over p and sigma, a heat map per order. A cell shows its best estimator."""
    check_choice("statistic", statistic, STATISTICS)
    chosen = distinct(sel(results, algorithm=algorithm))
    names = [name for name in ("order", "sigma", "p") if name in chosen.coords]
    frame = summary(chosen, metric)[statistic].compute().reset_coords().to_dataframe()
    if not {"p", "sigma"} <= set(names) or frame[["p", "sigma"]].isna().any(axis=1).all():
        raise InputError(f"{algorithm} has no p and sigma to map. Choose grey_edge, say.")
    frame = frame.dropna(subset=["p", "sigma"]).reindex(columns=["order", "sigma", "p", statistic])
    orders = frame.groupby("order", dropna=False)
    figure, panels = new_figure(orders.ngroups, height=3.1, grid=False)
    limits = frame[statistic].min(), frame[statistic].max()
    for axes, (order, cells) in zip(panels, orders, strict=True):
        grid = cells.groupby(["sigma", "p"])[statistic].min().unstack()
        image = heat_map(axes, grid, limits)
        title = algorithm if np.isnan(order) else f"{algorithm}, order {order:g}"
        axes.set_title(shorten(title), fontsize=10)
    scale = figure.colorbar(image, ax=panels, label=f"{statistic} {in_degrees(metric)}", pad=0.01)
    soften(scale.ax)
    return figure


def scene_boxes(results: xr.Dataset, estimator: str) -> Figure:
    """Both errors of each scene across its lights; of many scenes, 30 spread through the list."""
    ((name, one),) = _each(results, estimator)
    scenes = group(one, "scene")
    named = np.flatnonzero(scenes.levels["scene"] != "")
    if not len(named):
        raise InputError("No image has a scene. Add a scene column, or run with --relight.")
    shown = named[np.unique(np.linspace(0, len(named) - 1, MAX_BOXES).round().astype(int))]
    figure, (axes,) = new_figure(1, width=11, height=3.8)
    boxes = []
    for metric, shift, colour in zip(BOTH_ERRORS, (-0.18, 0.18), (BLUE, ORANGE), strict=True):
        errors = one[metric].values
        drawn = axes.boxplot(
            [errors[(scenes.codes == scene) & np.isfinite(errors)] for scene in shown],
            positions=np.arange(len(shown)) + shift,
            widths=0.3,
            whis=(0, 100),
            patch_artist=True,
            manage_ticks=False,
            showfliers=False,
            boxprops={"facecolor": f"{colour}55", "edgecolor": colour},
        )
        for line in (*drawn["medians"], *drawn["whiskers"], *drawn["caps"]):
            line.set_color(colour)
        boxes.append(drawn["boxes"][0])
    labels = [shorten(str(scene), 18) for scene in scenes.levels["scene"][shown]]
    axes.set_xticks(range(len(shown)), labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set(ylabel="error (°)", ylim=(0, None))
    axes.grid(axis="x", visible=False)
    some = f" ({len(shown)} of {len(named):,} scenes)" if len(shown) < len(named) else ""
    axes.set_title(name + some, fontsize=10)
    figure.legend(boxes, ["recovery", "reproduction"], loc="outside right center", frameon=False)
    return figure


def spread_against_spread(results: xr.Dataset, estimators: Labels) -> Figure:
    """Each scene's standard deviation of reproduction error against that of recovery error."""
    figure, panels = _panels(results, estimators)
    for axes, one in panels:
        found = spread(one).compute()
        scatter(axes, found["recovery_error"].values, found["reproduction_error"].values, ORANGE)
        equal_axes(axes, "spread of recovery error (°)", "spread of reproduction error (°)")
    return figure


def error_against_error(results: xr.Dataset, estimators: Labels) -> Figure:
    """Reproduction against recovery error, with Pearson's r."""
    figure, panels = _panels(results, estimators)
    for axes, one in panels:
        scatter(axes, one["recovery_error"].values, one["reproduction_error"].values, BLUE)
        equal_axes(axes, *map(in_degrees, BOTH_ERRORS))
        found = correlation(one).compute()
        _annotate(axes, found["reason"].item() or f"r = {found['r'].item():.3f}")
    return figure


def chromaticities(results: xr.Dataset, estimators: Labels) -> Figure:
    """Estimated and true lights in the rg plane."""
    figure, panels = _panels(results, estimators, share=True)
    for axes, one in panels:
        for name, colour in (("estimate", BLUE), ("truth", ORANGE)):
            lights = one[name].transpose(..., "channel").values
            if np.isfinite(lights).any():
                r, g, _ = (lights / lights.sum(axis=-1, keepdims=True)).T
                scatter(axes, r, g, colour, label=name)
        axes.set(xlabel="r = R / (R + G + B)", ylabel="g")
        if axes.collections:
            legend = axes.legend(frameon=False, fontsize=9, handletextpad=0)
            setp(legend.legend_handles, alpha=1, sizes=[25])  # type: ignore[arg-type]
    return figure


def error_against_uncertainty(results: xr.Dataset, estimators: Labels) -> Figure:
    """Error against its stated 90% bound, and how often the bound held."""
    if "uncertainty" not in results:
        raise InputError("No estimator here states an uncertainty. Run auto with ground truth.")
    figure, panels = _panels(results, estimators)
    for axes, one in panels:
        metric = _bounded_error(one)
        bounds, errors = one["uncertainty"].values, one[metric].values
        known = np.isfinite(bounds) & np.isfinite(errors)
        order = np.argsort(bounds[known], kind="stable")
        bounds, errors = bounds[known][order], errors[known][order]
        scatter(axes, bounds, errors, BLUE)
        axes.axline((0, 0), slope=1, color=GREY, lw=1, ls="--")
        axes.set(xlabel="stated 90% bound (°)", ylabel=in_degrees(metric))
        axes.set(xlim=(0, None), ylim=(0, 1.3 * errors.max(initial=0) or 1))
        if len(errors) > 1:
            sure, unsure = (half.mean() for half in np.array_split(errors, 2))
            _annotate(
                axes,
                f"{np.mean(errors <= bounds):.0%} within their bound\n"
                f"mean {sure:.2f}° in the surer half, {unsure:.2f}° in the rest",
            )
    return figure


def _bounded_error(one: xr.Dataset) -> str:
    """An estimator that paints a map states a bound for that map, not for its mean light."""
    paints = "recipe" in one.coords and column(one, "recipe")[0] == "several_lights"
    return "local_map_error" if paints and "local_map_error" in one else "recovery_error"


def _each(results: xr.Dataset, estimators: Labels) -> Iterator[tuple[str, xr.Dataset]]:
    """Each estimator's name, fit to draw, and its results."""
    require_estimators(results)
    for label in [estimators] if isinstance(estimators, str) else estimators:
        one = sel(results, estimator=label).isel(estimator=0)
        yield shorten(str(column(one, "estimator")[0])), one


def _panels(
    results: xr.Dataset, estimators: Labels, share: bool = False
) -> tuple[Figure, list[tuple[Axes, xr.Dataset]]]:
    chosen = list(_each(results, estimators))
    figure, panels = new_figure(len(chosen), share=share)
    for axes, (name, _) in zip(panels, chosen, strict=True):
        axes.set_title(name, fontsize=10)
    return figure, [(axes, one) for axes, (_, one) in zip(panels, chosen, strict=True)]


def _annotate(axes: Axes, text: str) -> None:
    axes.text(0.04, 0.96, text, transform=axes.transAxes, va="top", fontsize=9, color=MUTED)
