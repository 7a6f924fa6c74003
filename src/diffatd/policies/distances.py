"""What the measurements near each cell say, with no model."""

from collections.abc import Sequence

import numpy as np

from diffatd.base.arrays import EVERYWHERE, Floats
from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem
from diffatd.policies.state import SearchState, sizes
from diffatd.space.grid import Cell, around
from diffatd.space.space import Space, Spot, placed

MANY = 64  # Measurements that are quicker to take in all at once.


def _shorten(distance: Floats, space: Space, spot: Spot, reach: float) -> None:
    """To that from a place, in gaps between neighbours. None beyond `reach` needs a look."""
    if not isinstance(spot, Cell):
        np.minimum(distance, space.distances(spot.index, EVERYWHERE) / space.spacing, out=distance)
        return
    rows, cols = around(spot, int(reach), distance.shape)
    down = np.arange(rows.start - spot.row, rows.stop - spot.row, dtype=np.float32)
    across = np.arange(cols.start - spot.col, cols.stop - spot.col, dtype=np.float32)
    near = distance[rows, cols]
    np.minimum(near, np.sqrt(down[:, None] ** 2 + across**2), out=near)


class DistanceToMeasured:
    """From every place to the nearest measured one. It is 0 before any is."""

    def __init__(self, state: SearchState) -> None:
        self.space, self._distance = state.space, np.zeros(state.space.map_shape, np.float32)
        self._spots, self._n_taken, self._reach = list[Spot](), 0, 0

    def update(self, measurement: Measurement) -> None:
        self._spots.append(measurement.cell)

    @property
    def distance(self) -> Floats:
        distance = self._distance
        if len(self._spots) > self._n_taken + MANY and distance.ndim == 2:
            from scipy.ndimage import distance_transform_edt

            unmeasured = np.ones(distance.shape, bool)
            unmeasured.flat[[spot.index for spot in self._spots]] = False
            distance[:] = distance_transform_edt(unmeasured)
            self._n_taken, self._reach = len(self._spots), int(distance.max()) + 1
        for spot in self._spots[self._n_taken :]:
            if not self._n_taken:
                self._reach = sum(distance.shape)
                distance.fill(np.inf)
            _shorten(distance, self.space, spot, self._reach)
            self._n_taken += 1
            if self._n_taken % 16 == 0:  # No place beyond the widest gap can be brought nearer.
                self._reach = int(distance.max()) + 1
        return distance


class DistanceToPending:
    """How near each place is to a pending one, whose outcome will soon say much the same."""

    def __init__(self, state: SearchState) -> None:
        self.space, self._distance = state.space, np.empty(state.space.map_shape, np.float32)
        self._spots: Sequence[Spot] = ()

    def update(self, measurement: Measurement) -> None:
        pass

    def distance(self, pending: Sequence[Spot]) -> Floats:
        """To the nearest of `pending`. A batch grows by one place at a time, which is quick."""
        if not self._spots or pending[: len(self._spots)] != self._spots:
            self._spots = ()
            self._distance.fill(np.inf)
        for spot in pending[len(self._spots) :]:
            _shorten(self._distance, self.space, spot, self.space.size)
        self._spots = pending
        return self._distance


def gaps(state: SearchState) -> Floats:
    """The distance to the nearest place that is measured or pending. It is not to be kept."""
    measured, pending, _ = sizes(state)
    if not pending:
        return state.belief(DistanceToMeasured).distance
    gap = state.belief(DistanceToPending).distance(state.pending)
    return np.minimum(gap, state.belief(DistanceToMeasured).distance) if measured else gap


def overlap(state: SearchState, radius: float) -> Floats | float:
    """1 at a pending place, falling as a Gaussian of this radius to 0."""
    if not sizes(state).pending or not placed(state.space):
        return 0.0
    gap = state.belief(DistanceToPending).distance(state.pending)
    return np.exp(-0.5 * np.square(np.minimum(gap / radius, 9)))


class Neighbours:
    """`mean` outcome of each place's measured neighbours, shrunk towards a guess."""

    PRIOR_MEAN, PRIOR_WEIGHT = 0.1, 0.5
    SIDE, CORNER = 0.9, 0.4  # The weights of a neighbour.

    def __init__(self, problem: Problem) -> None:
        self.space, self.mean = (
            problem.space,
            np.full(problem.space.size, self.PRIOR_MEAN, np.float32),
        )
        self._weight = np.full(problem.space.size, self.PRIOR_WEIGHT, np.float32)

    def update(self, measurement: Measurement) -> None:
        near = self.space.near(measurement.cell.index, 1)
        positions = self.space.coordinates(np.append(near, measurement.cell.index))
        assert positions is not None
        apart = np.linalg.norm(positions[:-1] - positions[-1], axis=1) / self.space.spacing
        weights = np.where(apart > 1.2, self.CORNER, self.SIDE) * (near != measurement.cell.index)
        self._weight[near] += weights
        self.mean[near] += weights / self._weight[near] * (measurement.outcome - self.mean[near])
