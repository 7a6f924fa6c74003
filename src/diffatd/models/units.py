"""Forecasts in the user's units."""

import numpy as np
from scipy.special import expit

from diffatd.base.arrays import EVERYWHERE, Floats
from diffatd.campaign.scales import LOG_RATE, CountScale, ValueScale
from diffatd.models.process import Process
from diffatd.models.scaling import Scaler


class Units:
    """Target is `floor + rate x` for x in the models' units, by the ratio in this search so far."""

    def __init__(self, scaler: Scaler, process: Process | None) -> None:
        self.scale, self.process, self.outcomes = scaler.scale, process, scaler.outcomes
        self.floor = self.scale.background if isinstance(self.scale, CountScale) else 0.0
        self._sums, self._n_summed = np.zeros(2), 0

    @property
    def rate(self) -> float:
        if not isinstance(scale := self.scale, CountScale):
            return 1.0
        # One typical count is added, so that there is a ratio before any is found.
        typical = scale.typical or scale.background or 1
        if self._n_summed < len(self.outcomes):
            counts, self._n_summed = np.array(self.outcomes[self._n_summed :]), len(self.outcomes)
            seen = np.expm1(LOG_RATE * scale.to_hidden(counts)) * scale.unit
            terms = [(counts - scale.background).clip(0), seen / (seen + typical)]
            # One by one, so that the rounding does not depend on when it is read.
            self._sums = np.column_stack([self._sums, terms]).cumsum(1)[:, -1]
        return float((self._sums[0] + typical) / (self._sums[1] + 0.5))

    def outcome(self, expected: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """New maps of the outcome's mean and standard deviation, from the models'."""
        if not (self.process and isinstance(self.scale, ValueScale)):
            return self._target(expected), self.rate * sd
        mean, spread = self._hidden(expected.shape)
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

    def _hidden(self, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        assert self.process is not None
        mean, doubt = self.process.hidden(EVERYWHERE)
        return mean.reshape(shape), np.sqrt(doubt**2 + self.process.posterior.noise).reshape(shape)
