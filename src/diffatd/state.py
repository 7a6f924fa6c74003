"""What a policy may see of a search. The scene is not part of it."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from diffatd.events import Measurement
from diffatd.grid import Cell
from diffatd.ledger import Ledger
from diffatd.priors.prior import Prior
from diffatd.settings import Settings


class Belief(Protocol):
    """Turns measurements into predictions. It depends only on them, their order and the seed."""

    def update(self, measurement: Measurement) -> None: ...


B = TypeVar("B", bound=Belief)


class SearchState:
    """A read-only view of a search."""

    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        prior: Prior | None,
        hint: NDArray[np.float64] | None,
        device: str,
    ) -> None:
        self.grid, self.seed, self.outcomes = settings.grid, settings.seed, settings.outcomes
        self.prior, self.hint, self.device = prior, hint, device
        self._ledger = ledger
        self._beliefs: dict[Hashable, tuple[Any, int]] = {}

    @property
    def budget(self) -> int:
        return self._ledger.budget

    @property
    def budgets(self) -> Sequence[int]:
        """The first budget, then the total after each extension."""
        return tuple(self._ledger.budgets)

    @property
    def measurements(self) -> Sequence[Measurement]:
        return tuple(self._ledger.measurements)

    @property
    def pending(self) -> Sequence[Cell]:
        return tuple(self._ledger.pending)

    @property
    def free(self) -> NDArray[np.bool_]:
        """(rows, cols), true where a cell may be chosen."""
        view = self._ledger.free.view()
        view.flags.writeable = False
        return view

    def belief(self, build: Callable[..., B], *options: Hashable) -> B:
        """`build(state, *options)`, made on first use and kept up to date with the measurements."""
        key = (build, options)
        # Taken out while it changes, so that an interrupted update cannot leave half of one.
        belief, seen = self._beliefs.pop(key, None) or (build(self, *options), 0)
        for measurement in self._ledger.measurements[seen:]:
            belief.update(measurement)
        self._beliefs[key] = belief, len(self._ledger.measurements)
        return belief
