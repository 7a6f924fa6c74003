"""`status` and `export`: what a search holds."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import diffatd
from diffatd.cli import options as o


def status(
    file: o.File,
    forecast: Annotated[
        bool, Option("--forecast", help="Also estimate the target still unfound (slower).")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Show how far a search has come.

    Example: diffatd status run.atd --json
    """
    search = diffatd.Search.open(file)
    data, text = summary(search)
    pending = search.table("pending")
    for team in dict.fromkeys(row["team"] for row in pending):
        cells = ["({row}, {col})".format(**row) for row in pending if row["team"] == team]
        shown = ", ".join(cells[:20]) + ", ..." * (len(cells) > 20)
        text += f"\nPending for {team}: {shown}" if team else f"\nPending: {shown}"
    if forecast:
        why = search.explain()
        data |= {"unfound": why.unfound, "unfound_interval": why.unfound_interval}
        data |= {"weights": why.weights}
        low, high = why.unfound_interval
        text += f"\nStill unfound: about {why.unfound:.1f} (90% interval {low:.1f} to {high:.1f})"
        text += "\nWeight of each source in the forecast: "
        text += ", ".join(f"{name} {weight:.2f}" for name, weight in why.weights.items())
    o.say(as_json, data, text)


def export(
    file: o.File,
    out: Annotated[
        Path | None, Option(help="A .csv, .gpx, .kml or .geojson file, or a .tif for the maps.")
    ] = None,
    what: Annotated[
        str | None,
        Option(help="measurements (the default), pending, history, or for a .tif, maps."),
    ] = None,
    team: o.Team = None,
    overwrite: o.Overwrite = False,
    as_json: o.Json = False,
) -> None:
    """Write a search's measurements, pending cells, history or maps. Without --out, print them.

    \b
    Examples:
      diffatd export run.atd --out measurements.csv
      diffatd export bees.atd --what pending --team north --out today.gpx
      diffatd export bees.atd --out maps.tif
    """
    from diffatd.exports import table_text

    search = diffatd.Search.open(file)
    if out:
        search.export(out, what=what, team=team, overwrite=overwrite)
        o.say(as_json, {"out": str(out)}, f"Wrote {out}.")
        return
    what = what or "measurements"
    rows = search.table(what, team=team)
    # Plain line ends, or Windows would double the carriage returns.
    o.say(as_json, rows, table_text(search.grid, what, rows).replace("\r\n", "\n").rstrip("\n"))


def summary(search: "diffatd.Search") -> tuple[dict[str, Any], str]:
    data, grid = search.status(), search.grid
    text = f"Grid: {grid.rows} rows x {grid.cols} columns, {data['excluded']} cells excluded"
    if grid.metres:
        text += "; a cell is {:.0f} x {:.0f} m".format(*grid.metres)
    outcomes = "counts" if data["outcomes"] == "count" else "shares from 0 to 1"
    return data, f"{text}\nPolicy: {data['policy']}. Outcomes: {outcomes}.\n{_progress(data)}"


def announce(as_json: bool, search: "diffatd.Search", text: str, **more: Any) -> None:
    """Say what a command did, and where that leaves the search."""
    data = search.status()
    o.say(as_json, data | more, f"{text}\n{_progress(data)}")


def _progress(data: dict[str, Any]) -> str:
    text = "Measured {measured} of {budget}, {pending} pending, found {found:g}".format(**data)
    if data["cost_budget"] is not None:
        text += ", spent {spent:.6g} and reserved {reserved:.6g} of {cost_budget:g}".format(**data)
    elif data["spent"]:
        text += f", spent {data['spent']:.6g}"
    return f"{text}." + " The search is done." * data["done"]
