"""Results such as `>10` in a plot. Each stands at its limit, with an arrow to where it lies."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from diffatd.campaign.bounds import side_of

ARROW = Path(
    [(0.2, 0), (1, 0), (0.7, 0.2), (1, 0), (0.7, -0.2)],
    [Path.MOVETO, Path.LINETO, Path.MOVETO, Path.LINETO, Path.LINETO],
)
TURNS = {(0, 1): 0, (1, 1): 90, (0, -1): 180, (1, -1): 270}  # By axis and side.
INK, SIZE = "#333333", 22


def draw_bounds(axes: Axes, points: Sequence[Sequence[float]]) -> bool:
    """Of (x, y), where either may be a `Bound`. Returns whether any is."""
    lines = []
    for (axis, side), turn in TURNS.items():
        if bounded := [point for point in points if side_of(point[axis]) == side]:
            marker = ARROW.transformed(Affine2D().rotate_deg(turn))
            x, y = np.array(bounded, float).T
            lines += axes.plot(
                x, y, ls="", marker=marker, ms=SIZE, mfc="none", mec=INK, mew=0.8, clip_on=False
            )
    for line in lines[:1]:
        line.set_label("a bound")
    return bool(lines)
