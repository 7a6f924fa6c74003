"""A search for one target in pictures: the swept ground, and the chances over time."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import PercentFormatter

from diffatd.base.arrays import Floats
from diffatd.views.fonts import Figure
from diffatd.views.frame import Layout
from diffatd.views.ground import BARRIER
from diffatd.views.maps import thinned
from diffatd.views.style import BLUE, GREEN, SCORES, plain, tidy
from diffatd.views.summary import Pursuit, Summary

MOST_NAMED = 40  # Segments on one map.
ACROSS = 3


def draw_sweeps(maps: Sequence[Axes], summary: Summary) -> list[Line2D | Patch]:
    """Tracks on all the maps, and the swept ground and segments on the first. Returns the keys."""
    if not (pursuit := summary.pursuit):
        return []
    keys: list[Line2D | Patch] = []
    if swept := summary.maps.get("swept"):
        shade = np.ones((*(values := thinned(swept.values)).shape, 4)) * to_rgba(GREEN)
        shade[..., 3] = 0.7 * np.nan_to_num(values)
        rows, cols = swept.values.shape
        maps[0].imshow(
            shade, extent=(0, cols, rows, 0), interpolation="nearest", aspect=maps[0].get_aspect()
        )
        keys.append(Patch(color=GREEN, alpha=0.5, label="swept"))
    halo = [withStroke(linewidth=2, foreground="white")]
    for row, line in pursuit.sweeps:
        for axes in maps:
            axes.plot(*line.T[::-1], color=summary.colours[row["team"]], lw=0.9, path_effects=halo)
    for team in dict.fromkeys(row["team"] for row, _ in pursuit.sweeps):
        label = f"track of {plain(team, 16)}" if team else "track"
        keys.append(Line2D([], [], color=summary.colours[team], lw=1, label=label))
    for row, line in pursuit.segments:
        maps[0].plot(*line.T[::-1], color="#444", lw=0.6, ls="--")
        if row["rank"] <= MOST_NAMED:
            y, x = (np.nanmin(line, 0) + np.nanmax(line, 0)) / 2
            name = plain(row["segment"], 12)
            maps[0].text(x, y, name, fontsize=7, ha="center", va="center", path_effects=halo)
    return keys


def draw_success(axes: Axes, pursuit: Pursuit) -> None:
    times, chances = np.transpose([(0, 0), *pursuit.curve])
    axes.step(times, chances, color=BLUE, lw=2, where="post")
    tidy(axes, "Chance of success so far")
    axes.set(xlabel="Time", xlim=(0, 1.03 * times[-1] or 1), ylim=(0, 1.1 * chances.max() or 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def over_time(summary: Summary, maps: Mapping[float, Floats]) -> Figure:
    """Each map has its own scale of colour, as the chances thin out."""
    frame, down = Layout(summary.space).frame, -(-len(maps) // ACROSS)
    height = float(np.clip(2.8 * frame.aspect * frame.height / frame.width, 1, 4))
    figure = Figure((9, down * (height + 0.4)), layout="constrained")
    barriers = thinned(summary.barriers)[..., None] * np.array(to_rgba(BARRIER))
    for axes in (panels := figure.subplots(down, ACROSS, squeeze=False).ravel()):
        axes.set_axis_off()
    for axes, (time, chances) in zip(panels, maps.items(), strict=False):
        axes.imshow(thinned(chances), SCORES, vmin=0, aspect=frame.aspect)
        axes.imshow(barriers, aspect=frame.aspect, interpolation="nearest")
        outside = max(1 - chances.sum(), 0)
        axes.set_title(f"Time {time:.4g}: {outside:.0%} outside", fontsize=10, loc="left")
    return figure
