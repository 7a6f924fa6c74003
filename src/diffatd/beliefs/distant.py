"""What to expect far from any hit, on a grid too large for the predictor to see whole."""

import numpy as np

from diffatd.beliefs.nearby import around
from diffatd.events import Measurement
from diffatd.grid import Grid

RADIUS = 10


class Distant:
    """`near` is 1 beside a hit, where the models are believed, and fades to 0 at `RADIUS`.

    Farther out, the best guide is what this search's earlier probes of such places gave.
    """

    def __init__(self, grid: Grid) -> None:
        self.near = np.zeros((grid.rows, grid.cols), np.float32)
        self.probes, self._probed, self._found = 2.0, 0.1, 1.0  # A guess worth two probes.

    def update(self, measurement: Measurement) -> None:
        cell, outcome = measurement.cell, measurement.outcome
        far = 1 - float(self.near[cell.row, cell.col])
        self.probes += far
        self._probed += far * outcome
        self._found += outcome
        if outcome > 0:
            region = around(cell, RADIUS, *self.near.shape)
            down, across = np.ogrid[region]
            fade = (RADIUS - np.hypot(down - cell.row, across - cell.col)) / (RADIUS - 4)
            np.maximum(self.near[region], fade.clip(0, 1), out=self.near[region])

    @property
    def outcome(self) -> float:
        return self._probed / self.probes

    @property
    def discovery(self) -> float:
        """The target that a probe has led to, on average."""
        return self._found / self.probes
