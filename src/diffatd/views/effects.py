"""What a search has learnt of its layers: one small panel for each."""

from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import MaxNLocator

from diffatd.models.effects import Effect
from diffatd.views.fonts import Figure
from diffatd.views.style import BLUE, plain

MOST_PANELS, ACROSS = 8, 4


def effects_figure(effects: Mapping[str, Effect]) -> Figure:
    """All panels share one scale, so that a layer which says nothing looks flat."""
    shown = list(effects.items())[:MOST_PANELS]
    across = min(len(shown), ACROSS)
    down = -(-len(shown) // across)
    figure = Figure((10, 2.3 * down), layout="constrained")
    panels = figure.subplots(down, ACROSS, sharey=True, squeeze=False)
    for axes, (name, effect) in zip(panels.flat, shown, strict=False):
        if effect.categorical:
            labels = [plain(v if isinstance(v, str) else f"{v:g}", 12) for v in effect.values]
            axes.plot(effect.expected, "o", color=BLUE)
            turn = 60 if sum(map(len, labels)) > 20 else 0
            axes.set_xticks(range(len(labels)), labels, rotation=turn, fontsize=8)
            axes.margins(x=0.15)
        else:
            axes.plot(np.array(effect.values), effect.expected, color=BLUE, lw=2)
            axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.set_title(f"{plain(name, 22)}: {effect.importance:.0%}", fontsize=10, loc="left")
        axes.spines[["top", "right"]].set_visible(False)
    for axes in panels.flat[len(shown) :]:
        axes.set_visible(False)
    for axes in panels[:, 0]:
        axes.set_ylabel("Expected outcome")
    return figure
