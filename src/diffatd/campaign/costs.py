"""What it costs to reach a cell and measure it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import EVERYWHERE, NOWHERE, Floats, Index, Ints, Mask
from diffatd.base.checks import amount
from diffatd.base.errors import InputError
from diffatd.campaign.ledger import Ledger
from diffatd.space.grid import Grid
from diffatd.space.ground import Ground, Network, Open, Way
from diffatd.space.space import Space, Spot, grid_of


@dataclass(frozen=True, eq=False)
class Costs:
    """What a search pays. Travel takes the cheapest way that touches no barrier."""

    space: Space
    measuring: NDArray[np.float64]
    """The cost of measuring each place, as a map."""
    travel: float
    """For each unit of `Grid.distance`, or of the sites' coordinates, or each kilometre."""
    starts: dict[str | None, Spot]
    """By team. The key None is for any team."""
    axes: Sequence[float] = ()
    """If each axis has its own price, those prices, x first. `travel` is then 1."""

    prices: Floats | None = None
    """The price of travel in each cell, or for sites a table from each to each. `travel` is 1."""
    barriers: Mask | None = None
    """Flat, if a grid has any."""

    @property
    def grid(self) -> Grid:
        return grid_of(self.space)

    @cached_property
    def ground(self) -> Ground:
        if self.prices is None and self.barriers is None:
            return Open(self.space, self.axes)
        if not isinstance(self.space, Grid):
            assert self.prices is not None
            return Network(self.prices)
        from diffatd.space.terrain import Terrain  # It loads SciPy and numba.

        barriers = np.zeros(self.space.size, bool) if self.barriers is None else self.barriers
        return Terrain(self.space, self.prices, barriers, self.axes)

    def start_of(self, team: str | None) -> Spot | None:
        return self.starts.get(team, self.starts.get(None))

    def lengths(self, origin: int, index: Index) -> Floats:
        """Of the ways from one place to others, in the unit that `travel` is the price of."""
        return self.ground.lengths(origin, index)

    def way(self, origin: int, end: int, within: float = np.inf) -> Way:
        """With its cost in the stead of its length."""
        places, length = self.ground.way(
            origin, end, within / self.travel if self.travel else np.inf
        )
        return places, float(self._priced(length))

    def between(self, index: Ints) -> Floats:
        """The cost of travel from each of some places to each. Over rough ground it is more."""
        return self._priced(self.ground.between(index))

    def of(self, cell: Spot, origin: Spot | None) -> float:
        """To go from `origin` to a cell and measure it. It is infinite if there is no way."""
        leg = self.way(origin.index, cell.index)[1] if origin else 0
        return float(self.measuring.flat[cell.index] + leg)

    def of_all(self, origin: Spot | None) -> NDArray[Any]:
        """The same for every place, as a map. Over rough ground it may be a few percent more."""
        legs = self._legs(origin, EVERYWHERE)
        return (
            self.measuring if legs is None else self.measuring + legs.reshape(self.measuring.shape)
        )

    def of_some(self, index: Ints, origin: Spot | None) -> NDArray[Any]:
        legs = self._legs(origin, index)
        return self.measuring.flat[index] + (0 if legs is None else legs)

    def _legs(self, origin: Spot | None, index: Index) -> NDArray[Any] | None:
        """The costs of travel, or None if there is none to pay."""
        if origin and (self.travel or self.barriers is not None):
            return self._priced(self.lengths(origin.index, index))
        return None

    def homewards(self, home: Spot) -> Floats:
        """The cost of travel from every place, flat."""
        ground = Network(self.ground.table.T) if isinstance(self.ground, Network) else self.ground
        return self._priced(ground.lengths(home.index, EVERYWHERE))

    def step(self, index: int) -> float:
        """About the least that it costs to go on from a place."""
        ground, price = self.ground, self.travel
        if not isinstance(ground, Network):
            ground = Open(self.space, self.axes)
            price *= 1 if self.prices is None else float(self.prices.mean())
        lengths = ground.lengths(index, EVERYWHERE)
        lengths = lengths[(lengths > 0) & (lengths < np.inf)]
        return price * float(lengths.min()) if len(lengths) else 0.0

    def _priced(self, lengths: Any) -> Any:
        return self.travel * lengths if self.travel else np.where(lengths < np.inf, 0.0, np.inf)


def travel_prices(travel: Any, has_start: bool, space: Space) -> tuple[float, tuple[float, ...]]:
    """The `travel` and `axes` of `Costs`."""
    if np.ndim(travel) == 2:
        return 1, ()
    positions = space.coordinates(NOWHERE)
    if (np.any(travel) or has_start) and positions is None:
        raise InputError(
            "Travel needs the sites' coordinates; give them, or a table of travel costs."
        )
    if np.ndim(travel) == 0:
        return amount("travel", travel or 0), ()
    count = 0 if positions is None else positions.shape[1]
    if space.on_earth or np.shape(travel) != (count,):
        remedy = "one price for a kilometre" if space.on_earth else f"one price, or {count}"
        raise InputError(f"travel has shape {np.shape(travel)}; give {remedy}.")
    return 1, tuple(amount("travel", price) for price in travel)


def ground_of(travel: Any, space: Space) -> str | None:
    """As `Settings.ground`."""
    return None if np.ndim(travel) != 2 else "map" if space.has_ground else "table"


def position(costs: Costs, ledger: Ledger, team: str | None, planned: bool = True) -> Spot | None:
    """Where a team is, or if `planned`, where it will be when its pending cells are done."""
    last = next((ask for ask in reversed(ledger.pending.values()) if ask.team == team), None)
    if last and planned:
        return costs.start_of(team) if last.route == "home" else last.cell
    return ledger.last_seen(team, costs.barriers)


def check_team(ledger: Ledger, team: str | None) -> None:
    """A team that was at work before any had a start goes on from where it is."""
    starts = ledger.settings.starts
    if starts and None not in starts and team not in starts and team not in ledger.teams():
        cause = "Each team has its own start" if team is None else f"Team {team!r} has no start"
        raise InputError(f"{cause}; name one of {', '.join(map(repr, starts))}, or set a start.")


def affords_more(costs: Costs | None, ledger: Ledger) -> bool:
    """Whether any team could pay for any free cell."""
    if costs is None or ledger.cost_budget is None:
        return bool(ledger.free.any())
    measuring = {measurement.team for measurement in ledger.measurements}
    # The start for any team stands for a team of its own only until the real ones are known.
    teams = (costs.starts.keys() - {None}) | measuring
    return any(
        affordable(ledger, costs.of_all(position(costs, ledger, team))).any()
        for team in teams or [None]
    )


def steps_left(costs: Costs | None, ledger: Ledger) -> int:
    """How many more cells both budgets allow, if they cost what those so far have."""
    if costs is None or ledger.cost_budget is None:
        return ledger.left
    count, used = ledger.measured + len(ledger.pending), ledger.spent + ledger.reserved
    usual = used / count if count else float(costs.measuring.mean())
    return max(int(min(ledger.left, ledger.cost_left / usual + 1e-9)), 0) if usual else ledger.left


def affordable(ledger: Ledger, prices: NDArray[Any]) -> NDArray[np.bool_]:
    return ledger.free & within_budget(ledger, prices).ravel()


def within_budget(ledger: Ledger, prices: NDArray[Any]) -> NDArray[np.bool_]:
    # The allowance lets ten costs of 0.1 fit a budget of 1.
    return prices <= min(ledger.cost_left + 1e-9 * (ledger.cost_budget or 0), np.finfo(float).max)
