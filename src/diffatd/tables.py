"""A search as plain values: its status, settings, curve and tables."""

from datetime import UTC, datetime
from typing import Any

import numpy as np

from diffatd.campaign.ledger import Ledger
from diffatd.campaign.settings import Settings
from diffatd.disk.arrays import Arrays
from diffatd.errors import InputError, one_of
from diffatd.events import Event, Measurement
from diffatd.grid import Cell, Grid
from diffatd.priors.prior import Prior

Row = dict[str, Any]
TABLES = ("measurements", "pending", "history")


def status(settings: Settings, ledger: Ledger, done: bool) -> Row:
    return {
        "measured": len(ledger.measurements),
        "pending": len(ledger.pending),
        "found": ledger.found,
        "budget": ledger.budget,
        "done": done,
        "free": int(np.count_nonzero(ledger.free)),
        "excluded": int(np.count_nonzero(ledger.excluded)),
        "spent": ledger.spent,
        "reserved": ledger.reserved,
        "cost_budget": ledger.cost_budget,
        "rows": ledger.grid.rows,
        "cols": ledger.grid.cols,
        "policy": settings.policy["name"],
        "outcomes": settings.outcomes,
    }


def settings_of(settings: Settings, prior: Prior | None, maps: Arrays) -> Row:
    starts = {team: (row, col) for team, row, col in settings.starts}
    cost = "map" if maps["cost"].ndim else float(maps["cost"])
    return {
        "policy": settings.policy["name"],
        "options": settings.policy.get("options", {}),
        "first_budget": settings.budget,
        "outcomes": settings.outcomes,
        "prior": prior and prior.kind,
        "dtype": settings.dtype,
        "hint": "hint" in maps,
        "cost": None if settings.travel is None else cost,
        "travel": settings.travel,
        "first_cost_budget": settings.cost_budget,
        "start": starts,
        "seed": settings.seed,
    }


def curve(ledger: Ledger) -> list[float]:
    """A further visit moves its cell to the mean of the visits, as in `found`."""
    found, visits = [0.0], dict[Cell, tuple[int, float]]()
    for told in ledger.measurements:
        count, mean = visits.get(told.cell, (0, 0.0))
        change = (told.outcome - mean) / (count + 1)
        visits[told.cell] = count + 1, mean + change
        found.append(found[-1] + change)
    return found


def rows_of(ledger: Ledger, what: str, team: str | None = None) -> list[Row]:
    """The rows of one of `TABLES`, for one team or for all."""
    grid = ledger.grid
    if team is not None and team not in (teams := ledger.teams()):
        raise InputError(f"No cell has gone to team {team!r}; the teams are {sorted(teams)}.")
    if one_of("table", what, TABLES) == "history":
        rows = [event_row(grid, event) for event in ledger.events]
    elif what == "pending":
        rows = [
            {"order": ledger.orders[ask.number]} | cell_row(grid, cell) | {"team": ask.team}
            for cell, ask in ledger.pending.items()
        ]
    else:
        told = enumerate(ledger.measurements, start=1)
        rows = [{"order": order} | measurement_row(grid, each) for order, each in told]
    return [row for row in rows if team is None or row.get("team") == team]


def cell_row(grid: Grid, cell: Cell) -> Row:
    row: Row = {"row": cell.row, "col": cell.col}
    if grid.on_earth:
        row["lon"], row["lat"] = (round(degrees, 7) for degrees in grid.lonlat(cell))
    return row


def measurement_row(grid: Grid, told: Measurement) -> Row:
    details = {"team": told.team, "outcome": told.outcome, "cost": told.cost, "note": told.note}
    return cell_row(grid, told.cell) | details


def event_row(grid: Grid, event: Event) -> Row:
    time = datetime.fromtimestamp(event.time, UTC).isoformat(timespec="seconds")
    row: Row = {"number": event.number, "time": time, "kind": event.kind}
    row |= {name: getattr(event, name) for name in ("team", "cost", "budget", "undoes")}
    if event.area is not None:
        row["cells"] = len(event.area)
    if event.measurement:
        return row | measurement_row(grid, event.measurement)
    return row | (cell_row(grid, event.cell) if event.cell else {})
