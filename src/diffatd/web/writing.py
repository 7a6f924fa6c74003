"""The POST routes. Each takes its arguments as one JSON object."""

from collections.abc import Callable
from typing import Any

import numpy as np

from diffatd.base.checks import UNCHANGED, Unchanged
from diffatd.base.errors import InputError
from diffatd.base.remarks import keeping_remarks
from diffatd.campaign import history, rows
from diffatd.campaign.reopening import closed_since
from diffatd.campaign.words import counted
from diffatd.formats.tables.roles import Choice
from diffatd.search import inputs, typed
from diffatd.search.access import reading
from diffatd.search.finding import sites_named
from diffatd.search.lists import sites_for
from diffatd.search.maps import area_mask, unpriced
from diffatd.space.space import Spot
from diffatd.web.handles import Handles
from diffatd.web.reading import status
from diffatd.web.uploads import Upload, uploaded

Reply = dict[str, Any]


def ask(
    handles: Handles, *, n: int = 1, team: str | None = None, resume: bool = False
) -> list[rows.Row]:
    """New cells; or with `resume`, the team's oldest pending cell if it has one."""
    if resume and n != 1:
        raise InputError("resume gives one cell, so leave n out.")
    cells = [handles.slow.ask(team=team)] if resume else handles.slow.ask_batch(n, team=team)
    return inputs.requests(handles.quick, cells)


def route(
    handles: Handles, *, cost_budget: float, team: str | None = None, home: bool = False
) -> Reply:
    planned, space = handles.slow.ask_route(cost_budget, team=team, home=home), handles.quick.space
    path = [space.describe(spot) for spot in planned.path]
    return {
        "cells": inputs.requests(handles.quick, planned.cells),
        "path": path,
        "cost": planned.cost,
    }


def tell(
    handles: Handles,
    *,
    outcome: float | str | dict[str, Any],
    effort: float | None = None,
    earlier: bool = False,
    row: int | None = None,
    col: int | None = None,
    lon: float | None = None,
    lat: float | None = None,
    id: str | None = None,
    content: list[Any] | None = None,
    image: Upload | None = None,
    cost: float | None = None,
    team: str | None = None,
    note: str | None = None,
    repeat: bool = False,
    detection: float | None = None,
    visit: int | None = None,
    when: float | str | None = None,
) -> Reply:
    cell = inputs.place(handles.quick.space, row, col, lon, lat, id=id)
    pixels = _pixels(handles, cell, content, image)
    handles.quick.tell(
        cell,
        outcome=outcome,
        effort=effort,
        earlier=earlier,
        content=pixels,
        cost=cost,
        team=team,
        note=note,
        repeat=repeat,
        detection=detection,
        visit=visit,
        when=typed.time(when),
    )
    return status(handles)


def amend(
    handles: Handles,
    *,
    row: int | None = None,
    col: int | None = None,
    lon: float | None = None,
    lat: float | None = None,
    id: str | None = None,
    outcome: float | str | dict[str, Any] | None = None,
    effort: float | None = None,
    content: list[Any] | None = None,
    image: Upload | None = None,
    cost: float | None = None,
    note: str | None = None,
    detection: float | None = None,
    visit: int | None = None,
    team: str | None = None,
    when: float | str | None = None,
) -> Reply:
    cell = inputs.place(handles.quick.space, row, col, lon, lat, id=id)
    pixels = _pixels(handles, cell, content, image)
    before = _visits(handles, cell)
    handles.quick.amend(
        cell,
        outcome=outcome,
        effort=effort,
        content=pixels,
        cost=cost,
        note=note,
        detection=detection,
        visit=visit,
        team=team,
        when=typed.time(when),
    )
    return status(handles) | {"changed": _visits(handles, cell) is not before}


def sheet(
    handles: Handles,
    *,
    file: Upload,
    team: str | None = None,
    amend: bool = False,
    repeat: bool = False,
    earlier: bool = False,
    limit: float | None = None,
    encoding: str | None = None,
) -> Reply:
    how: Any = {"amend": amend, "repeat": repeat, "earlier": earlier, "limit": limit}
    with uploaded(file) as path:
        counts, text = inputs.tell_sheet(handles.quick, path, team=team, encoding=encoding, **how)
    return status(handles) | counts | {"message": text}


def add(handles: Handles, *, file: Upload, encoding: str | None = None) -> Reply:
    """Sites from a table."""
    with uploaded(file) as path, keeping_remarks() as remarks:
        more, _ = sites_for(handles.quick, path, Choice(), encoding)
        handles.quick.add_sites(more)
    said = f"Added {counted(more.size, 'site')}."
    return status(handles) | {"message": " ".join([said, *remarks])}


def release(
    handles: Handles,
    *,
    row: int | None = None,
    col: int | None = None,
    lon: float | None = None,
    lat: float | None = None,
    id: str | None = None,
    team: str | None = None,
) -> Reply:
    """One place, or all of a team's. The team `""` has those that were asked for with none."""
    search = handles.quick
    spot = inputs.place_if_named(search.space, row, col, lon, lat, None, None, id)
    if (spot is None) == (team is None):
        raise InputError(f"Name either one {search.space.noun}, or a team to release all of its.")
    with reading(search) as now:
        asked, team = list(now.ledger.pending.values()), now.ledger.team_named(team)
    spots = [spot] if spot else [one.cell for one in asked if one.cell and (one.team or "") == team]
    search.release(spots)
    return status(handles) | {"released": len(spots)}


def undo(
    handles: Handles,
    *,
    row: int | None = None,
    col: int | None = None,
    lon: float | None = None,
    lat: float | None = None,
    id: str | None = None,
) -> Reply:
    space = handles.quick.space
    events = handles.quick.undo(inputs.place_if_named(space, row, col, lon, lat, None, None, id))
    return status(handles) | {"undone": [rows.event_row(space, event) for event in events]}


def exclude(
    handles: Handles,
    *,
    top: int | None = None,
    left: int | None = None,
    bottom: int | None = None,
    right: int | None = None,
    id: str | None = None,
    ids: list[Any] | None = None,
) -> Reply:
    search, area = handles.quick, area_of(handles, (top, left, bottom, right), id, ids)
    before = np.count_nonzero(search.excluded)
    reply = _closing(handles, lambda: search.exclude(area))
    return reply | {"closed": int(np.count_nonzero(search.excluded) - before)}


def include(
    handles: Handles,
    *,
    top: int | None = None,
    left: int | None = None,
    bottom: int | None = None,
    right: int | None = None,
    id: str | None = None,
    ids: list[Any] | None = None,
) -> Reply:
    """A rectangle gives back only what was excluded during the search."""
    search, area = handles.quick, area_of(handles, (top, left, bottom, right), id, ids)
    with reading(search) as now:
        wanted = area_mask(area, search.space).ravel()
        before = np.count_nonzero(wanted & now.ledger.excluded)
        opened = wanted & closed_since(now.ledger, "excluded") if wanted.sum() > 1 else wanted
        search.include(opened.reshape(search.space.map_shape))
        kept = np.count_nonzero(wanted & now.ledger.excluded)
    message = f"Opened {counted(int(before - kept), search.space.noun)}."
    message += f" {kept:,} were excluded when the search was made, and stay so." * bool(kept)
    return status(handles) | {"message": message}


def barrier(
    handles: Handles, *, top: int, left: int, bottom: int, right: int, lift: bool = False
) -> Reply:
    """Add a rectangle to the barriers, or lift those in it that were set during the search."""
    search, area = handles.quick, area_of(handles, (top, left, bottom, right), None)
    with reading(search) as now:
        if lift and area.sum() > 1:
            area &= closed_since(now.ledger, "blocked").reshape(area.shape)
        if lift and (gaps := area & unpriced(now.maps, search.space)).any():
            area &= ~gaps
            if not (area & search.barriers).any():
                raise InputError("The map of travel has no price there, so it stays a barrier.")
        barriers = np.where(area, not lift, search.barriers)
        return _closing(handles, lambda: search.set_barriers(barriers))


def travel(
    handles: Handles,
    *,
    travel: float | None = None,
    cost: float | None = None,
    row: int | None = None,
    col: int | None = None,
    lon: float | None = None,
    lat: float | None = None,
    id: str | None = None,
    team: str | None = None,
) -> Reply:
    """A place is the new start, of one team or of any."""
    spot = inputs.place_if_named(handles.quick.space, row, col, lon, lat, None, None, id)
    if team and not spot:
        raise InputError("Name the place where the team now starts.")
    start: Any = {team: spot} if spot else None
    return _closing(handles, lambda: handles.quick.set_travel(travel, cost=cost, start=start))


def extend(handles: Handles, *, n: int = 0, cost_budget: float = 0) -> Reply:
    handles.quick.extend(n, cost_budget=cost_budget)
    return status(handles)


def goal(
    handles: Handles,
    *,
    goal: str | list[Any] | dict[str, Any] | None = None,
    threshold: float | dict[str, Any] | Unchanged | None = UNCHANGED,
) -> Reply:
    """A `threshold` of null removes it."""
    old = handles.quick.status().get("threshold")
    handles.quick.set_goal(goal=goal, threshold=threshold)  # type: ignore[arg-type]
    reply = status(handles)
    gone = isinstance(old, float) and reply["threshold"] is None
    return reply | {"message": f"The threshold of {old:g} is removed." if gone else ""}


def _visits(handles: Handles, spot: Spot) -> object:
    with reading(handles.quick) as now:
        return now.ledger.visits.get(spot.index)


def _closing(handles: Handles, close: Callable[[], None]) -> Reply:
    """Says which pending places that took away."""
    with reading(handles.quick) as now:
        ledger, known = now.ledger, len(now.ledger.events)
        close()
        new = [event.number for event in ledger.events[known:] if event.cell is None]
        taken = [
            asked for n in new if n in ledger.undoable for asked in ledger.undoable[n].requests
        ]
    return status(handles) | {
        "withdrawn": [ledger.space.describe(one.cell) | {"team": one.team} for one in taken],
        "message": f"This withdrew {history.whose(taken)}." * bool(taken),
    }


def area_of(
    handles: Handles, sides: tuple[Any, Any, Any, Any], id: str | None, ids: list[Any] | None = None
) -> Any:
    """A site or several, or a rectangle with both of its corners."""
    if ids is not None:
        if not ids or {*sides, id} != {None} or {*map(type, ids)} - {str, int}:
            raise InputError("ids must be a list of sites' ids, with no other place beside it.")
        return sites_named(handles.quick.space, list(map(str, ids)))
    if handles.quick.sites or id is not None:
        return [inputs.place(handles.quick.space, *sides, id=id)]
    if None in sides:
        raise InputError(f"{('top', 'left', 'bottom', 'right')[sides.index(None)]} is missing.")
    grid = handles.quick.grid
    rows, cols = map(sorted, zip(grid.at(sides[:2]), grid.at(sides[2:]), strict=True))
    mask = np.zeros((grid.rows, grid.cols), bool)
    mask[rows[0] : rows[1] + 1, cols[0] : cols[1] + 1] = True
    return mask


def _pixels(handles: Handles, cell: Spot, content: Any, image: Any) -> Any:
    if content is not None and image is not None:
        raise InputError("Give the content as numbers or as an image, not both.")
    if image is None:
        return None if content is None else _typed(content, handles.quick.settings()["dtype"])
    with uploaded(image) as path:
        return inputs.content(path, handles.quick.grid, cell)


def _typed(content: Any, dtype: str | None) -> Any:
    """JSON's numbers have no dtype, so they take the prior's where they fit it."""
    try:
        values = np.array(content, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError("The content must be rows of numbers, all of one length.") from None
    with np.errstate(invalid="ignore", over="ignore"):
        typed = values.astype(dtype or np.uint8)
    return typed if typed.dtype.kind == "f" or np.array_equal(typed, values) else values


ROUTES: list[Callable[..., Any]] = [
    ask,
    route,
    tell,
    amend,
    sheet,
    add,
    release,
    undo,
    exclude,
    include,
    barrier,
    travel,
    goal,
    extend,
]
