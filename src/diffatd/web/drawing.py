"""The routes under /page/, which serve the page alone and may change with it."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from starlette.responses import Response

from diffatd import tables
from diffatd.errors import one_of
from diffatd.views.layers import revealed, thinned
from diffatd.web.desk import Desk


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
        "last": tables.event_row(grid, last[0]) if last else None,
    }


def position(desk: Desk, *, row: int, col: int) -> tables.Row:
    return tables.cell_row(desk.quick.grid, desk.quick.grid.at((row, col)))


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


ROUTES: list[Callable[..., Any]] = [view, position, picture]
