"""Mean discovery curves, a panel for each setting."""

from collections.abc import Mapping, Sequence

import numpy as np

from diffatd.views.fonts import Figure
from diffatd.views.style import BLUE, GREEN, GREY, ORANGE, RED, plain, tidy

COLOURS = (BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", "#000000", GREY)
Curves = Mapping[str, Sequence[Sequence[float]]]
"""For each policy, each search's share of the attainable target at even steps of the budget."""


def curves_figure(panels: Mapping[tuple[str, int], Curves]) -> Figure:
    """`panels` are keyed by title and budget."""
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    across = min(len(panels), 3)
    down = -(-len(panels) // across)
    figure = Figure((3.8 * across + 2.2, 2.9 * down + 0.3), layout="constrained")
    lines = {}
    for place, ((title, budget), curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, place)
        for name, searches in curves.items():
            lap, colour = divmod(names.index(name), len(COLOURS))
            mean = np.mean(searches, axis=0)
            (lines[name],) = axes.plot(
                np.linspace(0, budget, len(mean)),
                mean,
                ("-", "--", ":")[lap % 3],
                color=COLOURS[colour],
            )
        tidy(axes, plain(title))
        axes.set(ylim=(0, 1.02), ylabel="Share of the attainable target")
    figure.legend(lines.values(), map(plain, lines), loc="outside right upper", frameon=False)
    return figure
