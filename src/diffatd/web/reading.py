"""The GET routes. None of them changes anything. `at` asks for the search after so many events."""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from starlette.responses import HTMLResponse, Response

from diffatd import exports
from diffatd.errors import one_of
from diffatd.views.layers import revealed, thinned
from diffatd.views.report import report as report_html
from diffatd.web.desk import Desk


def status(desk: Desk) -> dict[str, Any]:
    # Counted first, so that a watcher who sees this count has missed nothing up to it.
    events = len(desk.quick.events)
    return desk.quick.status() | {"events": events}


def measurements(desk: Desk, *, team: str | None = None) -> list[exports.Row]:
    return desk.quick.table("measurements", team=team)


def pending(desk: Desk, *, team: str | None = None) -> list[exports.Row]:
    return desk.quick.table("pending", team=team)


def history(desk: Desk) -> list[exports.Row]:
    return desk.quick.table("history")


def view(desk: Desk, *, at: int | None = None) -> dict[str, Any]:
    """All that the page draws, short of the forecast."""
    events, search = len(desk.quick.events), desk.at(at)
    grid, told, last = search.grid, search.measurements, search.events[-1:]
    return {
        "name": desk.name,
        "events": events,
        "status": search.status(),
        "grid": {"shape": grid.shape, "cell": grid.cell, "on_earth": grid.on_earth},
        "measured": [(m.cell.row, m.cell.col, m.outcome) for m in told],
        "pending": search.table("pending"),
        "costed": search.settings()["travel"] is not None,
        "curve": search.curve(),
        "has_content": any(m.content is not None for m in told),
        "last": exports.event_row(grid, last[0]) if last else None,
    }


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
    visits = [exports.measurement_row(grid, m) for m in search.measurements if m.cell == where]
    state = (
        "pending"
        if where in search.pending
        else "excluded"
        if search.excluded[row, col]
        else "free"
    )
    known: dict[str, Any] = {"state": "measured" if visits else state, "visits": visits}
    if asked := next((ask for ask in search.requests if ask.cell == where), None):
        known["asked_at"] = min(ask.number for ask in search.requests if ask.time == asked.time)
    return exports.cell_row(grid, where) | known | desk.forecast(at).at(where)


def position(desk: Desk, *, row: int, col: int) -> exports.Row:
    return exports.cell_row(desk.quick.grid, desk.quick.grid.at((row, col)))


def picture(desk: Desk, *, layer: str, at: int | None = None) -> Response:
    """A PNG of `revealed`, `excluded`, or one of the forecast's layers."""
    search, data = desk.at(at), io.BytesIO()
    pixels: Any
    if layer == "revealed":
        pixels = revealed(search)
        pixels = np.zeros((1, 1, 4), np.uint8) if pixels is None else pixels
    elif layer == "excluded":
        pixels = thinned(search.excluded)[..., None] * np.array([138, 143, 152, 255], np.uint8)
    else:
        layers = desk.forecast(at).layers
        pixels = layers[one_of("layer", layer, layers)].picture()
    Image.fromarray(pixels).save(data, "png", compress_level=1)
    return Response(data.getvalue(), media_type="image/png")


def export(
    desk: Desk, *, format: str, what: str = "measurements", team: str | None = None
) -> Response:
    known = [suffix[1:] for suffix in (*exports.ROW_SUFFIXES, *exports.MAP_SUFFIXES)]
    name = f"{one_of('table', what, exports.TABLES)}.{one_of('format', format, known)}"
    with tempfile.TemporaryDirectory() as folder:
        search = desk.slow if f".{format}" in exports.MAP_SUFFIXES else desk.quick
        search.export(path := Path(folder, name), what=what, team=team)
        headers = {"content-disposition": f'attachment; filename="{name}"'}
        return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")


def report(desk: Desk) -> Response:
    return HTMLResponse(report_html(desk.quick, desk.name))


ROUTES: list[Callable[..., Any]] = [
    *(status, measurements, pending, history, forecast, cell, export, report),
    *(view, position, picture),
]
