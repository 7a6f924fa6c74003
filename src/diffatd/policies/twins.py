"""How far the outcomes of the pending places will tell those of others."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from diffatd.base.arrays import NOWHERE, Floats, Ints, Mask
from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem

if TYPE_CHECKING:
    from diffatd.models.process import Process

RIVALS = 2048  # Only the places that score best could be chosen, so only those are compared.


class Twins:
    """A batch grows by one place at a time, which is quick."""

    def __init__(self, problem: Problem) -> None:
        self._rivals, self._pending, self._n_open = NOWHERE, list[int](), -1

    def update(self, measurement: Measurement) -> None:
        self._n_open = -1

    def likeness(
        self, process: "Process", worth: Floats, free: Mask, pending: Sequence[int]
    ) -> tuple[Ints, Floats]:
        """Some places, and each one's highest squared correlation with a pending one."""
        posterior, n_open = process.posterior, int(np.count_nonzero(free)) + len(pending)
        if n_open != self._n_open or list(pending[: len(self._pending)]) != self._pending:
            ranked = np.where(free, worth, -np.inf)
            ranked[list(pending)] = worth[list(pending)]
            self._rivals = np.argsort(-ranked, kind="stable")[:RIVALS]
            self._points, self._rows, self._sd = posterior.whitened(
                process.places.points(self._rivals)
            )
            self._pending, self._n_open, self._most = [], n_open, np.zeros(len(self._rivals))
        for place in pending[len(self._pending) :]:
            point, row, sd = posterior.whitened(process.places.points(np.array([place])))
            shared = posterior.kernel(point, self._points)[0] - row[:, 0] @ self._rows
            self._most = np.maximum(self._most, (shared / (sd * self._sd)).clip(0, 1) ** 2)
        self._pending = list(pending)
        return self._rivals, self._most
