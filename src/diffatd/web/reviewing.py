"""The routes under /page/ that show a place, and that the review view judges it by."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette.responses import Response

from diffatd.base.errors import Exhausted, InputError
from diffatd.campaign import rows, undoing
from diffatd.search.access import reading
from diffatd.views.looks import CellLooks, PictureLooks, encoded
from diffatd.web.drawing import spot_at
from diffatd.web.handles import Handles

SIDES = range(32, 2049)
MOST_QUEUED = 64


def look(handles: Handles, *, index: int, side: int) -> Response:
    """A place is named by its index, so no request can name a file."""
    if handles.looks is None or side not in SIDES:
        raise InputError(f"It needs a search with pictures, and a side of up to {SIDES[-1]}.")
    picture = handles.looks.draw(spot_at(handles, index).index, side)
    small = picture.width * picture.height <= 2**18
    data, kind = encoded(picture, exact=small or not isinstance(handles.looks, PictureLooks))
    return Response(data, media_type=kind)


def queue(handles: Handles, *, n: int, team: str | None = None) -> list[rows.Row]:
    """The team's first pending places. More are handed out, as far as can be, to make up `n`."""
    if (lacking := min(n, MOST_QUEUED) - len(_waiting(handles, team))) > 0:
        with suppress(Exhausted):
            handles.slow.ask_batch(lacking, team=team)
    return _waiting(handles, team)


def judge(
    handles: Handles,
    *,
    index: int,
    outcome: float | str,
    team: str | None = None,
    visit: int | None = None,
) -> dict[str, Any]:
    """Gives the `event` that an undo must name. A cell's pixels go with it, if they are needed."""
    search, spot, content = handles.quick, spot_at(handles, index), None
    with reading(search) as now:
        if isinstance(handles.looks, CellLooks) and (
            now.settings.needs_content or now.settings.dtype
        ):
            content = handles.looks.content(index)
        search.tell(spot, outcome=outcome, content=content, team=team, visit=visit)
        last = undoing.last_of(now.ledger, spot)
        return {"event": last and last.number, "status": search.status()}


def _waiting(handles: Handles, team: str | None) -> list[rows.Row]:
    with reading(handles.quick) as now:
        ledger, team = now.ledger, now.ledger.team_named(team)
        listed = zip(ledger.pending, rows.rows_of(ledger, "pending"), strict=True)
        return [row | {"index": index} for index, row in listed if row["team"] == team][
            :MOST_QUEUED
        ]


GETS: list[Callable[..., Any]] = [look]
POSTS: list[Callable[..., Any]] = [queue, judge]
