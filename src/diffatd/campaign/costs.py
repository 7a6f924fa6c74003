"""What it costs to reach a cell and measure it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.campaign.ledger import Ledger
from diffatd.errors import InputError
from diffatd.grid import Cell, Grid


@dataclass(frozen=True, eq=False)
class Costs:
    """What a search pays. Travel is in straight legs, not checked against excluded areas."""

    grid: Grid
    measuring: NDArray[np.float64]
    """The cost of measuring each cell, as (rows, cols)."""
    travel: float
    """For each unit of `Grid.distance`."""
    starts: dict[str | None, Cell]
    """By team. The key None is for any team."""

    def of(self, cell: Cell, origin: Cell | None) -> float:
        """To go from `origin` to a cell and measure it."""
        leg = self.grid.distance(origin, cell.row, cell.col) if origin else 0
        return float(self.measuring[cell.row, cell.col] + self.travel * leg)

    def of_all(self, origin: Cell | None) -> NDArray[Any]:
        """The same for every cell, as (rows, cols)."""
        if not (origin and self.travel):
            return self.measuring
        down, across = np.ogrid[: self.grid.rows, : self.grid.cols]
        return self.measuring + self.travel * self.grid.distance(origin, down, across)


def position(costs: Costs, ledger: Ledger, team: str | None, planned: bool = True) -> Cell | None:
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
    teams = costs.starts.keys() | {measurement.team for measurement in ledger.measurements}
    return any(
        affordable(ledger, costs.of_all(position(costs, ledger, team))).any()
        for team in teams or [None]
    )


def affordable(ledger: Ledger, prices: NDArray[Any]) -> NDArray[np.bool_]:
    # The allowance lets ten costs of 0.1 fit a budget of 1.
    return ledger.free & (prices <= ledger.cost_left + 1e-9 * (ledger.cost_budget or 0))
