"""What to expect away from hits, on a grid too large for the predictor to see whole."""

from dataclasses import dataclass

import numpy as np

from diffatd.beliefs.nearby import Region, around
from diffatd.boed.kriging import Array
from diffatd.events import Measurement
from diffatd.grid import Grid

EDGE, RADIUS = 2.5, 10
"""Within `EDGE` of a hit lies the same object; out to `RADIUS`, others of its group may."""


@dataclass(frozen=True)
class Yields:
    """What this search's probes have given so far."""

    outcome: float
    """Of a probe far from any hit."""
    discovery: float
    """The target that such a probe has led to."""
    grouping: float
    """From 0 to 1, how well probes around hits have done beside what the predictor expects."""


class Distant:
    """Keeps what only the whole search can tell.

    A tile shows the predictor one corner of the scene, so it expects company around every hit.
    On sparse ground that is wrong.
    """

    def __init__(self, grid: Grid) -> None:
        self._to_hit = np.full((grid.rows, grid.cols), RADIUS, np.float32)
        # Probes and the sum of their outcomes, each starting from a guess.
        self._far, self._around = np.array([2.0, 0.1]), np.array([5.0, 0.5])
        self._found = 1.0

    def update(self, measurement: Measurement) -> None:
        cell, outcome = measurement.cell, measurement.outcome
        if (gap := self._to_hit[cell.row, cell.col]) > EDGE:
            (self._around if gap < RADIUS else self._far)[:] += 1, outcome
        self._found += outcome
        if outcome > 0:
            region = around(cell, RADIUS, *self._to_hit.shape)
            down, across = np.ogrid[region]
            gaps = np.hypot(down - cell.row, across - cell.col)
            np.minimum(self._to_hit[region], gaps, out=self._to_hit[region])

    def yields(self) -> Yields:
        far, near = self._far[1] / self._far[0], self._around[1] / self._around[0]
        probes = self._far[0] + self._around[0] - 5
        grouping = min(max((near - 0.02) / 0.1, 0), 1)
        return Yields(float(far), float(self._found / probes), float(grouping))

    def nearness(self, region: Region, yields: Yields) -> Array:
        """How far the models are believed: 1 beside a hit, and 0 from `RADIUS` on."""
        gap = self._to_hit[region]
        group = yields.grouping * ((RADIUS - gap) / (RADIUS - 4)).clip(0, 1)
        return np.maximum(group, (EDGE + 1 - gap).clip(0, 1))
