"""A search as HTML that stands alone: a report to hand on, and a card for notebooks."""

import base64
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any

from diffatd.errors import Exhausted, InputError
from diffatd.grid import Cell
from diffatd.search import Search
from diffatd.tables import Row
from diffatd.views.layers import Forecast
from diffatd.views.overview import overview
from diffatd.views.style import png

NEXT, MAX_ROWS = 8, 10_000
OPENING = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="diffatd">"""


def is_report(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(OPENING)) == OPENING.encode()
    return False


def report(search: Search, name: str) -> str:
    """Records nothing. Tables stop at `MAX_ROWS`, and say so."""
    search = search.snapshot()  # So that all parts agree, whatever is told meanwhile.
    forecast, upcoming, rows = Forecast.of(search), search.pending, search.table("pending")
    if not search.pending:
        trial = search.snapshot()
        for team in search.settings()["start"] or [None]:
            with suppress(Exhausted, InputError):  # The latter is a policy that was not given.
                trial.ask_batch(NEXT, team=team)
        upcoming, rows = trial.pending, trial.table("pending")
    style = (resources.files("diffatd.views") / "report.css").read_text("utf-8")
    return f"""{OPENING}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(name)}</title><style>{style}</style></head><body>
<h1>{escape(name)}</h1>
<p class="quiet">Search report by diffatd, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC</p>
{_card(search, forecast, upcoming)}
<h2>What to measure next</h2>{_next(search, forecast, rows)}
<h2>Settings</h2>{_table(["Setting", "Value"], _settings(search).items())}
<h2>Measurements</h2>{_measurements(search)}
<h2>Corrections</h2>{_corrections(search)}
</body></html>
"""


def card(search: Search) -> str:
    return _card(search, Forecast.of(search), ())


def _card(search: Search, forecast: Forecast, upcoming: Sequence[Cell]) -> str:
    status, (low, high) = search.status(), forecast.why.unfound_interval
    spent = f" They cost <b>{_text(status['spent'])}</b>" * bool(status["spent"])
    if spent:
        spent += f" of {_text(status['cost_budget'])}." if status["cost_budget"] else "."
    picture = base64.b64encode(png(overview(search, forecast, upcoming))).decode()
    return (
        f"<p class='lead'><b>{status['measured']:,}</b> of {status['budget']:,} measurements are "
        f"made, and {status['pending']:,} pending. They found <b>{_text(status['found'])}</b> of "
        f"target.{spent} About <b>{forecast.why.unfound:,.1f}</b> is still unfound (90% interval "
        f"{low:,.1f} to {high:,.1f}).</p><img style='max-width: 100%' alt='Maps of the "
        f"measurements and the forecast, and the discovery curve' "
        f"src='data:image/png;base64,{picture}'>"
    )


def _next(search: Search, forecast: Forecast, rows: Sequence[Row]) -> str:
    if not rows:
        return f"<p>{'The search is done.' if search.done else 'Its own policy must be asked.'}</p>"
    for row in rows:
        for name in ("expected", "uncertainty"):
            row[name] = float(forecast.layers[name].values[row["row"], row["col"]])
    about = "These are pending." if search.pending else "Suggestions, not yet handed out."
    return f"<p>{about}</p>{_rows(rows)}"


def _settings(search: Search) -> dict[str, Any]:
    grid, settings = search.grid, search.settings()
    size = "{} x {} pixels".format(*grid.cell)
    if grid.metres:
        size = "{:.0f} x {:.0f} m".format(*grid.metres)
    shown = {"Grid": f"{grid.rows} rows x {grid.cols} columns", "Cell": size}
    shown |= {"Excluded cells": f"{int(search.excluded.sum()):,}"}
    for key, value in settings.items():
        if isinstance(value, dict):
            value = ", ".join(f"{k or 'all'} = {v}" for k, v in value.items() if v is not None)
        if isinstance(value, bool):
            value = "yes" if value else "no"
        if value not in (None, ""):
            shown[key.replace("_", " ").capitalize()] = value
    return shown


def _measurements(search: Search) -> str:
    rows, history, visits = search.table(), search.table("history"), defaultdict(list)
    undone = {row["undoes"] for row in history}
    for row in (row for row in history if row["number"] not in undone):
        if row["kind"] == "told":
            visits[row["row"], row["col"]].append([row["outcome"]])
        elif row["kind"] == "amended":
            visits[row["row"], row["col"]][-1].append(row["outcome"])
    for row in rows:
        if len(versions := visits[row["row"], row["col"]].pop(0)) > 1:
            row["as recorded"] = " → ".join(map(_text, versions))
    return _rows(rows)


def _corrections(search: Search) -> str:
    history, rows = search.table("history"), []
    for row in (row for row in history if row["kind"] in ("amended", "undone")):
        undone = history[row["undoes"]] if row["kind"] == "undone" else {}
        change = f"undid {undone['kind']}" if undone else "amended"
        about = {
            key: (undone or row).get(key) for key in ("row", "col", "cells", "outcome", "note")
        }
        rows.append({"time (UTC)": row["time"][:16].replace("T", " "), "change": change} | about)
    return _rows(rows)


def _rows(rows: Sequence[Row]) -> str:
    if not rows:
        return "<p>None.</p>"
    keys = dict.fromkeys(key for row in rows for key in row)
    used = [key for key in keys if any(row.get(key) is not None for row in rows)]
    lines = (
        [f"{row[k]:.5f}" if k in ("lon", "lat") else row.get(k) for k in used]
        for row in rows[:MAX_ROWS]
    )
    more = f"<p>The first {MAX_ROWS:,} of {len(rows):,}; <code>diffatd export</code> has all.</p>"
    return _table([key[0].upper() + key[1:] for key in used], lines) + more * (len(rows) > MAX_ROWS)


def _table(header: Sequence[str], lines: Iterable[Iterable[Any]]) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "\n".join(f"<tr>{''.join(f'<td>{_text(v)}</td>' for v in line)}</tr>" for line in lines)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return escape("" if value is None else str(value))
