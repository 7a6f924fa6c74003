"""The GET routes. None of them changes anything. `at` asks for the search after so many events."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.responses import HTMLResponse, Response

from diffatd import exports, tables
from diffatd.errors import one_of
from diffatd.views.report import report as report_html
from diffatd.web.desk import Desk


def status(desk: Desk) -> dict[str, Any]:
    # Counted first, so that a watcher who sees this count has missed nothing up to it.
    events = len(desk.quick.events)
    return desk.quick.status() | {"events": events}


def measurements(desk: Desk, *, team: str | None = None) -> list[tables.Row]:
    return desk.quick.table("measurements", team=team)


def pending(desk: Desk, *, team: str | None = None) -> list[tables.Row]:
    return desk.quick.table("pending", team=team)


def history(desk: Desk) -> list[tables.Row]:
    return desk.quick.table("history")


def forecast(desk: Desk, *, at: int | None = None) -> dict[str, Any]:
    made = desk.forecast(at)
    layers = {
        name: {"about": layer.about, "low": layer.low, "high": layer.high}
        for name, layer in made.layers.items()
    }
    why = made.why
    return {"unfound": why.unfound, "unfound_interval": why.unfound_interval, "layers": layers}


def cell(desk: Desk, *, row: int, col: int, at: int | None = None) -> dict[str, Any]:
    """Where a cell is, what is known of it, and why it ranks where it does."""
    search = desk.at(at)
    where, grid = search.grid.at((row, col)), search.grid
    visits = [tables.measurement_row(grid, m) for m in search.measurements if m.cell == where]
    known: dict[str, Any] = {"state": "excluded" if search.excluded[row, col] else "free"}
    if visits:
        known["state"] = "measured"
    elif where in search.pending:
        asked = next(e for e in reversed(search.events) if e.kind == "asked" and e.cell == where)
        known = {"state": "pending", "asked_at": asked.first}
    known["visits"] = visits
    return tables.cell_row(grid, where) | known | desk.forecast(at).at(where)


def export(
    desk: Desk, *, format: str, what: str | None = None, team: str | None = None
) -> Response:
    known = [suffix[1:] for suffix in (*exports.ROW_SUFFIXES, *exports.MAP_SUFFIXES)]
    maps = f".{one_of('format', format, known)}" in exports.MAP_SUFFIXES
    what = one_of("table", what or ("maps" if maps else "measurements"), (*tables.TABLES, "maps"))
    name = f"{what}.{format}"
    with tempfile.TemporaryDirectory() as folder:
        search = desk.slow if maps else desk.quick
        search.export(path := Path(folder, name), what=what, team=team)
        headers = {"content-disposition": f'attachment; filename="{name}"'}
        return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")


def report(desk: Desk) -> Response:
    return HTMLResponse(report_html(desk.quick, desk.name))


ROUTES: list[Callable[..., Any]] = [
    status,
    measurements,
    pending,
    history,
    forecast,
    cell,
    export,
    report,
]
