"""What lies under the marks on a search's three maps: a backdrop, the forecast and the axes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from diffatd.base.arrays import Floats, Ints
from diffatd.campaign.layers import GAP, Layer
from diffatd.space.grid import Grid
from diffatd.space.space import placed
from diffatd.views.frame import KNOTS, Frame, Layout, scale_bar
from diffatd.views.maps import MOST_CLASSES, MOST_DOTS, UNKNOWN, revealed, thinned
from diffatd.views.style import HIDDEN, SCORES, plain
from diffatd.views.summary import Summary

CLOSED, BARRIER = "#8a8f98", "#7fb8d8"  # As on the page.
FORECASTS = "expected", "uncertainty"
Where = Callable[[Ints], tuple[Floats, Floats]]


def draw_ground(maps: Sequence[Axes], summary: Summary) -> tuple[Where, float]:
    """Returns a function from places to their x and y, and a size for marks."""
    space = summary.space
    if not placed(space):
        _draw_dots(maps, summary, spread := _by_features(maps, summary))
        return spread, 5
    layout = Layout(space)

    def xy(index: Ints) -> tuple[Floats, Floats]:
        across, down = layout.steps(index).T
        return across, down

    if isinstance(space, Grid):
        _draw_cells(maps, summary, space)
    else:
        _draw_dots(maps, summary, xy)
    for axes in maps:
        _draw_frame(axes, layout.frame)
    return xy, float(np.clip(150 / max(layout.frame.width, layout.frame.height), 1.5, 6))


def _draw_cells(maps: Sequence[Axes], summary: Summary, grid: Grid) -> None:
    (seen, *forecasts), (height, width, _) = maps, grid.shape
    whole: dict[str, Any] = {"extent": (0, grid.cols, grid.rows, 0), "interpolation": "nearest"}
    seen.set_facecolor(HIDDEN)
    if summary.backdrop:
        seen.imshow(summary.backdrop[1].picture(), **whole)
    if (picture := revealed(grid, summary.measurements)) is not None:
        # The last row and column of cells may be smaller than the rest.
        extent = 0, width / grid.cell[1], height / grid.cell[0], 0
        seen.imshow(picture, extent=extent, interpolation="nearest")
    for axes, name in zip(forecasts, FORECASTS, strict=True):
        if not (shown := summary.maps[name]).known:
            _say_unknown(axes)
            continue
        values = np.nan_to_num(thinned(shown.values))
        image = axes.imshow(values, SCORES, vmin=shown.low, vmax=shown.high, **whole)
        axes.figure.colorbar(image, ax=axes, shrink=0.8)
    closed = thinned(summary.excluded)[..., None] * np.array(to_rgba(CLOSED), np.float32)
    closed[thinned(summary.barriers)] = to_rgba(BARRIER)
    for axes in maps:
        axes.imshow(closed, **whole)


def _draw_dots(maps: Sequence[Axes], summary: Summary, xy: Where) -> None:
    some = np.arange(0, summary.space.size, summary.space.size // MOST_DOTS + 1)
    size = float(np.clip(12_000 / len(some), 2, 70))
    colours = summary.backdrop[1].colours(some) / 255 if summary.backdrop else [HIDDEN]
    maps[0].scatter(*xy(some), s=size, c=colours, linewidths=0)
    for axes, name in zip(maps[1:], FORECASTS, strict=True):
        if not (shown := summary.maps[name]).known:
            axes.scatter(*xy(some), s=size, color=HIDDEN, linewidths=0)
            _say_unknown(axes)
            continue
        order = some[np.argsort(shown.values[some])]
        scale: dict[str, Any] = {"cmap": SCORES, "vmin": shown.low, "vmax": shown.high}
        dots = axes.scatter(*xy(order), s=size, c=shown.values[order], linewidths=0, **scale)
        axes.figure.colorbar(dots, ax=axes, shrink=0.8)
    for axes in maps:
        axes.scatter(*xy(some[summary.excluded[some]]), s=size, color=CLOSED, linewidths=0)


def _say_unknown(axes: Axes) -> None:
    box = {"fc": "white", "ec": "none", "alpha": 0.9}
    axes.text(0.5, 0.93, UNKNOWN, ha="center", transform=axes.transAxes, bbox=box, zorder=1.5)


def _by_features(maps: Sequence[Axes], summary: Summary) -> Where:
    """Sites with no position are spread out by their chief features."""
    named: list[tuple[str, Layer | Floats]] = [
        *summary.chief_layers.items(),
        ("site", np.arange(summary.space.size, dtype=float)),
        ("expected", np.nan_to_num(summary.maps["expected"].values)),
    ]
    x = _along([axes.xaxis for axes in maps], *named[0])
    y = _along([axes.yaxis for axes in maps], *named[1])
    for axes in maps if named[1][0] == "expected" and not summary.maps["expected"].known else ():
        axes.set_yticks([])
    return lambda index: (x[index], y[index])


def _along(lines: Sequence[Axis], name: str, feature: Layer | Floats) -> Floats:
    """Labels the axes, and gives each site's position. Those of one category fill a band."""
    for axis in lines:
        axis.set_label_text(plain(name))
        axis.set_major_locator(MaxNLocator(5, integer=name == "site"))
    if not isinstance(feature, Layer):
        return feature
    if not (feature.categorical or len(feature.levels) <= 2):
        return feature.values()
    ticks = np.sort(np.argsort(-feature.counts(), kind="stable")[:MOST_CLASSES]).tolist()
    levels = map(feature.level, ticks)
    labels = [plain(one if isinstance(one, str) else f"{one:g}", 12) for one in levels]
    for axis in lines:
        turned = isinstance(axis, XAxis) and sum(map(len, labels)) > 24
        axis.set_ticks(ticks, labels, fontsize=9, rotation=60 * turned)
    luck = np.random.default_rng(isinstance(lines[0], XAxis))
    spread = luck.uniform(-0.3, 0.3, len(feature.codes))
    return np.where(feature.codes == GAP, np.nan, feature.codes + spread)


def _draw_frame(axes: Axes, frame: Frame) -> None:
    """Ticks are true along the bottom and the left edge."""
    axes.set(xlabel=plain(frame.names[0]), ylabel=plain(frame.names[1]), aspect=frame.aspect)
    edges = frame.values[0, -1], frame.values[1, :, 0]
    for axis, values, length, name in zip(
        (axes.xaxis, axes.yaxis), edges, (frame.width, frame.height), frame.names, strict=True
    ):
        order, steps = np.argsort(values), np.linspace(0, length, KNOTS)
        found = MaxNLocator(4, integer=frame.step is None).tick_values(values.min(), values.max())
        ticks = np.array([t for t in found if name and values.min() <= t <= values.max()])
        shown = (ticks + 180) % 360 - 180 if name == "Longitude" else ticks
        labels = [f"{round(tick, 9) + 0:.10g}" for tick in shown]
        axis.set_ticks(np.interp(ticks, values[order], steps[order]), labels, fontsize=9)
    axes.set(xlim=(0, frame.width), ylim=(frame.height, 0))
    if bar := scale_bar(frame):  # It lies under the marks, so as to hide none.
        ends = [0.97 - bar[0] / frame.width, 0.97], [0.04, 0.04]
        for colour, width in (("white", 5), ("black", 2)):
            axes.plot(*ends, color=colour, lw=width, transform=axes.transAxes, zorder=0.9)
        box = {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 1}
        axes.annotate(
            plain(bar[1]), (0.97, 0.04), (0, 5), "axes fraction", "offset points",
            ha="right", fontsize=8, bbox=box, zorder=0.9,
        )  # fmt: skip
