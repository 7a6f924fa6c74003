"""Measurements by place. A place's visits make one result, which a further visit revises."""

from collections.abc import Iterable

import numpy as np

from diffatd.base.arrays import Floats, Ints, Mask
from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem
from diffatd.models.results.detectability import Misses
from diffatd.models.results.likelihood import Intervals
from diffatd.models.results.links import Link


class Visits:
    def __init__(self, problem: Problem, told: Iterable[Measurement]) -> None:
        self.kind, self.told = problem.outcome, list[Measurement]()
        self.misses = Misses(problem.space.size, problem.detection) if self.kind.can_miss else None
        self._asked, self._numbers = problem.asked, dict[int, list[int]]()
        for measurement in told:
            self.add(measurement)

    def add(self, measurement: Measurement) -> None:
        self._numbers.setdefault(measurement.cell.index, []).append(len(self.told))
        self.told.append(measurement)
        if self.misses:
            self.misses.add(measurement)

    def places(self) -> Ints:
        """In the order of their first visits."""
        return np.array(list(self._numbers), np.intp)

    def firsts(self, index: Ints) -> list[int]:
        """The number of each place's first measurement."""
        return [self._numbers[place][0] for place in index.tolist()]

    def unasked(self, index: Ints) -> Mask:
        return np.array([not self._asked(number) for number in self.firsts(index)], bool)

    def outcomes(self, index: Ints) -> Floats:
        visits = ([self.told[n].outcome for n in self._numbers[place]] for place in index.tolist())
        return np.array(list(map(self.kind.combine, visits)))

    def results(self, index: Ints, link: Link) -> Intervals:
        misses = self.misses
        missed = misses.missed(index) * ~misses.seen[index] if misses else np.zeros(len(index))
        return Intervals(*link.interval(self.outcomes(index)), missed)
