"""Outcomes that are raw numbers, of any sign and unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.scales import Scale, ThresholdScale, ValueScale

GOALS = {"high": 1, "low": -1}
SPAN = 2.5  # Standard deviations to a unit of hidden value.
RANK_SHARE = 0.5
WORTHWHILE = 0.5  # With no threshold, the quantile of the values so far above which they count.
KNOTS = 128


@dataclass(frozen=True)
class Value(Outcome):
    goal: str = "high"
    threshold: float | None = None

    name, least, most, adds_up = "value", -1e100, 1e100, False
    remedy = "a finite number within ±1e+100; give the value that was measured"

    @property
    def about(self) -> str:
        if self.threshold is None:
            return f"values, seeking the {self.goal}est"
        return f"values, seeking those of {self.threshold:g} or {self.goal}er"

    def aimed(self, goal: str | None, threshold: Any) -> "Value":
        if threshold is not None and not (
            isinstance(threshold, Real) and abs(float(threshold)) < self.most
        ):
            raise InputError(
                f"threshold must be a finite number within ±1e+100, not {threshold!r}."
            )
        goal = self.goal if goal is None else one_of("goal", goal, GOALS)
        return Value(goal, None if threshold is None else float(threshold))

    def worth(self, outcome: float) -> float:
        sign = GOALS[self.goal]
        return float(self.threshold is not None and sign * outcome >= sign * self.threshold)

    def label(self, outcome: float) -> float:
        return self.worth(outcome)

    def scale(self, seen: Sequence[float], current: Scale | None = None) -> Scale:
        if isinstance(current, ValueScale) and len(seen) < max(
            current.n_seen * 1.15, current.n_seen + 1
        ):
            return current
        sign = GOALS[self.goal]
        values, hidden = _line(
            sign * np.array(seen if len(seen) else [self.threshold or 0.0], float)
        )
        line: dict[str, Any] = {
            "values": tuple((sign * values)[::sign]),
            "hidden": tuple(hidden[::sign]),
        }
        if self.threshold is None:
            return ValueScale(**line, n_seen=len(seen))
        bar = float(np.interp(sign * self.threshold, values, hidden))
        return ThresholdScale(
            **line, n_seen=len(seen), threshold=self.threshold, sign=sign, bar=bar
        )


def _line(seen: Floats) -> tuple[Floats, Floats]:
    """Rising values, and their hidden ones: a blend of their ranks and their tamed sizes."""
    values, counts = np.unique(seen, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2) / len(seen)
    low, middle, high = np.quantile(seen, [0.15, 0.5, 0.85])
    spread = (high - low) / 2 or np.ptp(values) or abs(middle) / 1024 or 1
    sizes = np.arcsinh((values - middle) / spread).clip(-3 - ranks[::-1], 3 + ranks)
    hidden = RANK_SHARE * np.log(ranks / (1 - ranks)) / 1.7 + (1 - RANK_SHARE) * sizes
    hidden = (hidden - np.interp(WORTHWHILE, ranks, hidden)) / SPAN
    kept = np.unique(np.linspace(0, len(values) - 1, KNOTS).round().astype(int))
    # Beyond the values so far, the line runs on a little, and then stays level.
    return (
        np.array([values[0] - 2 * spread, *values[kept], values[-1] + 2 * spread]),
        np.array([hidden[0] - 1.5 / SPAN, *hidden[kept], hidden[-1] + 1.5 / SPAN]),
    )
