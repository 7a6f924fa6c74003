"""One search on a page: its maps at three stages, as in the paper's figure 7, and its curves."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from diffatd.base.arrays import Floats
from diffatd.views.fonts import Figure
from diffatd.views.style import BLUE, GREEN, GREY, ORANGE, RED, Palette, show, tidy
from diffatd.views.trace import Trace


def search_figure(trace: Trace) -> Figure:
    numbers = list(trace.frames)
    stages = sorted({numbers[int(share * (len(numbers) - 1))] for share in (0.12, 0.45, 1)})
    rows = [trace.panels(number) for number in stages]
    figure = Figure(figsize=(11, 3.1 + 1.55 * len(rows)), layout="constrained")
    top, bottom = np.ravel(figure.subfigures(2, 1, height_ratios=[0.5 + 1.55 * len(rows), 2.6]))  # type: ignore[arg-type]

    table = top.subplots(len(rows), len(rows[0]), squeeze=False)
    for number, panels, line in zip(stages, rows, table, strict=True):
        line[0].set_ylabel(f"Measurement {number + 1}", fontsize=9)
        for axes, picture in zip(line, panels.values(), strict=True):
            show(axes, picture)
        cell = trace.measurements[number].cell
        line[-1].plot(cell.col, cell.row, "o", ms=9, mfc="none", mec=RED, mew=1.8)
    for axes, title in zip(table[0], rows[0], strict=True):
        axes.set_title(title, fontsize=11)
    top.supxlabel(
        "Brighter is higher, on each map's own scale. Dark cells are measured. "
        "The ring is the choice.",
        fontsize=9,
        color=GREY,
    )

    entropy = [figures["entropy"] for figures in trace.figures if "entropy" in figures]
    truth, *curves = bottom.subplots(
        1, 2 + bool(entropy), width_ratios=[1, 2, 2][: 2 + bool(entropy)]
    )
    show(truth, trace.truth)
    truth.set_title("Target, in orange", fontsize=11)
    draw_discovery(curves[0], [trace])
    if entropy:
        curves[1].plot(np.arange(1, len(entropy) + 1), entropy, color=BLUE)
        tidy(curves[1], "Entropy of the belief")
    return figure


def race_figure(
    races: Sequence[Sequence[Trace]], overviews: Sequence[Floats], curves: bool = True
) -> Figure:
    """A row for each scene: its target and overview, what each search revealed, and the curves."""
    widths = [1.0] * (2 + len(races[0])) + [1.7] * curves
    figure = Figure(figsize=(2.3 * sum(widths), 2.75 * len(races)), layout="constrained")
    table = figure.subplots(len(races), len(widths), squeeze=False, width_ratios=widths)
    for traces, overview, (truth, known, *line) in zip(races, overviews, table, strict=True):
        show(truth, traces[0].truth)
        truth.set(title="Hidden scene", xlabel="target in orange")
        show(known, Palette(overview)(overview))
        known.set(title="Overview", xlabel="quick and noisy")
        for trace, axes in zip(traces, line, strict=False):
            show(axes, trace.revealed(trace.length))
            axes.set(title=trace.name, xlabel=trace.caption(trace.length))
        if curves:
            draw_discovery(line[-1], traces)
    return figure


def draw_discovery(axes: Axes, traces: Sequence[Trace]) -> None:
    """Target found by each search of one scene, between the best possible and chance."""
    length, outcomes = traces[0].length, np.sort(traces[0].outcomes)[::-1]
    axes.plot(np.cumsum([0, *outcomes[:length]]), ":", color=GREY, label="best possible")
    for trace, colour in zip(traces, (BLUE, ORANGE, RED, GREEN), strict=False):
        axes.plot(trace.found, color=colour, lw=2, label=trace.name)
    if all(trace.name != "random" for trace in traces):
        chance = [0, length * outcomes.mean()]
        axes.plot([0, length], chance, "--", color=GREY, label="random, on average")
    axes.legend(frameon=False, fontsize=9, loc="upper left")
    tidy(axes, "Target found")
