"""The GET routes. None of them changes anything. `at` asks for the search after so many events."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from starlette.responses import HTMLResponse, Response

from diffatd.base.checks import one_of
from diffatd.campaign import rows
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.words import figures_of, learnt_detection, whether_to_stop
from diffatd.search import access, exports, inputs
from diffatd.search.reports import report_of
from diffatd.search.standings import RANKINGS
from diffatd.space.space import Spot
from diffatd.web.handles import Handles


def status(handles: Handles) -> dict[str, Any]:
    # Counted first, so that a watcher who sees this count has missed nothing up to it.
    events = len(handles.quick.events)
    return handles.quick.status() | {"events": events}


def measurements(handles: Handles, *, team: str | None = None) -> list[rows.Row]:
    return handles.quick.table("measurements", team=team)


def pending(handles: Handles, *, team: str | None = None) -> list[rows.Row]:
    return handles.quick.table("pending", team=team)


def segments(handles: Handles, *, team: str | None = None) -> list[rows.Row]:
    return handles.quick.table("segments", team=team)


def history(handles: Handles) -> list[rows.Row]:
    return handles.quick.table("history")


def forecast(handles: Handles, *, at: int | None = None) -> dict[str, Any]:
    made = handles.summary(at)
    layers = {
        name: {"about": layer.about, "low": layer.low, "high": layer.high}
        if layer.known
        else {"about": layer.about, "low": None, "high": None}
        for name, layer in made.maps.items()
    }
    return figures_of(made.unfound, made.unfound_interval) | {
        "guess": made.basis == "guess",
        "basis": made.basis,
        "detection": made.detection,
        "stopping": f"{whether_to_stop(made.status)} {learnt_detection(made.detection)}".strip(),
        "layers": layers,
        "effects": {name: asdict(effect) for name, effect in made.effects.items()},
    }


def cell(
    handles: Handles,
    *,
    row: int | None = None,
    col: int | None = None,
    id: str | None = None,
    at: int | None = None,
) -> dict[str, Any]:
    """Where a place is, what is known of it, and why it ranks where it does."""
    search = handles.at(at)
    spot = inputs.place(search.space, row, col, None, None, id=id)
    with access.reading(search) as now:
        known = recorded(now.ledger, spot)
    return known | handles.summary(at).at(spot)


def recorded(ledger: Ledger, spot: Spot) -> dict[str, Any]:
    visits = [rows.measurement_row(ledger.space, m) for m in ledger.visits.get(spot.index, ())]
    state = "measured" if visits else "excluded" if ledger.excluded[spot.index] else "free"
    known: dict[str, Any] = {"state": state}
    if asked := ledger.pending.get(spot.index):
        known = {"state": "pending", "asked_at": asked.first, "probe": asked.chance}
    return ledger.space.describe(spot) | known | {"visits": visits}


def export(
    handles: Handles, *, format: str, what: str | None = None, team: str | None = None
) -> Response:
    known = [suffix[1:] for suffix in (*exports.ROW_SUFFIXES, *exports.MAP_SUFFIXES)]
    maps = f".{one_of('format', format, known)}" in exports.MAP_SUFFIXES
    what = one_of(
        "table",
        what or ("maps" if maps else "measurements"),
        (*rows.TABLES, *RANKINGS, "segments", "maps"),
    )
    name = f"{what}.{format}"
    with tempfile.TemporaryDirectory() as folder:
        search = handles.slow if what in ("maps", "promising") else handles.quick
        search.export(path := Path(folder, name), what=what, team=team)
        return _download(path)


def backup(handles: Handles) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        handles.quick.backup(path := Path(folder, "backup.atd"))
        return _download(path)


def _download(path: Path) -> Response:
    headers = {"content-disposition": f'attachment; filename="{path.name}"'}
    return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")


def report(handles: Handles, *, backdrop: str | None = None) -> Response:
    return HTMLResponse(report_of(handles.quick, handles.name, backdrop, handles.looks))


ROUTES: list[Callable[..., Any]] = [
    status,
    measurements,
    pending,
    segments,
    history,
    forecast,
    cell,
    export,
    backup,
    report,
]
