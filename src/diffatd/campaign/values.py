"""Outcomes that are raw numbers, of any sign and unit."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.campaign.bounds import side_of
from diffatd.campaign.outcome import Outcome

GOALS = {"high": 1, "low": -1}
PILE = 3


@dataclass(frozen=True)
class Value(Outcome):
    goal: str | tuple[float, float] = "high"
    threshold: float | None = None

    name, least, most, adds_up = "value", -1e100, 1e100, False
    remedy = "a finite number within ±1e+100; give the value that was measured"

    @property
    def about(self) -> str:
        return f"values, seeking {'the' if self.span is None else 'those'} {self.sought}"

    @property
    def sought(self) -> str:
        if isinstance(self.goal, tuple):
            return "from {:g} to {:g}".format(*self.goal)
        if self.threshold is None:
            return f"{self.goal}est"
        return f"of {self.threshold:g} or {self.goal}er"

    @property
    def span(self) -> tuple[float, float] | None:
        if isinstance(self.goal, tuple):
            return self.goal
        if self.threshold is None:
            return None
        return (self.threshold, math.inf) if self.sign > 0 else (-math.inf, self.threshold)

    def aimed(self, goal: Any, threshold: Any) -> "Value":
        if threshold is not None and not self._is_number(threshold):
            raise InputError(
                f"threshold must be a finite number within ±1e+100, not {threshold!r}."
            )
        goal = self.goal if goal is None else goal
        if isinstance(goal, tuple | list | np.ndarray):
            if threshold is not None:
                raise InputError("A range needs no threshold, as its ends say what passes.")
            return Value(self._range(goal))
        if not isinstance(goal, str) or goal == "each":
            raise InputError(
                f"The goal {goal!r:.60} is not high, low or a range such as (20, 30); for several "
                "goals, or each, name the `outcomes` when the search is made."
            )
        return Value(one_of("goal", goal, GOALS), None if threshold is None else float(threshold))

    def worth(self, outcome: float) -> float:
        """A bound passes only if every value that it allows does."""
        if (span := self.span) is None:
            return 0.0
        low, high, side = *span, side_of(outcome)
        opened = (side < 0 and low > -math.inf) or (side > 0 and high < math.inf)
        return float(low <= outcome <= high and not opened)

    def out_of_reach(self, outcomes: Sequence[float]) -> bool:
        """Whether what is sought lies past the end of the assay's scale, so that no result can show
        it. That end is a bound, or a pile of equal results where others seldom tie."""
        if not outcomes or isinstance(self.goal, tuple):
            return False
        counts = Counter(self.sign * outcome for outcome in outcomes)
        at_best = counts.pop(best := max(counts))
        is_bound = any(self.sign * one == best and side_of(one) == self.sign for one in outcomes)
        piled = len(counts) >= PILE and at_best >= PILE * max(counts.values())
        return (is_bound or piled) and (self.threshold is None or self.sign * self.threshold > best)

    def label(self, outcome: float) -> float:
        return self.worth(outcome)

    def _range(self, ends: Any) -> tuple[float, float]:
        if len(ends) != 2 or not all(map(self._is_number, ends)):
            raise InputError(
                f"A range is two finite numbers, such as (20, 30), not {ends!r:.60}; for one end "
                "alone, give a threshold."
            )
        if not ends[0] < ends[1]:
            raise InputError(
                f"The range from {ends[0]:g} to {ends[1]:g} is empty; give the lower end first."
            )
        return float(ends[0]), float(ends[1])

    def _is_number(self, given: Any) -> bool:
        return isinstance(given, Real) and abs(float(given)) < self.most
