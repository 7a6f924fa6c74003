"""Forecasts in the user's units."""

import numpy as np
from scipy.special import expit

from diffatd.base.arrays import EVERYWHERE, Floats, Index
from diffatd.campaign.scales import LOG_RATE, CountScale, ValueScale
from diffatd.models.process import Process
from diffatd.models.scaling import Scaler


class Units:
    """Target is `floor + rate x` for x in the models' units, by the ratio in this search so far."""

    def __init__(self, scaler: Scaler, process: Process | None) -> None:
        self.scale, self.process, self.outcomes = scaler.scale, process, scaler.outcomes
        self.floor, self.rate, self.adds_up = 0.0, 1.0, scaler.outcome.adds_up
        if self.adds_up and isinstance(scale := self.scale, CountScale):
            counts = np.array(scaler.outcomes)
            seen = np.expm1(LOG_RATE * scale.to_hidden(counts)) * scale.unit
            # One typical count is added, so that there is a ratio before any is found.
            typical = scale.typical or scale.background or 1
            excess = (counts - scale.background).clip(0).sum() + typical
            self.floor = scale.background
            self.rate = float(excess / ((seen / (seen + typical)).sum() + 0.5))

    def outcome(
        self, expected: Floats, sd: Floats, index: Index = EVERYWHERE
    ) -> tuple[Floats, Floats]:
        """New maps of the outcome's mean and standard deviation, from the models' at `index`."""
        if not (self.process and isinstance(self.scale, ValueScale)):
            return self._target(expected), self.rate * sd
        mean, spread = self._hidden(expected.shape, index)
        low, middle, high = (self.scale.from_hidden(mean + k * spread) for k in (-1, 0, 1))
        return middle, abs(high - low) / 2

    def of_hidden(self, mean: Floats, sd: Floats) -> Floats:
        """The outcome that the process alone would expect."""
        if isinstance(self.scale, ValueScale):
            return self.scale.from_hidden(mean)
        return self._target(expit(self.scale.logit(mean, sd)))

    def _target(self, expected: Floats) -> Floats:
        if (self.floor, self.rate) == (0, 1):
            return expected.copy()
        return self.floor + self.rate * expected.astype(np.float64)

    def _hidden(self, shape: tuple[int, ...], index: Index = EVERYWHERE) -> tuple[Floats, Floats]:
        assert self.process is not None
        mean, doubt = self.process.hidden(index)
        return mean.reshape(shape), np.sqrt(doubt**2 + self.process.posterior.noise).reshape(shape)
