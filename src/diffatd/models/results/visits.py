"""Measurements by place. A place's visits make one result, which a further visit revises."""

from collections.abc import Iterable

import numpy as np

from diffatd.base.arrays import Floats, Ints, Mask
from diffatd.campaign.bounds import side_of
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcomes import exposure
from diffatd.models.problem import Problem
from diffatd.models.results.detectability import Misses
from diffatd.models.results.likelihood import Intervals
from diffatd.models.results.links import Link

POOLED = 4  # The degrees of freedom that the scatter of all has, beside a place's own.


class Visits:
    def __init__(self, problem: Problem, told: Iterable[Measurement]) -> None:
        self.kind, self.told = problem.outcome, list[Measurement]()
        self.misses = Misses(problem.space.size, problem.detection) if self.kind.can_miss else None
        self._asked, self._numbers = problem.asked, dict[int, list[int]]()
        self.scatter = 0.0
        """The variance among replicates of a value, as a latent one."""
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
        return np.array(list(map(self.kind.estimate, self._at(index))))

    def learn_scatter(self, link: Link) -> None:
        if len(self.told) > len(self._numbers) and not self.kind.adds_up:
            squares, freedom = self._squares(self._at(self.places()), link).sum(1)
            self.scatter = squares / max(freedom, 1)

    def results(self, index: Ints, link: Link) -> Intervals:
        misses = self.misses
        missed = misses.missed(index) * ~misses.seen[index] if misses else np.zeros(len(index))
        outcomes = list(map(self.kind.estimate, visits := self._at(index)))
        effort = np.array(list(map(exposure, visits))) if self.kind.takes_effort else None
        low, high = link.interval_at(np.array(outcomes), effort)
        sides = self.kind.sign * np.array(list(map(side_of, outcomes)))
        low, high = np.where(sides < 0, -np.inf, low), np.where(sides > 0, np.inf, high)
        if not self.scatter:
            return Intervals(low, high, missed)
        # A place whose replicates disagree more than most counts for less.
        squares, freedom = self._squares(visits, link)
        own = (squares + POOLED * self.scatter) / (freedom + POOLED)
        return Intervals(low, high, missed, own / list(map(len, visits)))

    def _at(self, index: Ints) -> list[list[Measurement]]:
        return [[self.told[n] for n in self._numbers[place]] for place in index.tolist()]

    def _squares(self, places: list[list[Measurement]], link: Link) -> Floats:
        """(2, places): the exact replicates' squared deviations, and their degrees of freedom."""
        sums = np.zeros((2, len(places)))
        for number, visits in enumerate(places):
            if len(exact := [told.outcome for told in visits if not side_of(told.outcome)]) > 1:
                sums[:, number] = len(exact) * link.latent(np.array(exact)).var(), len(exact) - 1
        return sums
