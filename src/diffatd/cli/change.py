"""Commands that correct a search, or change its plan."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import diffatd
from diffatd.base.errors import InputError
from diffatd.cli import aims
from diffatd.cli import options as o
from diffatd.cli.status import announce

AreaFile = Annotated[
    Path | None, Argument(help="A mask, polygons, or WEST,SOUTH,EAST,NORTH after --.")
]


def release(
    file: o.File,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    x: o.X = None,
    y: o.Y = None,
    id: o.Id = None,
    every: Annotated[bool, Option("--all", help="Every pending cell, or --team's.")] = False,
    team: o.Team = None,
    segment: o.Segment = None,
    as_json: o.Json = False,
) -> None:
    """Give back a pending cell that was not measured. Others are then offered first.

    \b
    Examples:
      diffatd release run.atd --row 3 --col 7
      diffatd release run.atd --all --team north
    """
    from diffatd.search import inputs

    search = diffatd.Search.open(file)
    named = any(given is not None for given in (row, col, lon, lat, x, y, id))
    if every + named + (segment is not None) != 1 or (team and not every):
        raise InputError("Name one cell or a --segment, or give --all and perhaps --team.")
    if segment is not None:
        search.release_segment(segment)
        return announce(as_json, search, f"Released segment {segment}.")
    if every:
        cells = inputs.pending_of(search, team)
    else:
        cells = [inputs.place(search.space, row, col, lon, lat, x, y, id)]
    search.release(cells)
    announce(as_json, search, f"Released {len(cells)} {search.space.noun}(s).")


def exclude(
    file: o.File,
    area: AreaFile = None,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    x: o.X = None,
    y: o.Y = None,
    id: o.Id = None,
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
    search.exclude(_area(search.space, area, row, col, lon, lat, x, y, id))
    text = f"Excluded {search.excluded.sum() - before} more {search.space.noun}(s)."
    if withdrawn := sorted(set(pending) - set(search.pending), key=lambda spot: spot.index):
        text += f" No longer pending: {', '.join(map(str, withdrawn))}."
    announce(as_json, search, text)


def include(
    file: o.File,
    area: AreaFile = None,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    x: o.X = None,
    y: o.Y = None,
    id: o.Id = None,
    as_json: o.Json = False,
) -> None:
    """Open an excluded cell or area again.

    Example: diffatd include site.atd closed.geojson
    """
    search = diffatd.Search.open(file)
    closed = search.excluded
    search.include(_area(search.space, area, row, col, lon, lat, x, y, id))
    opened = (closed & ~search.excluded).ravel()
    text = f"Opened {opened.sum()} {search.space.noun}(s)."
    if len(counts := _by_exclusion(search, opened)) > 1:
        text += (
            f" {sum(counts[1:])} of them had been excluded earlier, as part of another area; "
            "exclude that again if it is still closed."
        )
    announce(as_json, search, text)


def _by_exclusion(search: "diffatd.Search", cells: Any) -> list[int]:
    """How many of the flat `cells` each exclusion had closed, the latest first."""
    cells, counts = cells.copy(), []
    for event in reversed(search.events):
        if event.kind == "excluded" and (count := int(cells[event.area].sum())):
            counts.append(count)
            cells[event.area] = False
    return counts


def amend(
    file: o.File,
    sheet: Annotated[Path | None, Argument(help="A corrected sheet, in place of one cell.")] = None,
    result: o.Result = None,
    effort: o.Effort = None,
    limit: o.Limit = None,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    x: o.X = None,
    y: o.Y = None,
    id: o.Id = None,
    content: o.Content = None,
    slice: o.Slice = None,
    cost: o.Cost = None,
    note: o.Note = None,
    detection: o.Detection = None,
    visit: Annotated[
        int | None, Option(help="Which of the cell's visits, from 1. By default the latest.")
    ] = None,
    team: Annotated[str | None, Option(help="Who measured it.")] = None,
    when: o.When = None,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Correct a measurement, or those of a sheet. What they were stays in the history.

    \b
    Examples:
      diffatd amend run.atd --row 3 --col 7 --outcome 0.05 --note "was mistyped"
      diffatd amend run.atd --row 3 --col 7 --visit 1 --outcome 0
      diffatd amend bees.atd monday.csv
    """
    from diffatd.search import inputs, typed

    search, time, outcome = diffatd.Search.open(file), typed.time(when), aims.result(result)
    if sheet:
        o.check_sheet_alone(
            row, col, lon, lat, x, y, id, outcome, cost, note, detection, visit, team, effort
        )
        counts, text = inputs.tell_sheet(
            search,
            sheet,
            image=content,
            index=slice,
            amend=True,
            when=time,
            encoding=encoding,
            limit=limit,
        )
        return announce(as_json, search, text, **counts)
    cell = inputs.place(search.space, row, col, lon, lat, x, y, id)
    pixels = inputs.content(content, search.space, cell, slice)
    search.amend(
        cell,
        outcome=outcome,
        content=pixels,
        cost=cost,
        note=note,
        detection=detection,
        visit=visit,
        team=team,
        when=time,
        effort=effort,
    )
    announce(as_json, search, f"Amended {search.space.noun} {cell}.")


def undo(
    file: o.File,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    x: o.X = None,
    y: o.Y = None,
    id: o.Id = None,
    as_json: o.Json = False,
) -> None:
    """Take back the last change, even a whole sheet, or a cell's last tell or amend. Asks stay.

    \b
    Examples:
      diffatd undo run.atd
      diffatd undo run.atd --row 3 --col 7
    """
    from diffatd.campaign import rows
    from diffatd.search import inputs

    search = diffatd.Search.open(file)
    events = search.undo(inputs.place_if_named(search.space, row, col, lon, lat, x, y, id))
    named = [" ".join(str(part) for part in (event.kind, event.cell) if part) for event in events]
    text = f"Undid {len(events)} event(s): {', '.join(named[:10])}{', ...' * (len(named) > 10)}."
    announce(as_json, search, text, undone=[rows.event_row(search.space, e) for e in events])


def extend(
    file: o.File,
    n: Annotated[int, Argument(help="How many more measurements.")] = 0,
    cost_budget: Annotated[float, Option(help="How much more cost.")] = 0,
    as_json: o.Json = False,
) -> None:
    """Add to the budget.

    Example: diffatd extend run.atd 20
    """
    search = diffatd.Search.open(file)
    search.extend(n, cost_budget=cost_budget)
    announce(as_json, search, "Extended the budget.")


def _area(space: Any, path: Path | None, *named: Any) -> Any:
    from diffatd.cli.maps import Maps
    from diffatd.search import inputs

    cell = inputs.place_if_named(space, *named)
    if (path is None) == (cell is None):
        raise InputError(
            "Give either an area's file, or one cell with --row and --col, or a site with --id."
        )
    return Maps(space).area(path) if path else cell
