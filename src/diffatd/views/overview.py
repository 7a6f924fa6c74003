"""Where a real search stands, as one figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from diffatd.grid import Cell
from diffatd.search import Search
from diffatd.views.layers import Forecast, revealed, thinned
from diffatd.views.style import BLUE, HIDDEN, ORANGE, SCORES, tidy

CLOSED, PENDING = "#8a8f98", "#e0218a"  # As on the page.


def overview(search: Search, forecast: Forecast, upcoming: Sequence[Cell] = ()) -> Figure:
    """The measurements, the expected outcome, its uncertainty, and the discovery curve."""
    grid = search.grid
    height, width, _ = grid.shape
    tall = float(np.clip(4 * height / width, 1.5, 5))
    figure = Figure((10, 2 * tall + 1.6), layout="constrained")
    (seen, expected), (curve, doubt) = figure.subplots(2, 2)
    # In units of cells. The last row and column may be smaller than the rest.
    whole = (-0.5, grid.cols - 0.5, grid.rows - 0.5, -0.5)
    pixels = (-0.5, width / grid.cell[1] - 0.5, height / grid.cell[0] - 0.5, -0.5)
    seen.set_facecolor(HIDDEN)
    if (picture := revealed(search)) is not None:
        seen.imshow(picture, extent=pixels, interpolation="nearest")
    for axes, name in ((expected, "expected"), (doubt, "uncertainty")):
        layer = forecast.layers[name]
        image = axes.imshow(
            np.nan_to_num(thinned(layer.values)),
            SCORES,
            vmin=layer.low,
            vmax=layer.high,
            extent=whole,
            interpolation="nearest",
        )
        figure.colorbar(image, ax=axes, shrink=0.8)
    closed = thinned(search.excluded)[..., None] * np.array(to_rgba(CLOSED), np.float32)
    size = float(np.clip(120 / max(grid.rows, grid.cols), 1.5, 6))
    groups: dict[str, tuple[Sequence[Cell], dict[str, Any]]] = {
        "target found": (
            [m.cell for m in search.measurements if m.outcome],
            {"marker": "o", "mfc": ORANGE, "mec": "#3a2a00", "ms": size, "mew": 0.4},
        ),
        "none found": (
            [m.cell for m in search.measurements if not m.outcome],
            {"marker": "o", "mfc": "white", "mec": "#444444", "ms": 0.7 * size, "mew": 0.4},
        ),
        "pending" if search.pending else "next": (
            search.pending or upcoming,
            {"marker": "s", "mfc": "none", "mec": PENDING, "ms": max(1.6 * size, 6), "mew": 1.5},
        ),
    }
    titles = "Measurements", "Expected outcome", "Uncertainty (standard deviation)"
    for axes, title in zip((seen, expected, doubt), titles, strict=True):
        axes.imshow(closed, extent=whole, interpolation="nearest")
        for cells, style in groups.values():
            axes.plot([c.col for c in cells], [c.row for c in cells], ls="", **style)
        _frame(axes, title, grid.cell[0] / grid.cell[1])
    keys = [seen.plot([], [], ls="", label=name, **style)[0] for name, (_, style) in groups.items()]
    patches = [Patch(color=CLOSED, label="excluded")] * bool(search.excluded.any())
    figure.legend(
        handles=[*keys, *patches],
        loc="outside lower center",
        ncols=4,
        markerscale=7 / max(size, 3.5),
        frameon=False,
    )
    curve.plot(search.curve(), color=BLUE, lw=2)
    tidy(curve, "Target found")
    curve.set(xlim=(0, search.budget), ylim=(0, None))
    curve.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


def _frame(axes: Axes, title: str, aspect: float) -> None:
    axes.set_title(title, fontsize=11, loc="left")
    axes.set(xlabel="Column", ylabel="Row", aspect=aspect)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
