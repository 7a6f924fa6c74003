"""Where the target is, when a visit can miss it.

A place holds target if the Gaussian process's hidden value there, with its noise, is above 0. All
of a place's visits make one observation of that, which a further visit revises.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from diffatd.base.arrays import EVERYWHERE, Floats, Index, Ints
from diffatd.campaign.events import Measurement
from diffatd.campaign.scales import Scale
from diffatd.models.coverage import Coverage
from diffatd.models.detectability import Detectability
from diffatd.models.fitting import stand_in
from diffatd.models.hint import hint_level
from diffatd.models.likelihoods import LEAST_GAIN
from diffatd.models.places import Places
from diffatd.models.problem import Problem
from diffatd.models.process import Process
from diffatd.models.tuning import TUNING, Tuning
from diffatd.space.grid import Grid


class Visits:
    """What they add up to at each place."""

    def __init__(self, size: int, measurements: Sequence[Measurement]) -> None:
        self.seen, self.missed = np.zeros(size, bool), np.ones(size, np.float32)
        """`missed` is the chance that all the visits of known detection would miss."""
        self.sightings, self.blanks = np.zeros((2, size), np.int32)
        """Among the other visits."""
        for told in measurements:
            self.add(told)

    def add(self, told: Measurement) -> None:
        index = told.cell.index
        self.seen[index] |= bool(told.outcome)
        if told.detection is None:
            (self.sightings if told.outcome else self.blanks)[index] += 1
        else:
            self.missed[index] *= 1 - told.detection


class Occupancy(Process):
    def __init__(self, problem: Problem, tuning: Tuning = TUNING) -> None:
        own = tuning.seen_on_grid if isinstance(problem.space, Grid) else tuning.seen_at_sites
        super().__init__(Places(problem, tuning), Scale(), own, hint_level(problem, tuning))
        self.detection, self._told = problem.detection, list[Measurement]()
        self.learnt: Detectability | None = None
        """If the detection is unknown."""

    def update(self, measurement: Measurement) -> None:
        self._told.append(measurement)
        self._note(measurement.cell.index, measurement.outcome)

    def presence(self, *optimisms: float, index: Index = EVERYWHERE) -> list[Floats]:
        """Each place's chance of holding target, with its doubt turning out well by so much."""
        mean, variance = self._from_others(index, *self._current().moments(index))
        sd, missed, chances = np.sqrt(variance + self.posterior.noise), self.missed(index), []
        for optimism in optimisms:
            prior = ndtr((mean + optimism * np.sqrt(variance)) / sd).clip(1e-6, 1 - 1e-6)
            chances.append(np.where(self.visits.seen[index], 1, after_blanks(prior, missed)))
        return chances

    def missed(self, index: Index = EVERYWHERE) -> Floats:
        """The chance that a place's visits would all miss target that was there."""
        missed = self.visits.missed[index]
        return missed * self.learnt.missed(self.visits.blanks[index]) if self.learnt else missed

    def next_detection(self, index: Index) -> Floats:
        """Of one more visit to each place. An unknown one seems lower after each blank."""
        if self.detection is not None:
            return self.detection.flat[index]
        assert self.learnt is not None
        blanks = self.visits.blanks[index]
        return 1 - self.learnt.missed(blanks + 1) / (self.learnt.missed(blanks) + 1e-300)

    def _from_others(self, index: Index, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The hidden value's mean and variance without a place's own visits."""
        pull, precision = self._own[:, index]
        shrink = 1 / (1 - variance * precision).clip(1e-3)
        return (mean - variance * pull) * shrink + self.level(index), variance.clip(1e-6) * shrink

    def _observed(self, index: Ints) -> Floats:
        """As `likelihoods.missable` takes it."""
        return np.where(self.visits.seen[index], 1.0, -self.missed(index))

    def _take(self, coverage: Coverage, number: int) -> None:
        self.visits.add(self._told[number])
        posterior, place = coverage.posterior, np.array([self._index[number]])
        mean, variance, row = posterior.forecast(point := self.places.points(place))
        variance, level = (variance - posterior.noise).clip(1e-6), self.level(place)
        centre, doubt = self._from_others(place, mean, variance)
        value, noise = stand_in(
            self._observed(place), level, centre - level, doubt + posterior.noise, self.tuning
        )
        # A point can only narrow the posterior, so the mean is matched, and the variance if it can.
        share = doubt / (doubt + noise + posterior.noise)
        gain = (1 - doubt * (1 - share) / variance).clip(LEAST_GAIN, 1 - 1e-6)
        surprise = (centre - level + share * (value - centre + level) - mean) / gain
        posterior.add(point, row, surprise[0], float(variance[0] / gain[0]) ** 0.5)
        self._own[:, place] += np.array([mean + surprise, [1]]) * gain / (variance * (1 - gain))
        coverage.follow(self._index[number], self._hidden[number])

    def _fitted(self) -> Coverage:
        size, told = self.places.size, self._index[: self._n_fitted]
        self.visits = Visits(size, self._told[: self._n_fitted])
        index = np.array(list(dict.fromkeys(told)), np.intp)
        self.trust, probits = (
            self._trust(index, 1.0 * self.visits.seen[index]),
            np.zeros(size) - 0.5,
        )
        # An unknown detection is first learnt as if all places were alike.
        for _ in range(1 + (self.detection is None)):
            if self.detection is None:
                self.learnt = self._learn(index, probits)
            kept, posterior, (values, noises) = self._fit(index, self._observed(index))
            self._own = np.zeros((2, size), np.float32)
            self._own[:, kept] = np.array([values, 1 + 0 * values]) / (noises + posterior.noise)
            if self.detection is None:
                points = self.places.points(index)
                moments = posterior.mean(points), posterior.whitened(points)[2] ** 2
                mean, variance = self._from_others(index, *moments)
                probits[index] = mean / np.sqrt(variance + posterior.noise)
        return Coverage(self.places, posterior, kept, self._observed(kept), revisits=True)

    def _learn(self, index: Ints, probits: Floats) -> Detectability:
        visits = self.visits
        seen, unseen = index[visits.seen[index]], index[~visits.seen[index]]
        counts = int(visits.sightings[seen].sum()), int(visits.blanks[seen].sum())
        return Detectability.fit(
            *counts, probits[seen], probits[unseen], visits.blanks[unseen], visits.missed[unseen]
        )


def after_blanks(presence: Floats, missed: Floats) -> Floats:
    """Bayes's rule, for visits that would all have missed the target with a chance `missed`."""
    return presence * missed / (1 - presence + presence * missed + 1e-30)
