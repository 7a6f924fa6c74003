"""What to expect away from hits, on a grid too large for the predictor to see whole."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from diffatd.base.arrays import NOWHERE, Floats, Index, Ints, indices
from diffatd.campaign.events import Measurement
from diffatd.models.model import Forecast, Model, due
from diffatd.models.scaling import Scaled
from diffatd.models.tuning import TUNING, Tuning
from diffatd.space.grid import Grid, around


@dataclass(frozen=True)
class HitRates:
    """What this search's probes have given so far."""

    outcome: float
    """Of a probe far from any hit."""
    discovery: float
    """The target that such a probe has led to."""
    grouping: float
    """From 0 to 1, how well probes around hits have done beside what the predictor expects."""


class BackgroundRate:
    """Keeps what only the whole search can tell.

    A tile shows the predictor one corner of the scene, so it expects company around every hit.
    On sparse ground that is wrong.
    """

    def __init__(self, grid: Grid, tuning: Tuning = TUNING) -> None:
        self.grid, self.tuning, self.n_measurements = grid, tuning, 0
        self.to_hit = np.full(grid.size, tuning.group_radius, np.float32)
        self._far, self._around = np.array(tuning.far_guess), np.array(tuning.near_guess)
        self._found = 1.0
        self.rates = self._rates()

    def update(self, measurement: Measurement) -> None:
        cell, outcome, radius = measurement.cell, measurement.outcome, self.tuning.group_radius
        if (gap := self.to_hit[cell.index]) > self.tuning.edge:
            (self._around if gap < radius else self._far)[:] += 1, outcome
        self._found += outcome
        if outcome > 0:
            region = around(self.grid.from_index(cell.index), radius, self.grid.map_shape)
            down, across = np.ogrid[region]
            known = self.to_hit.reshape(self.grid.map_shape)[region]
            np.minimum(known, np.hypot(down - cell.row, across - cell.col), out=known)
        self.n_measurements += 1
        if due(self.n_measurements, self.grid.size):
            self.rates = self._rates()

    def nearness(self, index: Index) -> Floats:
        """How far the models are believed: 1 beside a hit, and 0 from `group_radius` on."""
        gap, radius = self.to_hit[index], self.tuning.group_radius
        group = self.rates.grouping * ((radius - gap) / (radius - self.tuning.group_core)).clip(
            0, 1
        )
        return np.maximum(group, (self.tuning.edge + 1 - gap).clip(0, 1))

    def _rates(self) -> HitRates:
        far, near = self._far[1] / self._far[0], self._around[1] / self._around[0]
        probes = self._far[0] + self._around[0] - self.tuning.near_guess[0]
        grouping = (near - self.tuning.grouping_from) / self.tuning.grouping_over
        return HitRates(float(far), float(self._found / probes), float(min(max(grouping, 0), 1)))


class NearHits:
    """A model that is believed around hits. Elsewhere it is not even run, and the rate stands."""

    def __init__(self, model: Model, background: BackgroundRate) -> None:
        self.model, self.background, self.n_measurements = model, background, 0

    def update(self, measurement: Scaled) -> Ints | None:
        background, changed = self.background, self.model.update(measurement)
        self.n_measurements += 1
        if background.n_measurements < self.n_measurements:  # Several models share it.
            background.update(measurement)
        if changed is None or due(self.n_measurements, background.grid.size):
            return None
        radius, hit = background.tuning.group_radius, measurement.outcome > 0
        reached = background.grid.near(measurement.cell.index, radius) if hit else NOWHERE
        return np.concatenate([changed[background.to_hit[changed] < radius], reached])

    def predict(self, index: Index) -> Forecast:
        background = self.background
        within = np.flatnonzero(background.to_hit[index] < background.tuning.group_radius)
        places = indices(index, background.grid.size)
        close, far = self.model.predict(places[within]), float(logit(background.rates.outcome))
        logits = np.full(len(places), far, np.float32)
        logits[within] = far + background.nearness(places[within]) * (close.logit - far)
        if close.detail is None:
            return Forecast(logits)
        detail = np.zeros((3, len(places)), np.float32)
        detail[:, within] = close.detail
        return Forecast(logits, detail)
