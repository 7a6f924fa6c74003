"""Where a real search stands, as one figure."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from diffatd.base.arrays import Floats
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites
from diffatd.space.space import Spot
from diffatd.views.maps import revealed, thinned
from diffatd.views.style import BLUE, GREY, HIDDEN, ORANGE, SCORES, plain, tidy
from diffatd.views.summary import Summary

CLOSED, PENDING = "#8a8f98", "#e0218a"  # As on the page.
BARRIER = "#7fb8d8"
TEAMS = "#ff7f0e", "#00b894", "#9467bd", "#d62728", "#bcbd22", "#8c564b"
MOST_DOTS = 20_000
TITLES = "Measurements", "Expected outcome", "Uncertainty (standard deviation)"


def overview(summary: Summary, upcoming: Sequence[Spot] = ()) -> Figure:
    """The measurements, the expected outcome, its uncertainty, and the discovery curve."""
    space = summary.space
    tall = (
        float(np.clip(4 * space.shape[0] / space.shape[1], 1.5, 5))
        if isinstance(space, Grid)
        else 3.4
    )
    figure = Figure((10, 2 * tall + 1.6), layout="constrained")
    (seen, expected), (curve, doubt) = figure.subplots(2, 2)
    panels = seen, expected, doubt
    if isinstance(space, Grid):
        xy, size = (
            _draw_grid(panels, summary, space),
            float(np.clip(120 / max(space.map_shape), 1.5, 6)),
        )
    else:
        assert isinstance(space, Sites)
        xy, size = _draw_sites(panels, summary, space), 5
    seeks_best = summary.best is not None
    hits = [
        told.cell.index for told, hit in zip(summary.measurements, summary.hits, strict=True) if hit
    ]
    rest = list({told.cell.index for told in summary.measurements} - set(hits))
    groups: dict[str, tuple[list[int], dict[str, Any]]] = {
        "best tenth" if seeks_best else "target found": (
            hits,
            {"marker": "o", "mfc": ORANGE, "mec": "#3a2a00", "ms": size, "mew": 0.4},
        ),
        "other values" if "goal" in summary.status else "none found": (
            rest,
            {"marker": "o", "mfc": "white", "mec": "#444444", "ms": 0.7 * size, "mew": 0.4},
        ),
        "pending" if summary.pending else "next": (
            [spot.index for spot in summary.pending or upcoming],
            {"marker": "s", "mfc": "none", "mec": PENDING, "ms": max(1.6 * size, 6), "mew": 1.5},
        ),
    }
    if summary.paths:  # A route's cells lie close together, and would hide its path.
        groups["pending"][1].update(ms=size, mew=0.8)
    for axes, title in zip(panels, TITLES, strict=True):
        axes.set_title(title, fontsize=11, loc="left")
        for places, style in groups.values():
            axes.plot(*xy(np.array(places, int)), ls="", **style)
    routes = []
    for (team, path), colour in zip(summary.paths.items(), cycle(TEAMS)):
        line = xy(np.array([spot.index for spot in path], int))
        label = f"path of {plain(team)}" if team else "path"
        routes += [axes.plot(*line, color=colour, lw=1.3, label=label)[0] for axes in panels][:1]
    keys = [seen.plot([], [], ls="", label=name, **style)[0] for name, (_, style) in groups.items()]
    patches = [Patch(color=CLOSED, label="excluded")] * bool(summary.excluded.any())
    patches += [Patch(color=BARRIER, label="barrier")] * bool(summary.barriers.any())
    figure.legend(
        handles=[*keys, *patches, *routes],
        loc="outside lower center",
        ncols=4,
        markerscale=7 / max(size, 3.5),
        frameon=False,
    )
    _draw_curve(curve, summary)
    return figure


def _draw_curve(axes: Axes, summary: Summary) -> None:
    if summary.best is None:
        axes.plot(summary.curve, color=BLUE, lw=2)
        tidy(axes, "Target found")
        axes.set_ylim(0, None)
    else:
        steps = np.arange(1, len(summary.best) + 1)
        axes.plot(steps, [told.outcome for told in summary.measurements], ".", color=GREY, ms=4)
        axes.step(steps, summary.best, color=BLUE, lw=2, where="post")
        tidy(axes, "Values, and the best so far")
    axes.set_xlim(0, summary.status["budget"])
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def _draw_grid(panels: Sequence[Axes], summary: Summary, grid: Grid) -> Any:
    """Returns a function from places to their x and y."""
    (seen, *forecasts), (height, width, _) = panels, grid.shape
    # In units of cells. The last row and column may be smaller than the rest.
    whole = (-0.5, grid.cols - 0.5, grid.rows - 0.5, -0.5)
    pixels = (-0.5, width / grid.cell[1] - 0.5, height / grid.cell[0] - 0.5, -0.5)
    seen.set_facecolor(HIDDEN)
    if summary.backdrop is not None:
        seen.imshow(
            thinned(summary.backdrop), "gray", extent=whole, interpolation="nearest", alpha=0.6
        )
    if (picture := revealed(grid, summary.measurements)) is not None:
        seen.imshow(picture, extent=pixels, interpolation="nearest")
    for axes, name in zip(forecasts, ("expected", "uncertainty"), strict=True):
        shown = summary.maps[name]
        values = np.nan_to_num(thinned(shown.values))
        image = axes.imshow(
            values, SCORES, vmin=shown.low, vmax=shown.high, extent=whole, interpolation="nearest"
        )
        axes.figure.colorbar(image, ax=axes, shrink=0.8)
    closed = thinned(summary.excluded)[..., None] * np.array(to_rgba(CLOSED), np.float32)
    closed[thinned(summary.barriers)] = to_rgba(BARRIER)
    for axes in panels:
        axes.imshow(closed, extent=whole, interpolation="nearest")
        axes.set(xlabel="Column", ylabel="Row", aspect=grid.cell[0] / grid.cell[1])
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return lambda index: grid.coordinates(index).T[::-1]


def _draw_sites(panels: Sequence[Axes], summary: Summary, sites: Sites) -> Any:
    """By their first two coordinates. What they lack is filled in by their chief features."""
    named: list[tuple[str, Floats]] = (
        [] if sites.positions is None else list(zip(sites.axes, sites.positions.T, strict=True))
    )
    named += [
        *summary.chief_layers.items(),
        ("site", np.arange(sites.size, dtype=float)),
        ("expected", summary.maps["expected"].values),
    ]
    (x_name, x), (y_name, y) = named[:2]
    some = np.arange(0, sites.size, sites.size // MOST_DOTS + 1)
    size = float(np.clip(12_000 / len(some), 2, 70))
    panels[0].scatter(x[some], y[some], size, color=HIDDEN, linewidths=0)
    for axes, name in zip(panels[1:], ("expected", "uncertainty"), strict=True):
        shown = summary.maps[name]
        order = some[np.argsort(shown.values[some])]
        dots = axes.scatter(
            x[order],
            y[order],
            size,
            shown.values[order],
            cmap=SCORES,
            vmin=shown.low,
            vmax=shown.high,
            linewidths=0,
        )
        axes.figure.colorbar(dots, ax=axes, shrink=0.8)
    closed = some[summary.excluded[some]]
    for axes in panels:
        axes.scatter(x[closed], y[closed], size, color=CLOSED, linewidths=0)
        axes.set(xlabel=plain(x_name), ylabel=plain(y_name))
        axes.xaxis.set_major_locator(MaxNLocator(5))
        if len(sites.axes) > 1:
            axes.set_aspect(
                1 / max(np.cos(np.radians(y.mean())), 0.1) if sites.on_earth else 1, "datalim"
            )
    return lambda index: (x[index], y[index])
