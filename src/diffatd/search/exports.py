"""A search as files: sheets, waypoints and maps."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.base.files import PathLike, check_writable, write_atomically
from diffatd.campaign.costs import Costs
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.paths import Paths, pending_paths
from diffatd.campaign.rows import Row, columns_of, rows_of
from diffatd.campaign.segments import COLUMNS
from diffatd.campaign.settings import Settings
from diffatd.formats.sheets.writing import csv_text, workbook
from diffatd.formats.waypoints import WRITERS, named
from diffatd.search.explanation import Explanation
from diffatd.space.grid import Grid
from diffatd.space.space import Space, grid_of

ROW_SUFFIXES = (".csv", ".xlsx", *WRITERS)
MAP_SUFFIXES = (".tif", ".tiff")


def check_export(
    path: PathLike, space: Space, overwrite: bool, suffixes: Sequence[str] = ROW_SUFFIXES
) -> str:
    """The file's suffix, if the file can be written for this search."""
    suffix = one_of("kind of file", Path(path).suffix.lower(), suffixes)
    if suffix in WRITERS:
        space.check_on_earth()
    check_writable(path, overwrite)
    return suffix


def write_rows(
    path: PathLike,
    ledger: Ledger,
    what: str,
    rows: Sequence[Row],
    paths: Paths,
    overwrite: bool,
) -> None:
    """To a path that has passed `check_export`."""
    suffix, settings = Path(path).suffix.lower(), ledger.settings
    if suffix == ".csv":
        data = csv_bytes(table_text(settings, what, rows))
    elif suffix == ".xlsx":
        data = workbook(columns_of(settings, what, rows), rows)
    elif what == "history":
        raise InputError("The history is a table; export it as .csv.")
    else:
        describe = settings.space.describe
        lines = {
            team: [describe(spot) for spot in line] for team, line in paths.items() if line[1:]
        }
        data = WRITERS[suffix](named(rows, ledger.teams() * (what == "pending")), lines)
    write_atomically(path, data, overwrite)


def table_text(settings: Settings, what: str, rows: Sequence[Row]) -> str:
    return csv_text(COLUMNS if what == "segments" else columns_of(settings, what, rows), rows)


def export(
    path: PathLike,
    ledger: Ledger,
    costs: Costs | None,
    what: str | None,
    team: str | None,
    explain: Callable[[], Explanation],
    overwrite: bool,
) -> None:
    space = ledger.space
    maps = check_export(path, space, overwrite, ROW_SUFFIXES + MAP_SUFFIXES) in MAP_SUFFIXES
    what = what or ("maps" if maps else "measurements")
    if what == "maps" and Path(path).suffix.lower() == ".csv" and team is None:
        return write_atomically(path, csv_bytes(_forecasts(ledger, explain())), overwrite)
    if maps != (what == "maps") or (maps and team is not None):
        raise InputError("A .tif holds the maps, for all teams; tables go in other kinds of file.")
    if maps:
        _write_maps(path, grid_of(space), ledger, explain(), overwrite)
    else:
        paths = pending_paths(costs, ledger, team) if what == "pending" else {}
        write_rows(path, ledger, what, rows_of(ledger, what, team), paths, overwrite)


def _forecasts(ledger: Ledger, why: Explanation) -> str:
    """The maps as a table, with a row for each place."""
    space, measured = ledger.space, ledger.outcomes()
    maps = {"expected": why.expected, "uncertainty": why.uncertainty, "score": why.scores.total}
    rows = (
        space.describe(space.from_index(index))
        | {name: float(values.flat[index]) for name, values in maps.items()}
        | {"outcome": measured.get(index)}
        for index in np.flatnonzero(~ledger.excluded).tolist()
    )
    return csv_text([*space.describe(space.from_index(0)), *maps, "outcome"], rows)


def csv_bytes(text: str) -> bytes:
    # Excel reads a file as UTF-8 only if it starts with a byte order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def _write_maps(
    path: PathLike, grid: Grid, ledger: Ledger, why: Explanation, overwrite: bool
) -> None:
    """`state` is 0 for free, 1 for pending, 2 for measured, and 3 for excluded or cut off."""
    from diffatd.formats.rasters import write_geotiff

    closed = ledger.excluded | ledger.unreachable
    state, outcome, measured = 3.0 * closed, np.full(grid.size, np.nan), ledger.outcomes()
    state[list(measured)], outcome[list(measured)] = 2, list(measured.values())
    state[list(ledger.pending)] = 1
    bands = {
        "expected": why.expected,
        "uncertainty": why.uncertainty,
        "score": np.where(ledger.free, why.scores.total.ravel(), np.nan),
        "outcome": outcome,
        "state": state,
    }
    maps = {name: band.reshape(grid.map_shape) for name, band in bands.items()}
    write_geotiff(path, grid, maps, overwrite)
