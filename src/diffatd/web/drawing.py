"""The GET routes under /page/, which serve the page alone and may change with it."""

import io
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
from PIL import Image
from starlette.responses import Response

from diffatd.base.arrays import finite
from diffatd.base.checks import one_of, whole_number
from diffatd.base.errors import InputError
from diffatd.campaign import history, rows, undoing
from diffatd.campaign.bounds import side_of
from diffatd.campaign.events import Measurement
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.paths import pending_paths
from diffatd.campaign.reopening import closed_since
from diffatd.campaign.segments import segments_of
from diffatd.campaign.several import Several
from diffatd.campaign.words import found_unit, motion_text, seeks_best, whether_to_stop
from diffatd.search import access, ranking
from diffatd.search.backdrops import backdrop, backdrops, colour_sets
from diffatd.search.finding import sites_named
from diffatd.search.reasons import why_chosen
from diffatd.search.summary import hits_of, numbers_of
from diffatd.space.grid import Grid
from diffatd.space.space import Spot
from diffatd.views.maps import MOST_DOTS, revealed, thinned
from diffatd.views.style import team_colours
from diffatd.views.tradeoff import tradeoff_of
from diffatd.web import reading
from diffatd.web.handles import Handles

Reply = dict[str, Any]


def layout(handles: Handles) -> Reply:
    """The map's frame and the sites that are drawn, which change only with the `edition`."""
    edition, space, placing = _edition(handles), handles.quick.space, handles.layout
    reply: Reply = {"noun": space.noun, "on_earth": space.on_earth, "frame": None, "grid": None}
    reply |= {"looks": handles.looks is not None, "edition": edition}
    if placing:
        reply["frame"] = asdict(placing.frame) | {"values": placing.frame.values.tolist()}
    if isinstance(space, Grid):
        reply["grid"] = {"shape": space.shape, "cell": space.cell}
    elif placing:
        reply["dots"] = _marks(handles, _dots(handles).tolist())
    return reply


def view(handles: Handles, *, at: int | None = None, calls: int = 100) -> Reply:
    """All that the page draws, short of the forecast, with so many of the latest `calls`."""
    events, search = len(handles.quick.events), handles.at(at)
    with access.reading(search) as now:
        ledger, status, told = now.ledger, search.status(), search.measurements
        hits, outcomes = hits_of(ledger), numbers_of(ledger)
        found = {one.cell.index for one, hit in zip(told, hits, strict=False) if hit}
        return {
            "name": handles.name,
            "events": events,
            "edition": _edition(handles),
            "visits_can_miss": ledger.outcome.can_miss,
            "takes_effort": ledger.outcome.takes_effort,
            "has_detection": ledger.settings.detection is not None,
            "status": status,
            "lead": ledger.outcome.lead if isinstance(ledger.outcome, Several) else None,
            "stopping": whether_to_stop(status),
            "measured": [
                [
                    *mark,
                    finite(outcomes[mark[0]]),
                    mark[0] in found,
                    ledger.visits[mark[0]][-1].team,
                ]
                for mark in _marks(handles, list(outcomes))
            ],
            "pending": [
                row | {"mark": mark}
                for row, mark in zip(
                    rows.rows_of(ledger, "pending"), _marks(handles, [*ledger.pending]), strict=True
                )
            ],
            "teams": _teams(handles, ledger, pending_paths(now.costs, ledger)),
            "teams_at_work": ledger.teams(),
            "costed": now.costs is not None,
            "segmented": bool(segments_of(ledger)),
            "backdrops": [*colour_sets(search), *backdrops(search)] if handles.layout else [],
            "curve": _hit_curve(told, hits) if seeks_best(status) else search.curve(),
            "curve_unit": found_unit(status, ledger.space.noun),
            "has_content": any(one.content is not None for one in told),
            "undo": _offer(ledger, undoing.last_change(ledger)),
            "redo": _offer(ledger, undoing.redoable(ledger)),
        } | _history(handles, at, whole_number("calls", calls))


def place(handles: Handles, *, index: int, at: int | None = None) -> Reply:
    """What the record says of it. That needs no model, and so comes at once."""
    search, spot = handles.at(at), spot_at(handles, index, at)
    with access.reading(search) as now:
        ledger = now.ledger
        last, asked = undoing.last_of(ledger, spot), ledger.pending.get(index)
        return reading.recorded(ledger, spot) | {
            "name": str(spot),
            "mark": _marks(handles, [index])[0],
            "barrier": bool(ledger.barriers[index]),
            "unreachable": bool(ledger.unreachable[index]),
            "excluded": bool(ledger.excluded[index]),
            "includable": bool(ledger.excluded[index] and closed_since(ledger, "excluded")[index]),
            "team": asked and asked.team,
            "order": asked and ledger.orders[asked.number],
            "chosen": _asking(ledger, spot) is not None,
            "undo": last and _offer(ledger, [last]),
        }


def standing(handles: Handles, *, index: int, at: int | None = None) -> Reply:
    return handles.summary(at).at(spot_at(handles, index, at))


def position(handles: Handles, *, index: int) -> rows.Row:
    return handles.quick.space.describe(spot_at(handles, index))


def find(handles: Handles, *, id: str) -> Reply:
    return {"mark": _marks(handles, [sites_named(handles.quick.space, [id])[0].index])[0]}


def within(handles: Handles, *, box: str) -> Reply:
    """The `ids` of the sites between two corners, each given by its steps across and down."""
    try:
        corners = np.array(box.split(","), float).reshape(2, 2)
    except ValueError:
        raise InputError(f"box must be four numbers, not {box!r:.40}.") from None
    if not ((sites := handles.quick.sites) and handles.layout):
        raise InputError("Only sites that have positions lie in a box.")
    steps = handles.layout.steps(np.arange(sites.size))
    inside = np.flatnonzero(((corners.min(0) <= steps) & (steps <= corners.max(0))).all(1))
    if not len(inside):
        raise InputError("There is no site in this area.")
    return {"ids": [str(sites[index]) for index in inside.tolist()]}


def why(handles: Handles, *, index: int, at: int | None = None) -> Reply:
    spot = spot_at(handles, index)
    with access.reading(handles.at(at)) as now:
        ledger = now.ledger
    if (first := _asking(ledger, spot)) is None:
        raise InputError(f"Nobody asked for {spot}, so it was not chosen.")
    call = history.calls(ledger.events[first:])[0]
    sentence = why_chosen(list(call), spot, handles.at(first), handles.summary(first))
    return {"sentence": sentence, "at": first}


def pursuit(handles: Handles, *, at: int | None = None) -> Reply | None:
    """Of one target. A line's points are steps across and down, with null where it breaks."""
    made = handles.summary(at)
    if not made.pursuit:
        return None

    def drawn(row: rows.Row, line: Any) -> Reply:
        points = line[:, ::-1].astype(float).round(2).tolist()
        return {"row": row, "line": [None if np.isnan(xy[0]) else xy for xy in points]}

    return {
        "motion": motion_text(made.settings.get("motion"), getattr(made.space, "metres", None)),
        "curve": made.pursuit.curve,
        "sweeps": [drawn(*sweep) for sweep in made.pursuit.sweeps],
        "clues": made.pursuit.clues,
        "segments": [drawn(*segment) for segment in made.pursuit.segments],
    }


def table(handles: Handles, *, which: str, most: int = 100, at: int | None = None) -> Reply:
    """The best of the `free` or the `measured` places, and the `total` that there are."""
    made = handles.summary(at)
    order = ranking.best_first(made, one_of("which", which, ("free", "measured")))
    best = order[: whole_number("most", most)].tolist()
    listed = zip(ranking.rows_of(made, best), _marks(handles, best), strict=True)
    return {"rows": [row | {"mark": mark} for row, mark in listed], "total": len(order)}


def ranked(handles: Handles, *, format: str) -> Response:
    """All the free places as a sheet, the most promising first."""
    data = ranking.sheet(handles.summary(None), one_of("format", format, ("csv", "xlsx")))
    return Response(data, media_type="application/octet-stream")


def tradeoff(handles: Handles, *, at: int | None = None) -> Reply | None:
    """With the `marks` of its points, and the `sides` of those with a bound, by their indices."""
    if not (made := tradeoff_of(handles.summary(at))):
        return None
    places = [point[0] for point in (*made.best, *made.others, *made.promising)]
    marks = dict(zip(places, _marks(handles, places), strict=True))
    sides = ((index, [side_of(x), side_of(y)]) for index, x, y in (*made.best, *made.others))
    return asdict(made) | {"marks": marks, "sides": {n: both for n, both in sides if any(both)}}


def legend(handles: Handles, *, name: str, at: int | None = None) -> Reply:
    return backdrop(handles.at(at), name).legend()


def picture(
    handles: Handles, *, layer: str, name: str | None = None, at: int | None = None
) -> Response:
    """A PNG of `revealed`, `excluded`, a `backdrop` by its name, or one of the forecast's layers.

    For sites it is one row, with a pixel for each that is drawn.
    """
    search, data = handles.at(at), io.BytesIO()
    dots = _dots(handles) if search.sites else None
    dots = dots if dots is None else dots[dots < search.space.size]  # Some came only later.
    pixels: Any
    if layer == "revealed":
        pixels = revealed(search.grid, search.measurements)
        pixels = np.zeros((1, 1, 4), np.uint8) if pixels is None else pixels
    elif layer == "excluded":
        closed, barriers = (
            thinned(mask) if dots is None else mask[None, dots]
            for mask in (search.excluded, search.barriers)
        )
        pixels = closed[..., None] * np.array([138, 143, 152, 255], np.uint8)
        pixels[barriers] = 127, 184, 216, 255
    else:
        maps: Any = (
            {layer: backdrop(search, name or "")}
            if layer == "backdrop"
            else handles.summary(at).maps
        )
        shown = maps[one_of("layer", layer, maps)]
        pixels = shown.picture() if dots is None else shown.colours(dots)[None]
    Image.fromarray(pixels).save(data, "png", compress_level=1)
    return Response(data.getvalue(), media_type="image/png")


def spot_at(handles: Handles, index: int, at: int | None = None) -> Spot:
    with access.reading(handles.at(at)) as now:
        space = now.ledger.space
    if space.size <= index < handles.quick.space.size:
        raise InputError("That site was added only later.")
    if not 0 <= index < space.size:
        raise InputError(f"index must be from 0 to {space.size - 1}, not {index}.")
    return space.from_index(index)


def _hit_curve(told: list[Measurement], hits: list[bool]) -> list[int]:
    """A place counts once, however many replicates it has."""
    seen, curve = set[int](), [0]
    for one, hit in zip(told, hits, strict=False):
        seen.update([one.cell.index] * hit)
        curve.append(len(seen))
    return curve


def _edition(handles: Handles) -> int:
    with access.reading(handles.quick) as now:
        return max((event.number + 1 for event, _ in now.ledger.additions), default=0)


def _dots(handles: Handles) -> Any:
    size = handles.quick.space.size
    return np.arange(0, size, size // MOST_DOTS + 1)


def _marks(handles: Handles, places: list[int]) -> list[list[Any]]:
    """Each one's index, and how far across and down the map it is."""
    index = np.array(places, np.intp).clip(0, handles.quick.space.size - 1)  # Or an undone one.
    steps = handles.layout.steps(index).round(3) if handles.layout else np.zeros((len(index), 2))
    return [[place, *at] for place, at in zip(places, steps.tolist(), strict=True)]


def _teams(handles: Handles, ledger: Ledger, paths: dict[str | None, list[Spot]]) -> list[Reply]:
    """Over open ground, a batch's path is the order of its places."""
    teams = []
    for team, colour in team_colours(ledger.known_teams()).items():
        stops = [index for index, asked in ledger.pending.items() if asked.team == team]
        path = [spot.index for spot in paths[team]] if team in paths else stops
        start = [spot.index for spot in [ledger.settings.starts.get(team)] if spot]
        marks = {"path": _marks(handles, path), "start": _marks(handles, start)}
        teams.append({"name": team, "colour": colour} | marks)
    return teams


def _offer(ledger: Ledger, call: history.Call) -> Reply | None:
    if not call:
        return None
    return {"event": call[-1].number, "kind": call[0].kind, "text": history.sentence(ledger, call)}


def _history(handles: Handles, at: int | None, most: int) -> Reply:
    """The latest calls, and the one that is being looked back at. They include later ones."""
    with access.reading(handles.quick) as now:
        ledger = now.ledger
        every = history.calls(ledger.events)
        shown = [call for call in every if at is None or call[0].number < at][-1:]
        listed = [
            {
                "end": call[-1].number + 1,
                "time": call[0].time,
                "text": history.sentence(ledger, call),
                "undo": _offer(ledger, undoing.in_force(ledger, call)),
            }
            for call in (*shown, *reversed(every[-most:]))
        ]
        return {
            "last": listed[0] if shown else None,
            "calls": listed[len(shown) :],
            "n_calls": len(every),
        }


def _asking(ledger: Ledger, spot: Spot) -> int | None:
    """The number of the first event of the call that last handed it out."""
    asks = (event for event in reversed(ledger.events) if event.kind == "asked")
    return next((event.first for event in asks if event.cell == spot), None)


ROUTES: list[Callable[..., Any]] = [
    *(layout, view, place, standing, position, find, within, tradeoff),
    *(why, pursuit, table, ranked, legend, picture),
]
