"""A sheet of scenes drawn from a prior, to judge what it has learnt."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from diffatd.views.style import Palette, show


def sample_sheet(samples: NDArray[Any]) -> Figure:
    """Takes (n, height, width, channels) in [-1, 1], with n a multiple of 8."""
    palette = Palette(np.array([[-1, 1]]))
    figure = Figure(figsize=(10, 0.4 + 1.25 * len(samples) / 8), layout="constrained")
    figure.suptitle("Scenes drawn from the prior")
    for axes, sample in zip(np.ravel(figure.subplots(len(samples) // 8, 8)), samples, strict=True):
        show(axes, palette(sample))
    return figure
