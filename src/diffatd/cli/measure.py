"""`ask`, `route` and `tell`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

import diffatd
from diffatd.base.errors import InputError
from diffatd.cli import aims
from diffatd.cli import options as o
from diffatd.cli.pursuit import hand_out_segments
from diffatd.cli.status import announce

Out = Annotated[
    list[Path] | None, Option(help="Also write them as .csv, .xlsx, .gpx, .kml or .geojson.")
]


def ask(
    file: o.File,
    n: Annotated[int, Option("-n", help="How many cells.")] = 1,
    team: o.Team = None,
    segment: Annotated[bool, Option("--segment", help="Segments, in place of cells.")] = False,
    out: Out = None,
    overwrite: o.Overwrite = False,
    device: o.Device = "cpu",
    as_json: o.Json = False,
) -> None:
    """Hand out new cells, in route order. They are pending until they are told or released.

    \b
    Examples:
      diffatd ask run.atd -n 5 --json
      diffatd ask bees.atd -n 8 --team north --out monday.gpx --out monday.csv
    """
    search = _opened(file, device, out or [], overwrite)
    if segment:
        return o.say(as_json, *hand_out_segments(search, n, team, out or [], overwrite))
    cells = search.ask_batch(n, team=team)
    short = f"Only {len(cells)} of {n}: {_shortage(search.status())}." if len(cells) < n else ""
    rows, text = _hand_out(search, cells, team, out or [], overwrite, short)
    o.say(as_json, rows, text)


def route(
    file: o.File,
    cost_budget: Annotated[float, Argument(help="The most that the outing may cost.")],
    team: o.Team = None,
    home: Annotated[bool, Option("--home", help="End back at the team's start.")] = False,
    out: Out = None,
    overwrite: o.Overwrite = False,
    device: o.Device = "cpu",
    as_json: o.Json = False,
) -> None:
    """Plan one outing: the cells that should find the most, their order, and the path.

    Example: diffatd route bees.atd 420 --team north --home --out monday.gpx --out monday.csv
    """
    search = _opened(file, device, out or [], overwrite)
    planned = search.ask_route(cost_budget, team=team, home=home)
    total = f"{len(planned.cells)} stop(s), for {planned.cost:.6g} of {cost_budget:g}"
    total += ", with the way home in the last one's cost." if home else "."
    rows, text = _hand_out(search, planned.cells, team, out or [], overwrite, total)
    path = [search.space.describe(spot) for spot in planned.path]
    o.say(as_json, {"cells": rows, "path": path, "cost": planned.cost}, text)


def _opened(file: Path, device: str, out: list[Path], overwrite: bool) -> "diffatd.Search":
    """Files are checked first, so that no cell is handed out in vain."""
    from diffatd.search.exports import check_export

    search = diffatd.Search.open(file, device=device)
    if len({path.resolve() for path in out}) < len(out):
        raise InputError("Two of the --out files are one; give each once.")
    for path in out:
        check_export(path, search.space, overwrite)
    return search


def _hand_out(
    search: "diffatd.Search",
    cells: list[Any],
    team: str | None,
    out: list[Path],
    overwrite: bool,
    closing: str,
) -> tuple[list[dict[str, Any]], str]:
    """Writes the files, and gives the rows and the text."""
    from diffatd.campaign.paths import crossing, latest_path
    from diffatd.search import exports, inputs
    from diffatd.search.access import reading

    with reading(search) as now:
        rows, ledger, costs = inputs.requests(search, cells), now.ledger, now.costs
        team = ledger.team_named(team)
    lines = [
        "  ".join(f"{k} {value}" for k, value in row.items() if k not in ("order", "team", "probe"))
        + "  (an audit's probe)" * ("probe" in row)
        for row in rows
    ] + [closing] * bool(closing)
    if earlier := sum(asked.team == team for asked in ledger.pending.values()) - len(cells):
        lines.append(f"{earlier} earlier cell(s) are still pending; `diffatd status` lists them.")
    line, needed = latest_path(costs, ledger, team) if costs else ([], False)
    if costs and (warning := crossing(costs, ledger, line)):
        echo(warning, err=True)
    for path in out:
        exports.write_rows(path, ledger, "pending", rows, {team: line} if needed else {}, overwrite)
    return rows, "\n".join(lines)


def _shortage(status: dict[str, Any]) -> str:
    if status["measured"] + status["pending"] == status["budget"]:
        return "the budget of measurements is all used or pending"
    if status["free"] and status["cost_budget"] is None:
        return "no other cell can be reached"
    return "the cost budget is spent or reserved" if status["free"] else "no other cell is free"


def tell(
    file: o.File,
    sheet: Annotated[
        Path | None,
        Argument(help="A CSV, TSV or xlsx file with outcome, and row and col or id; or a track."),
    ] = None,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    x: o.X = None,
    y: o.Y = None,
    id: o.Id = None,
    result: o.Result = None,
    effort: o.Effort = None,
    earlier: Annotated[
        bool, Option("--earlier", help="From before the search, so that it spends no budget.")
    ] = False,
    limit: o.Limit = None,
    content: o.Content = None,
    slice: o.Slice = None,
    cost: o.Cost = None,
    team: o.Team = None,
    note: o.Note = None,
    repeat: Annotated[bool, Option("--repeat", help="Record a further visit.")] = False,
    encoding: o.Encoding = None,
    detection: o.Detection = None,
    visit: Annotated[
        int | None, Option(help="Which visit it is, as `ask` said. A retry is then harmless.")
    ] = None,
    width: Annotated[str | None, Option(help="A track's sweep width, such as 40m.")] = None,
    segment: o.Segment = None,
    when: o.When = None,
    as_json: o.Json = False,
) -> None:
    """Record a measurement, or a whole sheet of them. Telling the same again is harmless.

    A sheet is recorded whole or not at all, and a blank outcome in it means not visited.
    For one target, a GPX, KML or GeoJSON track with --width, a polygon with --detection, or a
    --segment records ground that was swept without a sighting.

    \b
    Examples:
      diffatd tell run.atd --row 3 --col 7 --outcome 0.5 --content cell.png
      diffatd tell bees.atd --lon -1.26 --lat 51.76 --outcome 0
      diffatd tell ponds.atd --id 007 --outcome 3
      diffatd tell runs.atd --id R7 --outcome 'yield=71,impurity=<0.5'
      diffatd tell bees.atd monday.csv
      diffatd tell walker.atd north.gpx --width 40m --team North
    """
    from diffatd.formats.vectors import is_vector
    from diffatd.search import inputs, typed

    search, time, outcome = diffatd.Search.open(file), typed.time(when), aims.result(result)
    if (
        width
        or segment is not None
        or (sheet and is_vector(sheet) and "success" in search.status())
    ):
        details = row, col, lon, lat, x, y, id, outcome or None, content, note, visit, effort
        if (
            (sheet is None) == (segment is None)
            or (segment and width)
            or any(one is not None for one in details)
        ):
            raise InputError(
                "Give a track's file and its --width, or a --segment, with no cell's details. "
                "Record a sighting apart, with its place and --outcome 1."
            )
        said: Any = {"detection": detection, "team": team, "cost": cost}
        said |= {"when": time, "repeat": repeat}
        if segment is None:
            new = search.tell_track(sheet, width=typed.length("width", width, search.space), **said)
        else:
            new = search.tell_segment(segment, **said)
        text = typed.recorded(search, f"the sweep of {sheet or segment}", new)
        return announce(as_json, search, text, recorded=int(new))
    if sheet is None:
        if outcome is None:
            raise InputError("Give --outcome and a cell, or a sheet.")
        cell, before = inputs.place(search.space, row, col, lon, lat, x, y, id), len(search.events)
        pixels = inputs.content(content, search.space, cell, slice)
        search.tell(
            cell,
            outcome=outcome,
            content=pixels,
            cost=cost,
            team=team,
            note=note,
            repeat=repeat,
            detection=detection,
            visit=visit,
            when=time,
            effort=effort,
            earlier=earlier,
        )
        told = [e.measurement for e in search.events[before:] if e.cell == cell and e.measurement]
        text = "That was already recorded."
        if told:
            text = f"Recorded {told[0].outcome:g} for {search.space.noun} {cell}."
        announce(as_json, search, text, recorded=len(told[:1]))
        return
    o.check_sheet_alone(row, col, lon, lat, x, y, id, outcome, cost, note, detection, visit, effort)
    counts, text = inputs.tell_sheet(
        search,
        sheet,
        image=content,
        index=slice,
        team=team,
        repeat=repeat,
        when=time,
        encoding=encoding,
        earlier=earlier,
        limit=limit,
    )
    announce(as_json, search, text, **counts)
