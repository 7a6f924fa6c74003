"""Ask and tell."""

import math
import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from diffatd.errors import Exhausted, InputError, one_of, whole_number
from diffatd.events import Event, Measurement
from diffatd.explanation import Explanation, explain
from diffatd.grid import Cell, CellLike, Grid
from diffatd.ledger import Ledger
from diffatd.maps import cell_map
from diffatd.policies import Policy, Scores
from diffatd.policies.base import best_cell
from diffatd.policies.names import policy_from
from diffatd.priors.prior import Prior
from diffatd.settings import Settings
from diffatd.state import SearchState

MAX_BUDGET = 1_000_000


class Search:
    """Says where to measure next, and records what was found. It never holds the scene.

    Args:
        shape: Height and width of the scene in pixels, and perhaps its channels.
        cell: The side of a cell in pixels, or its height and width.
        grid: A `Grid`, in place of `shape` and `cell`.
        budget: The number of measurements.
        prior: From `fit_prior` or `load_prior`.
        policy: A name, or an object such as `policies.DiffATD(alpha=5)`.
        hint: Where the target is likelier, for each cell or pixel, on any scale from 0 up. NaN is
            unknown. `auto` trusts it as far as the outcomes bear it out.
        outcomes: `"share"`, from 0 to 1, or `"count"`.
        seed: The same seed and measurements give the same suggestions.
        device: `"cpu"`, `"cuda"`, `"mps"` or `"auto"`.
    """

    def __init__(
        self,
        *,
        shape: Sequence[int] | None = None,
        cell: int | Sequence[int] | None = None,
        grid: Grid | None = None,
        budget: int,
        prior: Prior | None = None,
        policy: str | Policy = "auto",
        hint: ArrayLike | None = None,
        outcomes: str = "share",
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self.grid = _grid(shape, cell, grid)
        self.policy = policy_from(policy)
        if prior is not None:
            if not isinstance(prior, Prior):
                raise InputError(f"prior must come from fit_prior or load_prior, not {prior!r}.")
            prior.check_scene(self.grid.shape)
        self._settings = Settings(
            self.grid,
            whole_number("seed", seed, least=0),
            prior.dtype if prior else None,
            getattr(self.policy, "needs_content", False),
            one_of("outcomes", outcomes, ("share", "count")),
        )
        self._ledger = Ledger(self.grid, _budget(budget, self.grid))
        hint = None if hint is None else cell_map("hint", hint, self.grid)
        self._state = SearchState(self._settings, self._ledger, prior, hint, _device(device))
        if check := getattr(self.policy, "check", None):
            check(self._state)
        self.scores: Scores | None = None
        """The maps behind the latest choice."""

    @property
    def budget(self) -> int:
        return self._ledger.budget

    @property
    def measurements(self) -> list[Measurement]:
        """In the order told."""
        return list(self._ledger.measurements)

    @property
    def pending(self) -> list[Cell]:
        """Cells asked for and not yet told, oldest first."""
        return list(self._ledger.pending)

    @property
    def events(self) -> list[Event]:
        return list(self._ledger.events)

    @property
    def found(self) -> float:
        """The sum of the outcomes."""
        return math.fsum(measurement.outcome for measurement in self._ledger.measurements)

    @property
    def done(self) -> bool:
        return len(self._ledger.measurements) >= self.budget

    def ask(self) -> Cell:
        """The cell to measure next. It stays pending, and is offered again, until it is told."""
        ledger = self._ledger
        if ledger.pending:
            return ledger.pending[0]
        if self.done:
            raise Exhausted(f"The budget of {self.budget} measurements is spent.")
        rng = self._rng()
        scores = self.policy.score(self._state, rng)
        cell = self.grid.at(best_cell(scores.total, ledger.free, rng))
        ledger.apply(Event(len(ledger.events), time.time(), "asked", cell))
        self.scores = scores
        return cell

    def tell(self, cell: CellLike, *, outcome: float, content: ArrayLike | None = None) -> None:
        """Record a measurement: the share of `cell` that is target, and perhaps its pixels."""
        ledger = self._ledger
        told = self._settings.measurement(cell, outcome, content)
        if told.cell in ledger.measured:
            raise InputError(f"Cell {told.cell} is already measured; tell each cell once.")
        if told.cell not in ledger.pending and (
            len(ledger.measurements) + len(ledger.pending) >= self.budget
        ):
            raise Exhausted(f"The budget of {self.budget} measurements is spent or reserved.")
        ledger.apply(Event(len(ledger.events), time.time(), "told", told.cell, told))

    def explain(self) -> Explanation:
        """What is expected of each cell, how sure that is, and how much target may be left."""
        return explain(self._state, self.policy, self._rng())

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self._settings.seed, len(self._ledger.events)])


def _grid(shape: Sequence[int] | None, cell: int | Sequence[int] | None, grid: Grid | None) -> Grid:
    if grid is None and shape is not None:
        return Grid(shape, 1 if cell is None else cell)
    if isinstance(grid, Grid) and shape is None and cell is None:
        return grid
    raise InputError("Give either `shape` and `cell`, or a Grid as `grid`.")


def _budget(budget: int, grid: Grid) -> int:
    budget = whole_number("budget", budget)
    if budget > grid.size:
        raise InputError(
            f"A budget of {budget:,} is more than the grid's {grid.size:,} cells; lower it, or "
            "use smaller cells."
        )
    if budget > MAX_BUDGET:
        raise InputError(f"A budget of {budget:,} is over the limit of {MAX_BUDGET:,}; lower it.")
    return budget


def _device(name: str) -> str:
    if name != "cpu":
        from diffatd.priors.networks import find_device

        find_device(name)
    return name
