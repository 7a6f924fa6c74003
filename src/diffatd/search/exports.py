"""A search as files: sheets, waypoints and maps."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from diffatd.base.arrays import Floats, finite
from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.base.files import PathLike, check_writable, write_atomically
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.paths import Paths, pending_paths
from diffatd.campaign.rows import Row, columns_of, flat, outcome_columns
from diffatd.campaign.segments import COLUMNS
from diffatd.campaign.settings import Settings
from diffatd.campaign.several import Several, plain
from diffatd.formats.sheets.writing import csv_text, workbook
from diffatd.formats.waypoints import WRITERS, named
from diffatd.search.access import Moment
from diffatd.search.explanation import Explanation
from diffatd.search.standings import Forecasts, shown
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites
from diffatd.space.space import Space, grid_of

ROW_SUFFIXES = (".csv", ".xlsx", *WRITERS)
MAP_SUFFIXES = (".tif", ".tiff")


class Sources(NamedTuple):
    """Those of `Search` that an export may need."""

    table: Callable[..., list[Row]]
    explain: Callable[[], Explanation]
    forecasts: Forecasts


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
    suffix, settings, rows = Path(path).suffix.lower(), ledger.settings, flat(rows)
    if what == "pending" and suffix not in WRITERS and isinstance(sites := ledger.space, Sites):
        own = sites.columns.at([sites.at(str(row["id"])).index for row in rows])
        rows = [
            row | {key: one[key] for key in one if key not in row}
            for row, one in zip(rows, own, strict=True)
        ]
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
    rows = flat(rows)
    return csv_text(COLUMNS if what == "segments" else columns_of(settings, what, rows), rows)


def export(
    path: PathLike,
    now: Moment,
    what: str | None,
    team: str | None,
    sources: Sources,
    overwrite: bool,
) -> None:
    ledger, space = now.ledger, now.ledger.space
    maps = check_export(path, space, overwrite, ROW_SUFFIXES + MAP_SUFFIXES) in MAP_SUFFIXES
    what = what or ("maps" if maps else "measurements")
    if what == "maps" and Path(path).suffix.lower() == ".csv" and team is None:
        return write_atomically(path, csv_bytes(_forecasts(ledger, sources)), overwrite)
    if maps != (what == "maps") or (maps and team is not None):
        raise InputError("A .tif holds the maps, for all teams; tables go in other kinds of file.")
    if maps:
        _write_maps(path, grid_of(space), ledger, sources, overwrite)
    else:
        paths = pending_paths(now.costs, ledger, team) if what == "pending" else {}
        write_rows(path, ledger, what, sources.table(what, team=team), paths, overwrite)


def _maps(ledger: Ledger, sources: Sources) -> dict[str, Floats]:
    """Flat."""
    why, names = sources.explain(), shown(ledger.outcome)
    maps = {"expected": why.expected.ravel(), "uncertainty": why.uncertainty.ravel()}
    if isinstance(ledger.outcome, Several):
        pairs = sources.forecasts(names).items()
        maps = {
            f"{key} {name}": one
            for name, both in pairs
            for key, one in zip(maps, both, strict=True)
        }
    maps = {name: np.where(np.isinf(one), np.nan, one) for name, one in maps.items()}
    return maps | {"score": why.scores.total.ravel()}


def _forecasts(ledger: Ledger, sources: Sources) -> str:
    """The maps as a table, with a row for each place."""
    space, measured, maps = ledger.space, ledger.outcomes(), _maps(ledger, sources)
    rows = flat(
        space.describe(space.from_index(index))
        | {name: finite(values[index]) for name, values in maps.items()}
        | {"outcome": plain(measured.get(index))}
        for index in np.flatnonzero(~ledger.excluded).tolist()
    )
    places = space.describe(space.from_index(0))
    return csv_text([*places, *maps, *outcome_columns(ledger.settings)], rows)


def csv_bytes(text: str) -> bytes:
    # Excel reads a file as UTF-8 only if it starts with a byte order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def _write_maps(
    path: PathLike, grid: Grid, ledger: Ledger, sources: Sources, overwrite: bool
) -> None:
    """`state` is 0 for free, 1 for pending, 2 for measured, and 3 for excluded or cut off."""
    from diffatd.formats.rasters import write_geotiff

    closed = ledger.excluded | ledger.unreachable
    state, measured, bands = 3.0 * closed, ledger.outcomes(), _maps(ledger, sources)
    state[list(measured)] = 2
    state[list(ledger.pending)] = 1
    bands["score"] = np.where(ledger.free, bands["score"], np.nan)
    for name in shown(ledger.outcome) if isinstance(ledger.outcome, Several) else [None]:
        band = bands[f"outcome {name}" if name else "outcome"] = np.full(grid.size, np.nan)
        band[list(measured)] = [one.get(name, np.nan) if name else one for one in measured.values()]
    bands["state"] = state
    maps = {name: band.reshape(grid.map_shape) for name, band in bands.items()}
    write_geotiff(path, grid, maps, overwrite)
