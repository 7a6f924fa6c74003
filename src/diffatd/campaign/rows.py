"""A search as plain values: its status, settings, curve and tables."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import accumulate
from operator import or_
from typing import Any

import numpy as np

from diffatd.base.arrays import distinct
from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.base.headings import heading_for
from diffatd.base.packing import Arrays
from diffatd.campaign.events import Event, Measurement
from diffatd.campaign.front import front_of, ranked
from diffatd.campaign.ledger import Ledger, place_of
from diffatd.campaign.settings import Settings
from diffatd.campaign.several import Several, plain
from diffatd.campaign.words import counted, goal_text, listed
from diffatd.space.grid import Cell
from diffatd.space.space import Space

Row = dict[str, Any]
TABLES = ("measurements", "pending", "history", "finds")
BOX = ("left", "top", "right", "bottom")


def status(settings: Settings, ledger: Ledger, done: bool) -> Row:
    return {
        "measured": ledger.measured,
        "pending": len(ledger.pending),
        "found": ledger.found,
        "budget": ledger.budget,
        "done": done,
        "free": int(np.count_nonzero(ledger.free)),
        "excluded": int(np.count_nonzero(ledger.excluded)),
        "unreachable": int(np.count_nonzero(ledger.unreachable & ~ledger.excluded)),
        "spent": ledger.spent,
        "reserved": ledger.reserved,
        "cost_budget": ledger.cost_budget,
        **settings.space.extent(),
        "policy": settings.policy["name"],
        "outcomes": settings.outcomes,
        "layers": list(ledger.layers),
        **({"earlier_results": ledger.n_earlier} if ledger.n_earlier else {}),
    } | ({} if settings.outcomes in ("share", "count", "detection") else _best(ledger))


def _best(ledger: Ledger) -> Row:
    outcomes, kind, space = ledger.outcomes(), ledger.outcome, ledger.space
    row: Row = {"goal": kind.goal, "threshold": kind.threshold, "best": None, "best_at": None}
    row["seeks_best"], best = kind.seeks_best, list[int]()
    if isinstance(kind, Several):
        row["seeking"] = kind.sought
        front = front_of(kind, outcomes) if kind.seeks_best else []
        if len(kind.objectives) > 1:
            row["front"] = [space.describe(space.from_index(index)) for index in front]
        else:
            best, outcomes = front[:1], {index: outcomes[index][kind.lead] for index in front[:1]}
    elif outcomes and not isinstance(kind.goal, tuple):
        best = ranked(kind, outcomes)[:1]
    for index in best:
        row |= {"best": plain(outcomes[index]), "best_at": space.describe(space.from_index(index))}
    return row


def settings_of(settings: Settings, prior: str | None, maps: Arrays) -> Row:
    starts = {team: settings.space.key(at) for team, at in settings.starts.items()}
    cost = "map" if maps["cost"].ndim else float(maps["cost"])
    return {
        "policy": settings.policy["name"],
        "options": settings.policy.get("options", {}),
        "first_budget": settings.budget,
        "outcomes": settings.outcomes,
        "prior": prior,
        "dtype": settings.dtype,
        "hint": "hint" in maps,
        "cost": None if settings.travel is None else cost,
        "travel": settings.ground or list(settings.axes) or settings.travel,
        "first_cost_budget": settings.cost_budget,
        "start": starts,
        "seed": settings.seed,
        "first_layers": list(settings.layers),
        "earlier": bool(settings.earlier),
        "detection": settings.detection,
        "n_targets": settings.n_targets,
        "audit": settings.audit or None,
    } | (
        {}
        if settings.outcome.adds_up and not isinstance(settings.outcome, Several)
        else {"first_goal": settings.goal, "first_threshold": settings.threshold}
    )


def curve(ledger: Ledger) -> list[float]:
    """A further visit moves its place's outcome, as in `found`."""
    found, visits, kind = [0.0], defaultdict[int, list[Measurement]](list), ledger.outcome
    if isinstance(kind, Several) and not kind.aims:
        seen = accumulate((kind.seen(told.outcome) for told in ledger.measurements), or_)
        return [0.0, *map(float, map(len, seen))]
    for told in ledger.measurements:
        earlier = visits[told.cell.index]
        before = kind.worth(kind.at_place(earlier)) if earlier else 0
        earlier.append(told)
        found.append(found[-1] + (kind.worth(kind.at_place(earlier)) - before))
    return found


def best_curve(ledger: Ledger) -> list[float]:
    """The best place's outcome after each measurement. A replicate may make that worse."""
    kind, visits = ledger.outcome, defaultdict[int, list[Measurement]](list)
    places, curve, best = dict[int, float](), [], -math.inf
    for told in ledger.measurements:
        visits[index := told.cell.index].append(told)
        value = kind.at_place(visits[index])
        if isinstance(kind, Several):  # Only places that pass can be the best.
            value = value.get(kind.lead, math.nan) if kind.passes(value) else math.nan
        was_best, places[index] = places.get(index) == best, max(-math.inf, kind.sign * value)
        best = max(places.values()) if was_best else max(best, places[index])
        curve.append(kind.sign * best if best > -math.inf else math.nan)
    return curve


def rows_of(ledger: Ledger, what: str, team: str | None = None) -> list[Row]:
    """The rows of one of `TABLES`, for one team or for all."""
    space = ledger.space
    if (team := ledger.team_named(team)) is not None and team not in (teams := ledger.teams()):
        raise InputError(f"No cell has gone to team {team!r}; the teams are {sorted(teams)}.")
    if one_of("table", what, (*TABLES, "best", "promising")) == "history":
        rows = [event_row(space, event) for event in ledger.events]
    elif what == "finds":
        rows = _finds(ledger)
    elif what == "pending":
        rows, totals = [], defaultdict[int, float](float)
        for ask in ledger.pending.values():
            rows.append(_request_row(ledger, ask))
            totals[ask.first] += ask.cost or 0
            if ask.cost is not None and (ask.route or ledger.settings.ground or ledger.blockings):
                rows[-1] |= {"leg_cost": _tidy(ask.cost), "running_cost": _tidy(totals[ask.first])}
    else:
        rows, visits = [], Counter[int]()
        for order, told in enumerate(ledger.measurements, start=1):
            rows.append({"order": order} | measurement_row(space, told))
            if ledger.settings.detection:
                visits[told.cell.index] += 1
                rows[-1] |= {"visit": visits[told.cell.index], "detection": told.detection}
    return [row for row in rows if team is None or row.get("team") == team]


def outcome_columns(settings: Settings) -> list[str]:
    if not isinstance(settings.outcomes, dict):
        return ["outcome"]
    return [heading_for(name, "outcome") for name in settings.outcomes]


def columns_of(settings: Settings, what: str, rows: Sequence[Row]) -> list[str]:
    """Of a table as a file. That of the pending places is a sheet to fill in."""
    space = settings.space
    if what not in TABLES:
        return list(dict.fromkeys(key for row in rows for key in row)) or ["order"]
    names = outcome_columns(settings)
    shared = [*space.describe(space.from_index(0)), "team", *names, "cost", "note"]
    if what == "finds":
        return ["order", *shared, *BOX * space.has_ground]
    more = ["visit", "detection"] * bool(settings.detection)
    more += [key for key in ("effort", "earlier") if any(key in row for row in rows)]
    if what != "measurements" and settings.audit:
        more.append("probe")
    more += ["when"] * any("when" in row for row in rows)
    more += ["leg_cost", "running_cost"] * any("leg_cost" in row for row in rows)
    if what == "history":
        return ["number", "time", "kind", *shared, "budget", "cells", "undoes", *more]
    known = ["order", *shared, *more]
    own = dict.fromkeys(key for row in rows for key in row if key not in known)  # The sites' own.
    return [*known, *own] if what == "pending" else known


def _finds(ledger: Ledger) -> list[Row]:
    """A row for each place, the best first. With no threshold, values give their best tenth, and
    several outcomes their front."""
    kind, outcomes, rows = ledger.outcome, ledger.outcomes(), list[Row]()
    best = ranked(kind, outcomes)
    if not kind.seeks_best:
        best = [index for index in best if kind.worth(outcomes[index]) > 0]
    else:
        best = (
            front_of(kind, outcomes) if isinstance(kind, Several) else best[: -(-len(best) // 10)]
        )
    for index in best:
        told = ledger.visits[index][-1]
        row = {"order": len(rows) + 1} | measurement_row(ledger.space, told)
        rows.append(row | {"outcome": plain(outcomes[index])})
        if isinstance(told.cell, Cell):  # In pixels. The right and bottom lie just outside.
            down, across = told.cell.window
            rows[-1] |= zip(BOX, (across.start, down.start, across.stop, down.stop), strict=True)
    return rows


def _request_row(ledger: Ledger, ask: Event) -> Row:
    row = {"order": ledger.orders[ask.number]} | ledger.space.describe(ask.cell)
    row["team"] = ask.team
    if ledger.settings.detection:
        row["visit"] = len(ledger.visits.get(place_of(ask), ())) + 1
    return row | ({"probe": ask.chance} if ask.chance else {})


def _tidy(cost: float) -> float:
    return float(f"{cost:.8g}")


def place_key(row: Row) -> tuple[Any, ...]:
    """The same for all the rows of one place."""
    return row.get("id"), row.get("row"), row.get("col")


def measurement_row(space: Space, told: Measurement) -> Row:
    details = {"team": told.team, "outcome": plain(told.outcome), "cost": told.cost}
    details["note"], given = told.note, vars(told)
    own = {key: given[key] for key in ("detection", "effort", "earlier") if given[key]}
    own |= {} if told.when is None else {"when": told.when}
    return space.describe(told.cell) | details | own


def flat(rows: Iterable[Row]) -> list[Row]:
    """With a column for each of several outcomes, as in `yield` or `expected yield`."""

    def columns(key: str, value: Any) -> Iterable[tuple[str, Any]]:
        if not isinstance(value, dict):
            return [(key, value)]
        return (
            (heading_for(name, key) if key == "outcome" else f"{key} {name}", one)
            for name, one in value.items()
        )

    return [dict(pair for item in row.items() for pair in columns(*item)) for row in rows]


def event_row(space: Space, event: Event) -> Row:
    time = datetime.fromtimestamp(event.time, UTC).isoformat(timespec="seconds")
    row: Row = {"number": event.number, "time": time, "kind": event.kind}
    row |= {name: getattr(event, name) for name in ("team", "cost", "budget", "undoes")}
    row |= {key: n for key, n in (("visit", event.visit), ("probe", event.chance)) if n}
    if event.area is not None:
        row["cells"] = len(event.area)
    if event.change or event.about:
        row["note"] = change_text(event.change) if event.change else pursuit_text(event)
    if "index" in event.arrays:
        row["cells"] = len(distinct(event.arrays["index"]))
    row |= {} if event.when is None else {"when": event.when}
    if event.measurement:
        return row | measurement_row(space, event.measurement)
    return row | (space.describe(event.cell) if event.cell else {})


def pursuit_text(event: Event) -> str:
    """What an event about one target or added sites is of, as in "the track north.gpx"."""
    about = event.about
    match event.kind:
        case "added":
            return counted(about["sites"], "site")
        case "moved":
            return "a walker" if about["walker"] else "a new motion"
        case "advanced":
            return f"the time to {event.when:g}"
        case "clued":
            factor = f", {about['factor']:g} times as likely" if about["factor"] is not None else ""
            return f"a clue{factor}" + f": {about['note']}" * bool(about["note"])
        case "divided":
            return counted(len(about["segments"]), "segment")
        case "swept" if "width" in about or not about.get("segment"):
            kind = "track" if "width" in about else "polygon"
            return f"the {kind} {about['name']}" if about["name"] else f"a {kind}"
    return f"segment {about['segment']}"


def change_text(change: Mapping[str, Any]) -> str:
    if "goal" in change:
        goal, threshold = (goal_text(change[key]) for key in ("goal", "threshold"))
        return f"goal {goal}, threshold {threshold}"
    if "costs" in change:
        teams = [team or "any team" for team, _ in change.get("starts", ())]
        return f"set the start of {listed(teams)}" if teams else "set the costs"
    homes = change.get("layers") or {"the hint": change["hint"]}
    return ", ".join(f"{'set' if home else 'removed'} {name}" for name, home in homes.items())
