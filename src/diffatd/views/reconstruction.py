"""What the particles make of noisy measurements (the paper's figure 21)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from diffatd.search import Search
from diffatd.views.style import HIDDEN, Palette, show


def reconstruction_figure(
    searches: Mapping[str, tuple[NDArray[Any], NDArray[Any], Search]],
) -> Figure:
    """A row for each name: the clean scene, the noisy one, and a finished search of that."""
    figure = Figure((8.4, 2.3 * len(searches) + 0.2), layout="constrained")
    for row, (name, (clean, noisy, search)) in zip(
        figure.subplots(len(searches), 4, squeeze=False), searches.items(), strict=True
    ):
        palette, seen = Palette(clean), np.full((*clean.shape[:2], 3), HIDDEN)
        for told in search.measurements:
            seen[told.cell.window] = palette(noisy[told.cell.window])
        assert search.scores and search.scores.scene is not None  # noqa: PT018
        pictures = {
            name: palette(clean),
            "With noise": palette(noisy),
            "Measured": seen,
            "Mean of the particles": palette(search.scores.scene),
        }
        for axes, (title, picture) in zip(row, pictures.items(), strict=True):
            show(axes, picture)
            axes.set_title(title, fontsize=10)
    return figure
