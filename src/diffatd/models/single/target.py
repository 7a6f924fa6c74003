"""Where the one target is now."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from diffatd.base.arrays import EVERYWHERE, Floats, Index, indices
from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem
from diffatd.models.single.foresight import missed_later
from diffatd.models.single.replay import chances_at


class SingleTarget:
    """The problem's story has all but the visits of the present moment, which `update` adds."""

    def __init__(self, problem: Problem, measurements: Iterable[Measurement] = ()) -> None:
        self.shape, self._now = problem.space.map_shape, problem.story.now
        past = chances_at(problem, self._now)
        self._unseen, self._outside, self._curve = past.unseen.copy(), past.outside, past.curve
        self.success = past.success
        """The chance that the search so far had of finding it, given the clues."""
        self._problem, self._before = problem, past.unseen
        self.found_at: int | None = None
        for measurement in measurements:
            self.update(measurement)

    def update(self, measurement: Measurement) -> None:
        index, detection = measurement.cell.index, measurement.sight or 1
        if (measurement.when or 0) == self._now:
            self.success += float(self._unseen[index]) * detection
            self._unseen[index] *= 1 - detection
        if measurement.outcome and self.found_at is None:
            self.found_at = index

    @cached_property
    def gains(self) -> Floats:
        """Flat: what a visit to each place adds to the success, for each unit of its chance."""
        detection = 1 if self._problem.detection is None else self._problem.detection.ravel()
        gains = detection * missed_later(self._problem, self._before)
        return np.broadcast_to(gains, len(self._unseen))

    @cached_property
    def first_visit(self) -> Floats:
        """What a first visit to each place adds to the success. A later one adds less."""
        return self._before * self.gains

    @property
    def curve(self) -> list[tuple[float, float]]:
        """Each time at which something was learnt, and the present, with the `success` by then."""
        return list((dict(self._curve) | {self._now: self.success}).items())

    @property
    def outside(self) -> float:
        """The chance that it is at none of the places."""
        return max(1 - float(self.chances().sum()), 0)

    def chances(self) -> Floats:
        """A new map of where it is."""
        return self.chances_at(EVERYWHERE).reshape(self.shape)

    def chances_at(self, index: Index) -> Floats:
        if self.found_at is not None:
            return (indices(index, len(self._unseen)) == self.found_at) * 1.0
        # If sure visits have ruled out every place, the map was wrong, and it is outside.
        return self._unseen[index] / (float(self._unseen.sum()) + self._outside or 1)
