"""The routes under /page/, which serve the page alone and may change with it."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from starlette.responses import Response

from diffatd.base.checks import one_of
from diffatd.campaign import rows
from diffatd.campaign.words import seeks_best
from diffatd.search.summary import hits_of
from diffatd.views.maps import revealed, thinned
from diffatd.web.handles import Handles


def view(handles: Handles, *, at: int | None = None) -> dict[str, Any]:
    """All that the page draws, short of the forecast."""
    events, search = len(handles.quick.events), handles.at(at)
    grid, told, last = search.grid, search.measurements, search.events[-1:]
    hits, status = hits_of(search), search.status()
    return {
        "name": handles.name,
        "events": events,
        "status": status,
        "grid": {"shape": grid.shape, "cell": grid.cell, "on_earth": grid.on_earth},
        "unit": grid.stage and grid.stage.unit,
        "measured": [
            (m.cell.row, m.cell.col, m.outcome, hit) for m, hit in zip(told, hits, strict=False)
        ],
        "pending": search.table("pending"),
        "costed": search.settings()["travel"] is not None,
        "curve": [0, *np.cumsum(hits).tolist()] if seeks_best(status) else search.curve(),
        "has_content": any(m.content is not None for m in told),
        "last": rows.event_row(grid, last[0]) if last else None,
    }


def position(handles: Handles, *, row: int, col: int) -> rows.Row:
    return handles.quick.grid.describe(handles.quick.grid.at((row, col)))


def picture(handles: Handles, *, layer: str, at: int | None = None) -> Response:
    """A PNG of `revealed`, `excluded`, or one of the forecast's layers."""
    search, data = handles.at(at), io.BytesIO()
    pixels: Any
    if layer == "revealed":
        pixels = revealed(search.grid, search.measurements)
        pixels = np.zeros((1, 1, 4), np.uint8) if pixels is None else pixels
    elif layer == "excluded":
        pixels = thinned(search.excluded)[..., None] * np.array([138, 143, 152, 255], np.uint8)
        pixels[thinned(search.barriers)] = 127, 184, 216, 255
    else:
        maps = handles.summary(at).maps
        pixels = maps[one_of("layer", layer, maps)].picture()
    Image.fromarray(pixels).save(data, "png", compress_level=1)
    return Response(data.getvalue(), media_type="image/png")


ROUTES: list[Callable[..., Any]] = [view, position, picture]
