"""How far a few places are from the nearest of many, at a cost that hardly grows with either."""

from typing import Any

import numpy as np

from diffatd.base.arrays import NOWHERE, Floats, Ints
from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem

LOOSE = 64  # Places that may wait outside the tree, and are compared one by one.


class Nearest:
    """Distances are in gaps between neighbours. It remembers those that were last asked for."""

    def __init__(self, problem: Problem) -> None:
        self.space, self.places = problem.space, list[int]()
        self._tree: Any = None
        self._index, self._positions = NOWHERE, self._positions_of(NOWHERE)
        self._squares, self._n_taken = np.zeros(0), 0
        self._gaps: Floats | None = None

    def update(self, measurement: Measurement) -> None:
        self.places.append(measurement.cell.index)

    def to(self, index: Ints) -> Floats:
        """`index` is sorted."""
        if len(self.places) > self._n_taken + LOOSE:
            self._index, self._squares = NOWHERE, np.zeros(0)
        elif len(self.places) > self._n_taken and len(self._index):
            self._shorten(self._squares, self._positions, self._n_taken)
        if len(self.places) > self._n_taken:
            self._n_taken, self._gaps = len(self.places), None
        if index is not self._index:
            self._ask_for(index)
        if self._gaps is None:
            self._gaps = (np.sqrt(self._squares) / self.space.spacing).astype(np.float32)
        return self._gaps

    def _ask_for(self, index: Ints) -> None:
        at, squares = np.searchsorted(self._index, index), np.append(self._squares, 0)
        new, self._squares = np.append(self._index, -1)[at] != index, squares[at]
        self._index, self._positions, self._gaps = index, self._positions_of(index), None
        if new.any():
            self._squares[new] = self._afresh(self._positions[:, new])

    def _afresh(self, positions: Floats) -> Floats:
        from scipy.spatial import cKDTree

        if len(self.places) > (self._tree.n if self._tree else 0) + LOOSE:
            known = self._positions_of(np.array(self.places)).T
            self._tree = cKDTree(known, balanced_tree=False, compact_nodes=False)
        squares = np.full(positions.shape[1], np.inf)
        if self._tree:
            nearest = self._tree.data[self._tree.query(positions.T)[1]]
            squares = np.square(positions - nearest.T).sum(0)
        self._shorten(squares, positions, self._tree.n if self._tree else 0)
        return squares

    def _shorten(self, squares: Floats, positions: Floats, since: int) -> None:
        if since < len(self.places):
            new = self._positions_of(np.array(self.places[since:]))
            steps = (np.square(p - q[:, None]) for p, q in zip(positions, new, strict=True))
            np.minimum(squares, np.min(sum(steps), axis=0), out=squares)

    def _positions_of(self, index: Ints) -> Floats:
        """(axes, places)."""
        positions = self.space.coordinates(index)
        return np.zeros((0, len(index))) if positions is None else positions.T.copy()


class NearestPending:
    """A batch grows by one place at a time, which is quick."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self._nearest = problem, Nearest(problem)

    def update(self, measurement: Measurement) -> None:
        pass

    def of(self, pending: list[int]) -> Nearest:
        if pending[: len(self._nearest.places)] != self._nearest.places:
            self._nearest = Nearest(self.problem)
        self._nearest.places = pending
        return self._nearest
