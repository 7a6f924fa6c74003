"""A search as tables, waypoints and maps."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from diffatd.campaign.ledger import Ledger
from diffatd.campaign.settings import Settings
from diffatd.disk.arrays import Arrays
from diffatd.disk.files import PathLike, check_writable, write_whole
from diffatd.errors import InputError, one_of
from diffatd.events import Event, Measurement
from diffatd.explanation import Explanation
from diffatd.formats.sheets import csv_text
from diffatd.formats.waypoints import WRITERS
from diffatd.grid import Cell, Grid
from diffatd.priors.prior import Prior

Row = dict[str, Any]
TABLES = ("measurements", "pending", "history")
ROW_SUFFIXES = (".csv", *WRITERS)
MAP_SUFFIXES = (".tif", ".tiff")


def check_export(path: PathLike, grid: Grid, suffixes: Sequence[str] = ROW_SUFFIXES) -> str:
    """The file's suffix, if the file can be written for this grid."""
    suffix = one_of("kind of file", Path(path).suffix.lower(), suffixes)
    if suffix in WRITERS:
        grid.earth_place()
    check_writable(path)
    return suffix


def write_rows(path: PathLike, grid: Grid, what: str, rows: Sequence[Row]) -> None:
    """To a path that has passed `check_export`."""
    suffix = Path(path).suffix.lower()
    if suffix == ".csv":
        # Excel reads a file as UTF-8 only if it starts with a byte order mark.
        text = table_text(grid, what, rows)
        write_whole(path, text.encode("ascii" if text.isascii() else "utf-8-sig", "replace"))
    elif what == "history":
        raise InputError("The history is a table; export it as .csv.")
    else:
        write_whole(path, WRITERS[suffix](rows))


def table_text(grid: Grid, what: str, rows: Sequence[Row]) -> str:
    shared = ["row", "col", *["lon", "lat"] * grid.on_earth, "team", "outcome", "cost", "note"]
    if what == "history":
        return csv_text(["number", "time", "kind", *shared, "budget", "cells", "undoes"], rows)
    return csv_text(["order", *shared], rows)


def export(
    path: PathLike, ledger: Ledger, what: str, team: str | None, explain: Callable[[], Explanation]
) -> None:
    if check_export(path, ledger.grid, (*ROW_SUFFIXES, *MAP_SUFFIXES)) in MAP_SUFFIXES:
        write_maps(path, ledger, explain())
    else:
        write_rows(path, ledger.grid, what, rows_of(ledger, what, team))


def check_unused(path: PathLike) -> None:
    """A sheet may hold a day's notes by now, and a GeoTIFF may be the scene itself."""
    if Path(path).suffix.lower() in (".csv", *MAP_SUFFIXES) and Path(path).exists():
        raise InputError(
            f"{path} already exists; use another name, or overwrite it on purpose (--overwrite)."
        )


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
        "cost_budget": ledger.cost_budget,
        "rows": ledger.grid.rows,
        "cols": ledger.grid.cols,
        "policy": settings.policy["name"],
        "outcomes": settings.outcomes,
    }


def settings_of(settings: Settings, prior: Prior | None, maps: Arrays) -> Row:
    starts = {team or "all": (row, col) for team, row, col in settings.starts}
    return {
        "policy": settings.policy["name"],
        "options": settings.policy.get("options", {}),
        "first_budget": settings.budget,
        "outcomes": settings.outcomes,
        "prior": prior and prior.kind,
        "dtype": settings.dtype,
        "hint": "hint" in maps,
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
        rows = [cell_row(grid, cell) | {"team": ask.team} for cell, ask in ledger.pending.items()]
    else:
        rows = [measurement_row(grid, measurement) for measurement in ledger.measurements]
    return numbered([row for row in rows if team is None or row.get("team") == team])


def numbered(rows: Sequence[Row]) -> list[Row]:
    return [{"order": order} | row for order, row in enumerate(rows, start=1)]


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


def write_maps(path: PathLike, ledger: Ledger, why: Explanation) -> None:
    """The `state` band is 0 for free, 1 for pending, 2 for measured and 3 for excluded."""
    from diffatd.formats.rasters import write_geotiff

    state, outcome = 3.0 * ledger.excluded, np.full(ledger.free.shape, np.nan)
    for cell in ledger.pending:
        state[cell.row, cell.col] = 1
    for cell, value in ledger.outcomes().items():
        state[cell.row, cell.col], outcome[cell.row, cell.col] = 2, value
    bands = {
        "expected": why.expected,
        "uncertainty": why.uncertainty,
        "score": np.where(ledger.free, why.scores.total, np.nan),
        "outcome": outcome,
        "state": state,
    }
    write_geotiff(path, ledger.grid, bands)
