"""What a policy may see of a search. The scene is not part of it."""

import copy
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from diffatd.campaign.costs import Costs
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.settings import Settings
from diffatd.disk.arrays import Arrays, nest, unnest
from diffatd.errors import InputError
from diffatd.events import Measurement
from diffatd.grid import Cell, Grid
from diffatd.priors.prior import Prior


class Belief(Protocol):
    """Turns measurements into predictions. It depends only on them, their order and the seed.

    A slow one may have `save() -> arrays` and `load(arrays)`. After `load` it is still updated
    with every measurement from the first, and skips the work that the arrays already hold.
    """

    def update(self, measurement: Measurement) -> None: ...


B = TypeVar("B", bound=Belief)


class SearchState:
    """A read-only view of a search, which is all that a policy is given."""

    grid: Grid
    seed: int
    outcomes: str
    """`"share"` or `"count"`."""
    prior: Prior | None
    hint: NDArray[np.float64] | None
    """(rows, cols), with NaN where it is unknown."""
    costs: Costs | None
    device: str

    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        *,
        prior: Prior | None,
        hint: NDArray[np.float64] | None,
        costs: Costs | None,
        device: str,
        saved: Arrays,
    ) -> None:
        self.grid, self.seed, self.outcomes = settings.grid, settings.seed, settings.outcomes
        self.prior, self.hint, self.costs, self.device = prior, hint, costs, device
        self._ledger, self._saved = ledger, saved
        self._beliefs: dict[str, tuple[Any, int]] = {}
        self._home = self

    @property
    def budget(self) -> int:
        return self._ledger.budget

    @property
    def budgets(self) -> Sequence[int]:
        """The first budget, then the total after each extension."""
        return tuple(self._ledger.budgets)

    @property
    def left(self) -> int:
        """How many more cells the budget allows, beyond those measured or pending."""
        return self._ledger.left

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
        """`build(state, *options)`, made once. Its `update(measurement)` is called for each one."""
        if getattr(build, "__name__", "<lambda>") == "<lambda>":  # Its name is what tells it apart.
            raise InputError(f"A belief is built by a class or a named function, not {build!r}.")
        key = f"{build.__module__}.{build.__qualname__}{options}"
        # Taken out while it changes, so that an interrupted update cannot leave half of one.
        belief, seen = self._beliefs.pop(key, (None, 0))
        if belief is None:
            belief = build(self._home, *options)
            if saved := unnest(key, self._saved):
                belief.load(saved)  # type: ignore[attr-defined]
        for measurement in self._ledger.measurements[seen:]:
            belief.update(measurement)
        self._beliefs[key] = belief, len(self._ledger.measurements)
        return belief


def next_rng(state: SearchState) -> np.random.Generator:
    """The randomness of the next choice: a function of the seed and the event number."""
    return np.random.default_rng([state.seed, len(state._ledger.events)])


def supposing(state: SearchState, ledger: Ledger) -> SearchState:
    """A view with other cells pending, which shares the state's measurements and beliefs."""
    view = copy.copy(state)
    view._ledger = ledger
    return view


def saved_beliefs(state: SearchState) -> Arrays:
    """What the slow beliefs would need to start again quickly."""
    arrays: Arrays = {}
    for key, (belief, _) in state._beliefs.items():
        if hasattr(belief, "save"):
            arrays |= nest(key, belief.save())
    return arrays
