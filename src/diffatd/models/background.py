"""What to expect away from hits, on a grid too large for the predictor to see whole."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from diffatd.base.arrays import Floats, Index, Ints, indices
from diffatd.base.packing import Arrays
from diffatd.campaign.events import Measurement
from diffatd.models.model import Forecast, due
from diffatd.models.scaling import Scaled
from diffatd.models.tiles import WHOLE_SIDE, Tiled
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

    def __init__(self, grid: Grid, small_rate: float, tuning: Tuning = TUNING) -> None:
        """`small_rate` is what would be expected of a cell if the grid could be seen whole."""
        self.grid, self.tuning, self.n_measurements = grid, tuning, 0
        self.shape, radius = grid.map_shape, tuning.group_radius
        self.closeness = np.zeros(grid.size, np.uint8)
        """The square of `group_radius`, less that of the distance to a hit. It is 0 beyond."""
        squares = np.arange(-radius, radius + 1) ** 2
        self._stamp = (radius**2 - squares[:, None] - squares).clip(0).astype(np.uint8)
        self._gaps = np.sqrt(radius**2 - np.arange(radius**2 + 1, dtype=np.float32))
        # A grid that is barely too large starts from what a smaller one would expect.
        small = (WHOLE_SIDE / max(self.shape)) ** tuning.small_fading
        guess = small * tuning.small_guess * np.array([1, small_rate])
        self._far = (guess + (1 - small) * np.array(tuning.far_guess)).tolist()
        self._around, self._found = list(tuning.near_guess), 1.0
        self._probes = tuning.far_guess[0]
        self._settle()

    def update(self, measurement: Measurement) -> None:
        cell, outcome, radius = measurement.cell, measurement.outcome, self.tuning.group_radius
        if (gap := self._gaps.item(self.closeness.item(cell.index))) > self.tuning.edge:
            tally = self._around if gap < radius else self._far
            tally[0], tally[1], self._probes = tally[0] + 1, tally[1] + outcome, self._probes + 1
        self._found += outcome
        if outcome > 0:
            rows, cols = around(cell, radius, self.shape)  # type: ignore[arg-type]
            row, col = divmod(cell.index, self.shape[1])
            known = self.closeness.reshape(self.shape)[rows, cols]
            stamp = self._stamp[rows.start - row + radius :, cols.start - col + radius :]
            np.maximum(known, stamp[: len(known), : known.shape[1]], out=known)
        self.n_measurements += 1
        if due(self.n_measurements, self.grid.size):
            self._settle()

    def nearness(self, index: Index) -> Floats:
        """How far the models are believed: 1 beside a hit, and 0 from `group_radius` on."""
        return self._nearness.take(self.closeness[index])

    def _settle(self) -> None:
        tuning, gaps, radius = self.tuning, self._gaps, self.tuning.group_radius
        far, near = self._far[1] / self._far[0], self._around[1] / self._around[0]
        grouping = min(max((near - tuning.grouping_from) / tuning.grouping_over, 0), 1)
        self.rates = HitRates(far, self._found / self._probes, grouping)
        group = grouping * ((radius - gaps) / (radius - tuning.group_core)).clip(0, 1)
        self._nearness = np.maximum(group, (tuning.edge + 1 - gaps).clip(0, 1))


class NearHits:
    """A model that is believed around hits. Elsewhere it is not even run, and the rate stands."""

    def __init__(self, model: Tiled, background: BackgroundRate) -> None:
        self.model, self.background, self.n_measurements = model, background, 0

    def update(self, measurement: Scaled) -> Ints | None:
        background, changed = self.background, self.model.update(measurement)
        self.n_measurements += 1
        first = background.n_measurements < self.n_measurements  # Several models share it.
        if first:
            background.update(measurement)
        if changed is None or due(self.n_measurements, background.grid.size):
            return None
        if not (first and measurement.outcome > 0):
            return changed
        ring = background.grid.near(measurement.cell.index, background.tuning.group_radius)
        return np.concatenate([changed, ring])

    def predict(self, index: Index) -> Forecast:
        background, rate = self.background, self.background.rates.outcome
        nearness, far = background.nearness(index), float(logit(rate))
        within, places = np.flatnonzero(nearness > 0), indices(index, background.grid.size)
        close, logits = self.model.predict(places[within]), np.full(len(places), far, np.float32)
        logits[within] = far + nearness[within] * (close.logit - far)
        if close.detail is None:
            return Forecast(logits)
        detail = np.zeros((3, len(places)), np.float32)
        detail[:, within] = close.detail
        return Forecast(logits, detail)

    def save(self) -> Arrays:
        return self.model.save()

    def load(self, arrays: Arrays) -> None:
        self.model.load(arrays)
