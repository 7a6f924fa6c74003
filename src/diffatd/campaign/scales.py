"""From outcomes in the user's units to what models see, which is the same in any unit.

Most models see a number from 0 to 1. The Gaussian process sees a hidden value behind it, which is
about 0.5 for an ordinary find, and 0 or less for none.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diffatd.base.arrays import Floats

FAINT_SHARE, FAINT_COUNT = 1e-4, 5e-3  # Less is background. The latter is of a typical count.
LOG_RATE = 2.5  # The logarithm of a count's rate, over its hidden value.
STEPS = 2**14


@dataclass(frozen=True, eq=False)
class Scale:
    """For shares, which need no change."""

    def to_model(self, outcome: float) -> float:
        return outcome if outcome >= FAINT_SHARE else 0.0

    def to_hidden(self, outcomes: Floats) -> Floats:
        return np.where(outcomes >= FAINT_SHARE, outcomes, 0)

    def logit(self, mean: Floats, sd: Floats) -> Floats:
        """Of the expected `to_model`, for a normal hidden value."""
        share = (_excess(mean, sd) - _excess(mean - 1, sd)).clip(1e-6, 0.999)
        return np.log(share / (1 - share))


@dataclass(frozen=True, eq=False)
class CountScale(Scale):
    """A typical count above the background is seen as 0.5, and no count reaches 1."""

    background: float = 0
    typical: float = 0
    """0 until there is one."""
    unit: float = 0
    """What one individual is taken to add."""

    def to_model(self, outcome: float) -> float:
        count = float(np.expm1(LOG_RATE * self.to_hidden(np.array(outcome))))
        return count / (count + self._individuals) if count else 0.0

    def to_hidden(self, outcomes: Floats) -> Floats:
        excess = ((outcomes - self.background) / (self.typical or 1e-200)).astype(np.float64)
        count = np.where(excess >= FAINT_COUNT, excess.clip(0, 50), 0) * self._individuals
        return _rounded(np.log1p(count) / LOG_RATE)

    def logit(self, mean: Floats, sd: Floats) -> Floats:
        """It rises with the expected count, since it is the sum of counts that is sought."""
        log = LOG_RATE * mean + (LOG_RATE * sd) ** 2 / 2
        return (log - math.log(2 * self._individuals)).clip(-14, 7)

    @property
    def _individuals(self) -> float:
        """In a typical count."""
        return round(self.typical / self.unit, 4) if self.unit else 1.0


@dataclass(frozen=True, eq=False)
class ValueScale(Scale):
    """A broken line through the values so far, so that outliers count for little."""

    values: tuple[float, ...] = (0.0, 1.0)
    hidden: tuple[float, ...] = (0.0, 0.0)
    """At each of `values`. It falls if the goal is low."""
    n_seen: int = 0

    def to_model(self, outcome: float) -> float:
        hidden = max(float(self.to_hidden(np.array(outcome))), 0)
        return hidden**2 / (hidden**2 + 0.25)

    def logit(self, mean: Floats, sd: Floats) -> Floats:
        excess = _excess(mean, sd).clip(1e-6)
        return np.log(excess) + 1.4 * np.minimum(excess, np.sqrt(excess))

    def to_hidden(self, outcomes: Floats) -> Floats:
        return _rounded(np.interp(outcomes, self.values, self.hidden))

    def from_hidden(self, hidden: Floats) -> Floats:
        """By a table with even steps, which is ten times quicker than a search of the line."""
        low, high = sorted((self.hidden[0], self.hidden[-1]))
        steps = (np.clip(hidden, low, high) - low) * (STEPS / (high - low or 1)) + 0.5
        return self._table.take(steps.astype(np.intp))

    @cached_property
    def _table(self) -> Floats:
        step = -1 if self.hidden[0] > self.hidden[-1] else 1
        hidden, values = self.hidden[::step], self.values[::step]
        return np.interp(np.linspace(hidden[0], hidden[-1], STEPS + 1), hidden, values)


@dataclass(frozen=True, eq=False)
class ThresholdScale(ValueScale):
    """A value is seen as 1 if it passes, and as 0 if not. How near it came is still learnt from."""

    threshold: float = 0
    sign: int = 1
    bar: float = 0
    """The threshold's hidden value."""

    def to_model(self, outcome: float) -> float:
        return float(self.sign * outcome >= self.sign * self.threshold)

    def logit(self, mean: Floats, sd: Floats) -> Floats:
        return 1.7 * (mean - self.bar) / sd


def _excess(mean: Floats, sd: Floats) -> Floats:
    """E[max(y, 0)] for a normal y, to 0.06%. The ratio is several times quicker than `ndtr`."""
    z = np.minimum(abs(mean / sd), 8)
    tail = (1 + 0.2774 * z) / (1 + z * (1.54013 + z * (0.88359 + z * 0.2845)))
    return np.maximum(mean, 0) + sd * tail * np.exp(-0.5 * z * z) * 0.39894228


def _rounded(hidden: Floats) -> Floats:
    """A change of unit moves the last digits, which must not tip a choice."""
    return np.round(hidden * 2**16) / 2**16
