"""`advance`, `clue` and `segments`: commands for a search for one target."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import diffatd
from diffatd.base.errors import InputError
from diffatd.campaign.words import chances_now
from diffatd.cli import options as o
from diffatd.cli.status import announce


def advance(
    file: o.File,
    time: Annotated[
        str, Argument(help="How long, such as 2h or 30min; or a date and time; or now.")
    ],
    as_json: o.Json = False,
) -> None:
    """Let time pass, so that the one target's chances move.

    \b
    Examples:
      diffatd advance boat.atd 2h
      diffatd advance boat.atd 2026-05-01T14:30
    """
    from diffatd.formats.motions import time_in

    search = diffatd.Search.open(file)
    search.advance(time_in(time))
    announce(as_json, search, chances_now(search.status()))


def clue(
    file: o.File,
    where: Annotated[
        Path | None, Argument(help="A map of factors; or with --factor, shapes or a mask.")
    ] = None,
    factor: Annotated[
        float | None, Option(help="How many times likelier it makes that area than the rest.")
    ] = None,
    row: o.Row = None,
    col: o.Col = None,
    lon: o.Lon = None,
    lat: o.Lat = None,
    id: o.Id = None,
    radius: Annotated[
        str | None, Option(help="Also all within this distance, such as 300m.")
    ] = None,
    when: o.When = None,
    note: o.Note = None,
    as_json: o.Json = False,
) -> None:
    """Multiply the one target's chances by what a clue says.

    \b
    Examples:
      diffatd clue walker.atd --lon 15.01 --lat 46.95 --radius 300m --factor 10 --note "her hat"
      diffatd clue walker.atd phone-mast.geojson --factor 5 --when 1.5h
    """
    from diffatd.search import inputs, typed

    search = diffatd.Search.open(file)
    spot = inputs.place_if_named(search.space, row, col, lon, lat, None, None, id)
    if (spot is None) == (where is None):
        raise InputError("Give either a clue's file, or one place.")
    given: Any = typed.clue_in(where, search.space, factor) if where else spot
    new = search.add_clue(
        given,
        factor=factor,
        radius=typed.length("radius", radius, search.space),
        when=typed.time(when),
        note=note,
    )
    announce(as_json, search, typed.recorded(search, "the clue", new), recorded=int(new))


def segments(file: o.File, as_json: o.Json = False) -> None:
    """Rank the segments by their chance of success for their effort. `set --segments` gives them.

    Example: diffatd segments walker.atd
    """
    rows = diffatd.Search.open(file).table("segments")
    o.say(as_json, rows, segment_lines(rows))


def hand_out_segments(
    search: "diffatd.Search", count: int, team: str | None, out: list[Path], overwrite: bool
) -> tuple[list[dict[str, Any]], str]:
    """Writes the files, and gives the rows and the text."""
    from diffatd.base.checks import whole_number
    from diffatd.search.access import reading
    from diffatd.search.segments import write

    names, short = [search.ask_segment(team=team)] * bool(whole_number("n", count)), ""
    try:
        while len(names) < count:
            names.append(search.ask_segment(team=team))
    except diffatd.Exhausted as error:
        short = f"\nOnly {len(names)} of {count}. {error}"
    rows = [row for row in search.table("segments") if row["segment"] in names]
    with reading(search) as now:
        for path in out:
            write(path, now.ledger, rows, overwrite)
    return rows, segment_lines(rows) + short


def segment_lines(rows: list[dict[str, Any]]) -> str:
    width = max(len("Segment"), *(len(row["segment"]) for row in rows))
    lines = [f"Rank  {'Segment':{width}}  Chance  Detection  Success  Effort  Searches  Out with"]
    for row in rows:
        team = row["team"] or "no team" * (row["state"] == "out")
        figures = "{chance:6.1%}  {detection:9.0%}  {success:7.1%}  {effort:6.4g}  {searches:8}"
        lines.append(f"{row['rank']:4}  {row['segment']:{width}}  {figures.format(**row)}  {team}")
    return "\n".join(line.rstrip() for line in lines)
