"""What a policy may see of a search. The scene is not part of it."""

import copy
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats, Mask
from diffatd.base.errors import InputError
from diffatd.base.packing import Arrays, nest, unnest
from diffatd.campaign.costs import Costs, steps_left
from diffatd.campaign.events import Measurement
from diffatd.campaign.ledger import Ledger
from diffatd.models.priors.prior import Prior
from diffatd.models.problem import Problem
from diffatd.space.grid import Grid
from diffatd.space.space import Space, Spot


class Belief(Protocol):
    """Turns measurements into predictions. It depends only on them, their order and the seed.

    A slow one may also be `Saving`.
    """

    def update(self, measurement: Measurement) -> object: ...


B = TypeVar("B", bound=Belief)
MAX_BELIEFS = 64


class SearchState:
    """A read-only view of a search, which is all that a policy is given."""

    space: Space
    """The `Grid` or the `Sites`."""
    seed: int
    outcomes: str
    """`"share"`, `"count"`, `"value"` or `"detection"`; or `"several"`, if outcomes have names."""
    detection: Floats | None
    """A map of the chance that a visit sees target, if that is known."""
    prior: Prior | None
    hint: Floats | None
    """A map, with NaN where it is unknown."""
    costs: Costs | None
    device: str

    def __init__(
        self, problem: Problem, ledger: Ledger, costs: Costs | None, saved: Arrays
    ) -> None:
        self.problem, self.space, self.seed = problem, problem.space, problem.seed
        self.outcomes, self.prior, self.hint = problem.outcome.name, problem.prior, problem.hint
        self.costs, self.device = costs, problem.device
        self.detection = problem.detection
        self._ledger, self._saved = ledger, saved
        self._beliefs: dict[tuple[str, tuple[Hashable, ...]], tuple[Any, int]] = {}
        self._home, self._routing = self, False

    @property
    def grid(self) -> Grid:
        """With sites it is refused, so a policy that needs an image says so."""
        return self.problem.grid

    @property
    def layers(self) -> dict[str, Floats]:
        """New maps of the layers or features, each to 255 levels, with NaN where it is unknown."""
        return {
            name: one.values().reshape(self.space.map_shape)
            for name, one in self.problem.layers.items()
        }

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
    def pending(self) -> Sequence[Spot]:
        return tuple(ask.cell for ask in self._ledger.pending.values() if ask.cell)

    @property
    def free(self) -> NDArray[np.bool_]:
        """(rows, cols) or (sites,), true where a place may be chosen."""
        view = self._ledger.free.reshape(self.space.map_shape)
        view.flags.writeable = False
        return view

    def belief(self, build: Callable[..., B], *options: Hashable) -> B:
        """`build(state, *options)`, made once. Its `update(measurement)` is called for each one."""
        return self._kept(build, self._home, options)

    def _kept(self, build: Callable[..., B], first: object, options: tuple[Hashable, ...]) -> B:
        if getattr(build, "__name__", "<lambda>") == "<lambda>":  # Its name is what tells it apart.
            raise InputError(f"A belief is built by a class or a named function, not {build!r}.")
        key = f"{build.__module__}.{build.__qualname__}{options}", _captured(build)
        # Taken out while it changes, so that an interrupted update cannot leave half of one.
        belief, seen = self._beliefs.pop(key, (None, 0))
        if belief is None:
            belief = build(first, *options)
            if not key[1] and (saved := unnest(key[0], self._saved)):
                belief.load(saved)  # type: ignore[attr-defined]
        for measurement in self._ledger.measurements[seen:]:
            belief.update(measurement)
        self._beliefs[key] = belief, len(self._ledger.measurements)
        if len(self._beliefs) > MAX_BELIEFS:
            del self._beliefs[next(iter(self._beliefs))]  # The one unused for longest.
        return belief


def model_of(state: SearchState, build: Callable[..., B], *options: Hashable) -> B:
    """As `state.belief`, for what is built from the problem and never sees the search."""
    return state._kept(build, state.problem, options)


class Sizes(NamedTuple):
    measured: int
    pending: int
    closings: int
    """How often the closed places have changed."""


def sizes(state: SearchState) -> Sizes:
    """Without a copy of the lists, which grow long."""
    ledger = state._ledger
    return Sizes(len(ledger.measurements), len(ledger.pending), ledger.closings)


def pending_places(state: SearchState) -> list[int]:
    return list(state._ledger.pending)


def unclosed(state: SearchState) -> Mask:
    """Flat: the places that are neither excluded nor cut off."""
    ledger = state._ledger
    return ~(ledger.excluded | ledger.unreachable) if ledger.blockings else ~ledger.excluded


def affordable_steps(state: SearchState) -> int:
    """`state.left`, or fewer if the cost budget will run out first."""
    return steps_left(state.costs, state._ledger)


def later_steps(state: SearchState) -> int:
    """How many may follow up the next one. A route counts on none: its cells lie side by side, and
    would each be credited with the same discoveries."""
    return 0 if state._routing else max(affordable_steps(state) - 1, 0)


def next_rng(state: SearchState) -> np.random.Generator:
    """The randomness of the next choice: a function of the seed and the event number."""
    return np.random.default_rng([state.seed, len(state._ledger.events)])


def with_pending(state: SearchState, ledger: Ledger) -> SearchState:
    """A view with other cells pending, which shares the state's measurements and beliefs."""
    view = copy.copy(state)
    view._ledger = ledger
    return view


def as_it_was(state: SearchState, ledger: Ledger) -> SearchState:
    """A view of an earlier moment. It shares the state's beliefs unless they have moved on."""
    if all(seen <= len(ledger.measurements) for _, seen in state._beliefs.values()):
        return with_pending(state, ledger)
    problem = replace(state.problem, budgets=lambda: ledger.budgets, asked=ledger.answered)
    return SearchState(problem, ledger, state.costs, state._saved)


def for_a_route(state: SearchState) -> SearchState:
    """A view whose scores are all to be added up, and not only the best one taken."""
    view = copy.copy(state)
    view._routing = True
    return view


def saved_beliefs(state: SearchState) -> Arrays:
    """What the slow beliefs would need to start again quickly."""
    arrays: Arrays = {}
    for (name, captured), (belief, _) in state._beliefs.items():
        if hasattr(belief, "save") and not captured:  # No name would bring those values back.
            arrays |= nest(name, belief.save())
    return arrays


class _Identity:
    """Stands in a key for a value that has no hash."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def _captured(build: Callable[..., object]) -> tuple[Hashable, ...]:
    """What tells apart builders of one name: a method's object, or a closure's variables."""
    values = [cell.cell_contents for cell in getattr(build, "__closure__", None) or ()]
    if hasattr(build, "__self__"):
        values.append(build.__self__)
    return tuple(map(_hashable, values))


def _hashable(value: object) -> Hashable:
    try:
        hash(value)
    except TypeError:
        return _Identity(value)
    return value
