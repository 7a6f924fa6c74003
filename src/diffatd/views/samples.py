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
    edge = -(-max(samples.shape[1:3]) // 32)
    margins = (edge, edge), (edge, edge), (0, 0)
    framed = [np.pad(palette(sample), margins, constant_values=1) for sample in samples]
    rows = [np.hstack(framed[first : first + 8]) for first in range(0, len(framed), 8)]
    show(figure.subplots(), np.vstack(rows))
    return figure
