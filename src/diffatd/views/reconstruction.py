"""What the particles make of noisy measurements (the paper's figure 21)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from diffatd.campaign.events import Measurement
from diffatd.views.style import HIDDEN, Palette, show


def reconstruction_figure(
    searches: Mapping[str, tuple[NDArray[Any], NDArray[Any], Sequence[Measurement], NDArray[Any]]],
) -> Figure:
    """A row for each name: the clean and noisy scenes, the measurements, the particles' mean."""
    figure = Figure((8.4, 2.3 * len(searches) + 0.2), layout="constrained")
    for row, (name, (clean, noisy, measurements, imagined)) in zip(
        figure.subplots(len(searches), 4, squeeze=False), searches.items(), strict=True
    ):
        palette, seen = Palette(clean), np.full((*clean.shape[:2], 3), HIDDEN)
        for told in measurements:
            seen[told.cell.window] = palette(noisy[told.cell.window])
        pictures = {
            name: palette(clean),
            "With noise": palette(noisy),
            "Measured": seen,
            "Mean of the particles": palette(imagined),
        }
        for axes, (title, picture) in zip(row, pictures.items(), strict=True):
            show(axes, picture)
            axes.set_title(title, fontsize=10)
    return figure
