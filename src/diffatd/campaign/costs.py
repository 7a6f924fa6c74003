"""What it costs to reach a cell and measure it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import EVERYWHERE, NOWHERE, Floats, Index
from diffatd.base.checks import amount
from diffatd.base.errors import InputError
from diffatd.campaign.ledger import Ledger
from diffatd.space.grid import Grid
from diffatd.space.space import Space, Spot, grid_of


@dataclass(frozen=True, eq=False)
class Costs:
    """What a search pays. Travel is in straight legs, not checked against excluded areas."""

    space: Space
    measuring: NDArray[np.float64]
    """The cost of measuring each place, as a map."""
    travel: float
    """For each unit of `Grid.distance`, or of the sites' coordinates, or each kilometre."""
    starts: dict[str | None, Spot]
    """By team. The key None is for any team."""
    axes: Sequence[float] = ()
    """If each axis has its own price, those prices, x first. `travel` is then 1."""

    @property
    def grid(self) -> Grid:
        return grid_of(self.space)

    def lengths(self, origin: int, index: Index) -> Floats:
        """Of the legs from one place to others, in the unit that `travel` is the price of."""
        return self.space.distances(origin, index, self.axes)

    def of(self, cell: Spot, origin: Spot | None) -> float:
        """To go from `origin` to a cell and measure it."""
        leg = self.lengths(origin.index, np.array([cell.index]))[0] if origin else 0
        return float(self.measuring.flat[cell.index] + self.travel * leg)

    def of_all(self, origin: Spot | None) -> NDArray[Any]:
        """The same for every place, as a map."""
        if not (origin and self.travel):
            return self.measuring
        legs = self.lengths(origin.index, EVERYWHERE).reshape(self.measuring.shape)
        return self.measuring + self.travel * legs


def travel_prices(travel: Any, has_start: bool, space: Space) -> tuple[float, tuple[float, ...]]:
    """The `travel` and `axes` of `Costs`."""
    positions = space.coordinates(NOWHERE)
    if (np.any(travel) or has_start) and positions is None:
        raise InputError("Travel needs the sites' coordinates; give them, or only a cost.")
    if np.ndim(travel) == 0:
        return amount("travel", travel or 0), ()
    count = 0 if positions is None else positions.shape[1]
    if space.on_earth or np.shape(travel) != (count,):
        remedy = "one price for a kilometre" if space.on_earth else f"one price, or {count}"
        raise InputError(f"travel has shape {np.shape(travel)}; give {remedy}.")
    return 1, tuple(amount("travel", price) for price in travel)


def position(costs: Costs, ledger: Ledger, team: str | None, planned: bool = True) -> Spot | None:
    """Where a team is, or if `planned`, where it will be when its pending cells are done."""
    pending = reversed(ledger.pending.values()) if planned else ()
    for records in (pending, reversed(ledger.measurements)):
        for record in records:
            if record.team == team:
                return record.cell
    return costs.starts.get(team, costs.starts.get(None))


def check_team(costs: Costs | None, team: str | None) -> None:
    if costs and costs.starts and None not in costs.starts and team not in costs.starts:
        cause = "Each team has its own start" if team is None else f"Team {team!r} has no start"
        raise InputError(f"{cause}; name one of {', '.join(map(repr, costs.starts))}.")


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
    count, used = len(ledger.measurements) + len(ledger.pending), ledger.spent + ledger.reserved
    usual = used / count if count else float(costs.measuring.mean())
    return max(int(min(ledger.left, ledger.cost_left / usual + 1e-9)), 0) if usual else ledger.left


def affordable(ledger: Ledger, prices: NDArray[Any]) -> NDArray[np.bool_]:
    # The allowance lets ten costs of 0.1 fit a budget of 1.
    return ledger.free & (prices <= ledger.cost_left + 1e-9 * (ledger.cost_budget or 0)).ravel()
