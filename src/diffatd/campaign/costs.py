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
    """Travel is in straight legs, which are not checked against excluded areas."""

    grid: Grid
    measuring: NDArray[np.float64]
    """(rows, cols)."""
    travel: float
    """For each unit of `Grid.distance`."""
    starts: dict[str | None, Cell]

    def of(self, cell: Cell, origin: Cell | None) -> float:
        leg = self.grid.distance(origin, cell.row, cell.col) if origin else 0
        return float(self.measuring[cell.row, cell.col] + self.travel * leg)

    def of_all(self, origin: Cell | None) -> NDArray[Any]:
        if not (origin and self.travel):
            return self.measuring
        down, across = np.ogrid[: self.grid.rows, : self.grid.cols]
        return self.measuring + self.travel * self.grid.distance(origin, down, across)

    def position(self, ledger: Ledger, team: str | None, planned: bool = True) -> Cell | None:
        """Where a team is, or if `planned`, where it will be when its pending cells are done."""
        pending = reversed(ledger.pending.values()) if planned else ()
        for records in (pending, reversed(ledger.measurements)):
            for record in records:
                if record.team == team:
                    return record.cell
        return self.starts.get(team, self.starts.get(None))

    def check_team(self, team: str | None) -> None:
        if self.starts and None not in self.starts and team not in self.starts:
            cause = "Each team has its own start" if team is None else f"Team {team!r} has no start"
            raise InputError(f"{cause}; name one of {', '.join(map(repr, self.starts))}.")

    def affords_more(self, ledger: Ledger) -> bool:
        """Whether any team could pay for any free cell."""
        if ledger.cost_budget is None:
            return True
        teams = self.starts.keys() | {measurement.team for measurement in ledger.measurements}
        return any(
            affordable(ledger, self.of_all(self.position(ledger, team))).any()
            for team in teams or [None]
        )


def affordable(ledger: Ledger, prices: NDArray[Any]) -> NDArray[np.bool_]:
    # The allowance lets ten costs of 0.1 fit a budget of 1.
    return ledger.free & (prices <= ledger.cost_left + 1e-9 * (ledger.cost_budget or 0))
