"""The POST routes of a search for one target. A time or a length may be text with its unit."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from diffatd.base.errors import InputError
from diffatd.base.remarks import keeping_remarks
from diffatd.campaign.pursuit import motion_of
from diffatd.campaign.words import chances_now
from diffatd.search import typed
from diffatd.search.access import reading
from diffatd.web.handles import Handles
from diffatd.web.reading import status
from diffatd.web.uploads import Upload, uploaded
from diffatd.web.writing import Reply, area_of


def motion(
    handles: Handles,
    *,
    drift: str | None = None,
    currents: Upload | None = None,
    spread: str | None = None,
    walker: bool | None = None,
    since: str | None = None,
) -> Reply:
    if drift and currents:
        raise InputError("Give a drift or a file of currents, not both.")
    with ExitStack() as stack, reading(handles.quick) as now:
        flow = stack.enter_context(uploaded(currents)) if currents else drift
        new = typed.motion(now.ledger.space, motion_of(now.ledger), flow, spread, walker, since)
        if new is None:
            raise InputError("Give a drift, currents, a spread, walker or since.")
        handles.quick.set_motion(new)
    return status(handles)


def advance(handles: Handles, *, time: float | str) -> Reply:
    handles.quick.advance(typed.time(time) or 0)
    reply = status(handles)
    return reply | {"message": chances_now(reply)}


def track(
    handles: Handles,
    *,
    file: Upload | None = None,
    points: list[Any] | None = None,
    segment: str | None = None,
    width: float | str | None = None,
    detection: float | None = None,
    team: str | None = None,
    cost: float | None = None,
    when: float | str | None = None,
    repeat: bool = False,
) -> Reply:
    """Ground that was swept: a track, a polygon or a segment."""
    if sum(given is not None for given in (file, points, segment)) != 1 or (segment and width):
        raise InputError("Give a file or points, or else a segment, which has no width.")
    search = handles.quick
    said: dict[str, Any] = {"detection": detection, "team": team, "cost": cost, "repeat": repeat}
    said["when"] = typed.time(when)
    with ExitStack() as stack, keeping_remarks() as remarks:
        if segment is None:
            source = points if file is None else stack.enter_context(uploaded(file))
            wide = typed.length("width", width, search.space)
            new = search.tell_track(source, width=wide, **said)
        else:
            new = search.tell_segment(segment, **said)
    what = f"segment {segment}" if segment else "the polygon" if width is None else "the track"
    return _recorded(handles, what, new, remarks)


def clue(
    handles: Handles,
    *,
    file: Upload | None = None,
    top: int | None = None,
    left: int | None = None,
    bottom: int | None = None,
    right: int | None = None,
    id: str | None = None,
    ids: list[Any] | None = None,
    factor: float | None = None,
    radius: float | str | None = None,
    when: float | str | None = None,
    note: str | None = None,
) -> Reply:
    search, sides = handles.quick, (top, left, bottom, right)
    if (file is None) == ({*sides, id} == {None} and ids is None):
        raise InputError("Give either a clue's file, or its area.")
    with ExitStack() as stack, keeping_remarks() as remarks:
        if file is None:
            given = area_of(handles, sides, id, ids)
        else:
            given = typed.clue_in(stack.enter_context(uploaded(file)), search.space, factor)
        reach = typed.length("radius", radius, search.space)
        new = search.add_clue(given, factor=factor, radius=reach, when=typed.time(when), note=note)
    return _recorded(handles, "the clue", new, remarks)


def divide(handles: Handles, *, file: Upload) -> list[Reply]:
    with uploaded(file) as path:
        handles.quick.set_segments(path)
    return handles.quick.table("segments")


def assign(handles: Handles, *, team: str | None = None) -> Reply:
    name = handles.quick.ask_segment(team=team)
    return next(row for row in handles.quick.table("segments") if row["segment"] == name)


def unassign(handles: Handles, *, segment: str) -> Reply:
    handles.quick.release_segment(segment)
    return status(handles)


def _recorded(handles: Handles, what: str, new: bool, remarks: list[str]) -> Reply:
    message = " ".join([typed.recorded(handles.quick, what, new), *remarks])
    return status(handles) | {"recorded": int(new), "message": message}


ROUTES: list[Callable[..., Any]] = [motion, advance, track, clue, divide, assign, unassign]
