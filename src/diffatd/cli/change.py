"""Commands that correct a search, or change its plan."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import diffatd
from diffatd.cli import inputs
from diffatd.cli import options as o
from diffatd.cli.status import report
from diffatd.errors import InputError

AreaFile = Annotated[Path | None, Argument(help="A mask, or a file of polygons.")]


def release(
    file: o.File,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    every: Annotated[bool, Option("--all", help="Every pending cell, or --team's.")] = False,
    team: o.Team = None,
    as_json: o.Json = False,
) -> None:
    """Give back a pending cell that was not measured. It may be suggested again.

    \b
    Examples:
      diffatd release run.atd --row 3 --col 7
      diffatd release run.atd --all --team north
    """
    from diffatd import intake

    search = diffatd.Search.open(file)
    if every == any(given is not None for given in (row, col, lon, lat)) or (team and not every):
        raise InputError("Name one cell, or give --all and perhaps --team.")
    if every:
        cells = [search.grid.at((r["row"], r["col"])) for r in search.table("pending", team=team)]
    else:
        cells = [intake.place(search.grid, row, col, lon, lat)]
    search.release(*cells)
    report(as_json, search, f"Released {len(cells)} cell(s).")


def exclude(
    file: o.File,
    area: AreaFile = None,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    as_json: o.Json = False,
) -> None:
    """Never suggest a cell or an area. Its pending cells are given back.

    \b
    Examples:
      diffatd exclude run.atd --row 3 --col 7
      diffatd exclude site.atd closed.geojson
    """
    search = diffatd.Search.open(file)
    before, pending = search.excluded.sum(), search.pending
    search.exclude(_area(search.grid, area, row, col, lon, lat))
    text = f"Excluded {search.excluded.sum() - before} more cell(s)."
    if withdrawn := sorted(set(pending) - set(search.pending), key=tuple):
        text += f" No longer pending: {', '.join(map(str, withdrawn))}."
    report(as_json, search, text)


def include(
    file: o.File,
    area: AreaFile = None,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    as_json: o.Json = False,
) -> None:
    """Open an excluded cell or area again.

    Example: diffatd include site.atd closed.geojson
    """
    search = diffatd.Search.open(file)
    before = search.excluded.sum()
    search.include(_area(search.grid, area, row, col, lon, lat))
    report(as_json, search, f"Opened {before - search.excluded.sum()} cell(s).")


def amend(
    file: o.File,
    outcome: Annotated[float, Option(help="The right outcome.")],
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    content: o.Content = None,
    slice: o.Slice = None,
    cost: o.Cost = None,
    note: o.Note = None,
    as_json: o.Json = False,
) -> None:
    """Correct a measurement. The earlier one stays in the history.

    Example: diffatd amend run.atd --row 3 --col 7 --outcome 0.05 --note "was mistyped"
    """
    from diffatd import intake

    search = diffatd.Search.open(file)
    cell = intake.place(search.grid, row, col, lon, lat)
    pixels = intake.content(content, search.grid, cell, slice)
    search.amend(cell, outcome=outcome, content=pixels, cost=cost, note=note)
    report(as_json, search, f"Cell {cell} now has outcome {outcome:g}.")


def undo(
    file: o.File,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    as_json: o.Json = False,
) -> None:
    """Take back the last change other than an ask, or a cell's last tell or amend.

    \b
    Examples:
      diffatd undo run.atd
      diffatd undo run.atd --row 3 --col 7
    """
    from diffatd import intake

    search, named = diffatd.Search.open(file), (row, col, lon, lat)
    event = search.undo(intake.place(search.grid, *named) if set(named) != {None} else None)
    what = " ".join(str(part) for part in (event.kind, event.cell) if part)
    report(as_json, search, f"Undid event {event.number}: {what}.", undone=event.number)


def extend(
    file: o.File,
    n: Annotated[int, Argument(help="How many more measurements.")] = 0,
    cost: Annotated[float, Option(help="How much more cost.")] = 0,
    as_json: o.Json = False,
) -> None:
    """Add to the budget.

    Example: diffatd extend run.atd 20
    """
    search = diffatd.Search.open(file)
    search.extend(n, cost=cost)
    report(as_json, search, "Extended the budget.")


def _area(grid: "diffatd.Grid", path: Path | None, *named: Any) -> Any:
    from diffatd import intake

    if (path is None) == (set(named) == {None}):
        raise InputError("Give either an area's file, or one cell with --row and --col.")
    return inputs.area_mask(path, grid) if path else intake.place(grid, *named)
