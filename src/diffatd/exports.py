"""A search as files: sheets, waypoints and maps."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from diffatd.campaign.ledger import Ledger
from diffatd.disk.files import PathLike, check_writable, write_whole
from diffatd.errors import InputError, one_of
from diffatd.explanation import Explanation
from diffatd.formats.sheets import csv_text
from diffatd.formats.waypoints import WRITERS
from diffatd.grid import Grid, earth_place
from diffatd.tables import Row, rows_of

ROW_SUFFIXES = (".csv", *WRITERS)
MAP_SUFFIXES = (".tif", ".tiff")


def check_export(
    path: PathLike, grid: Grid, overwrite: bool, suffixes: Sequence[str] = ROW_SUFFIXES
) -> str:
    """The file's suffix, if the file can be written for this grid."""
    suffix = one_of("kind of file", Path(path).suffix.lower(), suffixes)
    if suffix in WRITERS:
        earth_place(grid)
    check_writable(path, overwrite)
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
    path: PathLike,
    ledger: Ledger,
    what: str | None,
    team: str | None,
    explain: Callable[[], Explanation],
    overwrite: bool,
) -> None:
    maps = check_export(path, ledger.grid, overwrite, ROW_SUFFIXES + MAP_SUFFIXES) in MAP_SUFFIXES
    what = what or ("maps" if maps else "measurements")
    if maps != (what == "maps") or (maps and team is not None):
        raise InputError("A .tif holds the maps, for all teams; tables go in other kinds of file.")
    if maps:
        write_maps(path, ledger, explain())
    else:
        write_rows(path, ledger.grid, what, rows_of(ledger, what, team))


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
