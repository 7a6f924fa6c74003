"""How far the outcomes of the pending places will tell those of others."""

from typing import TYPE_CHECKING

import numpy as np

from diffatd.base.arrays import NOWHERE, Floats, Index, Ints, indices
from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem
from diffatd.policies.state import SearchState, in_play, pending_places, sizes

if TYPE_CHECKING:
    from diffatd.models.forecaster import Maps
    from diffatd.models.process import Process

RIVALS = 2048  # Only the places that score best could be chosen, so only those are compared.


class Twins:
    """A batch grows by one place at a time, which is quick."""

    def __init__(self, problem: Problem) -> None:
        self._index: Index = NOWHERE
        self._rivals, self._pending, self._closings = NOWHERE, list[int](), 0

    def update(self, measurement: Measurement) -> None:
        self._index = NOWHERE

    def likeness(
        self, state: SearchState, process: "Process", index: Index, maps: "Maps"
    ) -> tuple[Ints, Floats]:
        """Some positions in `index`, and their highest squared correlation with a pending place."""
        posterior, pending, closings = process.posterior, pending_places(state), sizes(state)[2]
        same = index is self._index and closings == self._closings
        if not same or pending[: len(self._pending)] != self._pending:
            places = indices(index, state.space.size)
            ranked = np.where(in_play(state, places), maps.expected + maps.hope, -np.inf)
            self._rivals = np.argsort(-ranked, kind="stable")[:RIVALS]
            self._points, self._rows, self._sd = posterior.whitened(
                process.places.points(places[self._rivals])
            )
            self._index, self._closings = index, closings
            self._pending, self._most = [], np.zeros(len(self._rivals))
        for place in pending[len(self._pending) :]:
            point, row, sd = posterior.whitened(process.places.points(np.array([place])))
            shared = posterior.kernel(point, self._points)[0] - row[:, 0] @ self._rows
            self._most = np.maximum(self._most, (shared / (sd * self._sd)).clip(0, 1) ** 2)
        self._pending = pending
        return self._rivals, self._most
