"""Outcomes that are raw numbers, of any sign and unit."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.campaign.outcome import Outcome

GOALS = {"high": 1, "low": -1}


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
