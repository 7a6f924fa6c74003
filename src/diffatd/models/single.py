"""Exact Bayesian search for one target (Koopman, 1946; Stone, 1975)."""

from collections.abc import Iterable

import numpy as np

from diffatd.base.arrays import EVERYWHERE, Floats, Index, indices
from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem

WHOLE = 0.99  # A map that sums to more was scaled to sum to 1, but for rounding.


def _without_gaps(hint: Floats) -> Floats:
    """A gap is as likely as the average known place.

    If the map leaves a chance over, the gaps take at most half of it. The outside keeps the rest.
    """
    gaps, total = np.isnan(hint), float(np.nansum(hint))
    if not gaps.any():
        return hint
    usual = total / max(int(np.count_nonzero(~gaps)), 1)
    if total < WHOLE:
        usual = min(usual, (1 - total) / 2 / int(gaps.sum()))
    return np.where(gaps, usual, hint)


class SingleTarget:
    def __init__(self, problem: Problem, measurements: Iterable[Measurement] = ()) -> None:
        size, hint = problem.space.size, problem.hint
        self.shape = problem.space.map_shape
        given = np.ones(size) if hint is None else _without_gaps(hint.ravel())
        self._unseen = given / max(given.sum(), 1)
        """The chance that the target is at each place, and that no visit has seen it."""
        self._inside = float(self._unseen.sum())
        self.first_visit = self._unseen * np.ravel(
            1 if problem.detection is None else problem.detection
        )
        """The chance that a first visit to each place finds it. A later one's is less."""
        self.found_at: int | None = None
        for measurement in measurements:
            self.update(measurement)

    def update(self, measurement: Measurement) -> None:
        index = measurement.cell.index
        self._unseen[index] *= 1 - (measurement.detection or 1)
        if measurement.outcome and self.found_at is None:
            self.found_at = index

    @property
    def success(self) -> float:
        """The chance, beforehand, that the visits so far would find it."""
        return self._inside - float(self._unseen.sum())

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
        unfound = float(self._unseen.sum()) + max(1 - self._inside, 0)
        return self._unseen[index] / (unfound or 1)
