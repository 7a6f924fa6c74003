"""What users may do to a search. Each action refuses, or gives the events that record it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats
from diffatd.base.checks import Unchanged
from diffatd.base.errors import Exhausted, InputError, naming
from diffatd.campaign.costs import Costs, check_team, position
from diffatd.campaign.detection import check_countable
from diffatd.campaign.events import Event, Measurement
from diffatd.campaign.ledger import Ledger, place_of
from diffatd.campaign.pursuit import is_recent, time_of
from diffatd.campaign.settings import Entry, check_budget
from diffatd.campaign.several import Results, Several
from diffatd.campaign.words import listed
from diffatd.space.space import Spot, named


def tell(
    ledger: Ledger, costs: Costs | None, detection: Floats | None, entry: Entry, late: bool = False
) -> list[Event]:
    """A sheet comes `late`, so its cells may have been measured before they were withdrawn."""
    entry = spelt(ledger, entry)
    told, cell = entry.told, entry.told.cell
    if visits := _meant(ledger, entry):
        if any(says_nothing_new(told, old) for old in visits):
            return []
        if isinstance(told.outcome, Results) and _adds_to(told, visits[-1]):
            return amend(ledger, told, entry.visit or entry.asked_as)
        same = told.outcome == visits[-1].outcome
        if entry.visit:
            further = f"number this one {len(ledger.visits[cell.index]) + 1}"
            further += ", or for a sheet use `repeat`," * (ledger.settings.detection is None)
            raise InputError(
                f"Visit {entry.visit} to {named(cell)} is already recorded, with outcome "
                f"{visits[0].outcome:g}{' but other details' * same}; amend it to correct that, or "
                f"{further} if it was a further visit."
            )
        raise InputError(
            f"{_title(cell)} is already measured, with outcome {visits[-1].outcome:g}"
            f"{' but other details' if same else ''}; amend it to correct that (`amend` also takes "
            "a corrected sheet), or use `repeat` if this was a second visit."
        )
    asked = ledger.pending.get(cell.index)
    if late and not asked and ledger.blockings and ledger.unreachable[cell.index]:
        asked = ledger.withdrawn.get(cell.index)
    if ledger.excluded[cell.index] and not (late and (asked := ledger.withdrawn.get(cell.index))):
        raise InputError(
            f"{_title(cell)} is excluded; include it first if it was measured after all."
        )
    if not asked and ledger.blockings and ledger.space.has_ground and ledger.barriers[cell.index]:
        raise InputError(
            f"{_title(cell)} is a barrier; check the place, or lift the barrier first if it was "
            "measured after all."
        )
    if cell.index not in ledger.pending and not (ledger.left or told.earlier):
        raise Exhausted(no_budget(ledger))
    check_one_target(ledger, told)
    if told.detection is None and detection is not None:
        told = replace(told, detection=float(detection.flat[cell.index]))
    team = asked.team if asked and told.team is None else told.team
    if team is not None:
        check_team(ledger, team)
    told = replace(told, when=time_of(ledger, told.when, asked))
    cost = told.cost
    if cost is None and costs and not told.earlier:
        cost = asked.cost if asked else costs.of(cell, position(costs, ledger, team, planned=False))
        if cost == np.inf:  # The team got there somehow.
            cost = costs.of(cell, None)
    return [Event("told", cell, replace(told, cost=cost, team=team))]


def tell_many(
    ledger: Ledger,
    costs: Costs | None,
    detection: Floats | None,
    rows: Mapping[str, Entry],
    correct: bool,
) -> list[Event]:
    """`rows` are by their names in messages."""
    trial, replaced = ledger.copy(), defaultdict(list)
    for _, old in ledger.undoable.values():
        if old:
            replaced[old.cell].append(old)
    for name, entry in (_numbered(ledger, rows) if correct else rows).items():
        told = (entry := spelt(trial, entry)).told
        with naming(f"Nothing was recorded. {name}"):
            again = _meant(trial, entry, correct)
            if again and correct:
                events = amend(trial, told, entry.visit)
            elif again and any(says_nothing_new(told, old) for old in replaced[told.cell]):
                events = []  # A sheet that is told again may hold a value since amended.
            else:
                events = tell(trial, costs, detection, entry, late=True)
        for event in events:
            trial.apply(replace(event, number=len(trial.events)))
    return trial.events[len(ledger.events) :]


def amend(ledger: Ledger, told: Measurement, visit: int | None) -> list[Event]:
    """With no `visit`, the latest. An empty note removes the note."""
    if not (visits := ledger.visits.get(told.cell.index)):
        raise InputError(f"{_title(told.cell)} has no measurement to amend; tell it instead.")
    if visit and visit > len(visits):
        raise InputError(
            f"{_title(told.cell)} has {len(visits)} visit(s), and no visit {visit} to amend."
        )
    old = visits[(visit or len(visits)) - 1]
    told = replace(told, team=ledger.team_named(told.team))
    if told.when is not None:
        told = replace(told, when=time_of(ledger, told.when))
    if told.outcome is None:
        told = replace(told, outcome=old.outcome)
    elif isinstance(told.outcome, Results):
        told = replace(told, outcome=Results({**old.outcome, **told.outcome}))
    erased = told.note == "" and old.note is not None
    if told.note == "":
        old, told = replace(old, note=None), replace(told, note=None)
    if says_nothing_new(told, old) and not erased:
        return []
    check_one_target(ledger, told)
    given = {name: value for name, value in vars(told).items() if value is not None}
    earlier = None if visit == len(visits) else visit
    return [Event("amended", told.cell, replace(old, **given), visit=earlier)]


def other_visits(ledger: Ledger, entries: Iterable[Entry], events: Iterable[Event]) -> list[str]:
    """A sentence for each cell whose latest visit was amended, for want of a word on which."""
    amended = {event.cell for event in events if event.kind == "amended"}
    counts, sentences = Counter(entry.told.cell for entry in entries if not entry.visit), []
    for cell, count in counts.items():
        if cell in amended and count < len(visits := ledger.visits.get(cell.index, ())):
            sentences.append(
                f"{_title(cell)} has {len(visits)} visits, and only the last was amended; their "
                f"outcomes are now {listed([f'{told.outcome:g}' for told in visits])}. Give "
                "`visit` (--visit) to amend another."
            )
    return sentences


def still_open(
    asked: Sequence[Event], since: int, some_will_do: bool, ledger: Ledger
) -> list[Event]:
    """Requests that were chosen before others' events, if they can stand. Otherwise none."""
    there = (one for one in asked if place_of(one) < ledger.space.size)
    free, costed = [one for one in there if ledger.free[place_of(one)]], asked[0].cost is not None
    # Those would move the team's way, or give it a pending cell to resume.
    upset = any(
        (event.kind in ("blocked", "undone") and costed)
        or event.kind == "advanced"
        or (event.undoes is not None and ledger.events[event.undoes].kind == "added")
        or "costs" in (event.change or {})
        or (event.kind == "asked" and event.team == asked[0].team and (costed or len(asked) == 1))
        for event in ledger.events[since:]
    )
    too_dear = math.fsum(one.cost or 0 for one in asked) > ledger.cost_left + 1e-9
    if upset or too_dear or ledger.the_find:
        return []
    free = free[: ledger.left]
    return free if len(free) == len(asked) or (some_will_do and not costed) else []


def release(ledger: Ledger, cell: Spot) -> Event:
    if cell.index not in ledger.pending:
        remedy = "; undo its measurement first" if cell.index in ledger.visits else ""
        raise InputError(f"{_title(cell)} is not pending, so it cannot be released{remedy}.")
    return Event("released", cell)


def close(ledger: Ledger, area: NDArray[np.bool_], closed: bool) -> list[Event]:
    """Only the cells that change are recorded, so that an undo restores exactly those."""
    changed = np.flatnonzero(area.ravel() & (ledger.excluded != closed))
    return [Event("excluded" if closed else "included", area=changed)] if changed.size else []


def block(ledger: Ledger, barriers: NDArray[np.bool_]) -> list[Event]:
    for team, start in ledger.settings.starts.items():
        if barriers.flat[start.index]:
            raise InputError(
                f"The start{f' of team {team!r}' * bool(team)}, {named(start)}, is inside a "
                "barrier, which covers every cell that it touches; move one of them."
            )
    same = np.array_equal(barriers.ravel(), ledger.barriers)
    return [] if same else [Event("blocked", area=np.flatnonzero(barriers))]


def extend(ledger: Ledger, budget: int, cost: float) -> list[Event]:
    if not budget and not cost:
        raise InputError("Give a number of measurements, or a cost, to extend the search by.")
    if cost and ledger.cost_budget is None:
        raise InputError("This search has no cost budget to extend; extend its measurements.")
    revisits = len(ledger.measurements) - len(ledger.visits)
    check_budget(ledger.budget + budget, ledger.space, ledger.outcome, revisits)
    return [Event("extended", budget=budget or None, cost=cost or None)]


def aim(ledger: Ledger, goal: Any, threshold: Any) -> list[Event]:
    old = ledger.outcome
    if isinstance(threshold, Unchanged):  # A bar for high values says nothing of low ones.
        new = old.aimed(goal, None)
        threshold = old.threshold if new.goal == old.goal else None
        if isinstance(old, Several) and isinstance(new, Several) and new.aims:
            goal, bars = new.goal, (old.threshold or {}).items()
            threshold = {name: bar for name, bar in bars if goal.get(name) == old.goal[name]}
    elif isinstance(old, Several) and goal is None and isinstance(threshold, Mapping):
        threshold = (old.threshold or {}) | dict(threshold)
    aimed = old.aimed(goal, threshold)
    if ledger.settings.audit:
        check_countable(aimed)
    change = {"goal": aimed.goal, "threshold": aimed.threshold}
    return [] if aimed == ledger.outcome else [Event("changed", change=change)]


def relayer(ledger: Ledger, homes: Mapping[str, str | None]) -> list[Event]:
    """`homes` gives the part that holds each new layer, and None for each that is removed."""
    if unknown := [name for name, home in homes.items() if not (home or name in ledger.layers)]:
        raise InputError(
            f"There is no layer {unknown[0]!r} to remove; the layers are {list(ledger.layers)}."
        )
    new = {name: home for name, home in homes.items() if home != ledger.layers.get(name)}
    return [Event("changed", change={"layers": new})] if new else []


def undo(ledger: Ledger, cell: Spot | None, initial_events: int) -> list[Event]:
    """The whole last call, or one cell's last measurement. The `initial_events` stay."""
    changes = (ledger.events[n] for n in reversed(ledger.undoable) if n >= initial_events)
    last = next((e for e in changes if cell is None or (e.cell == cell and e.measurement)), None)
    if last is None:
        raise InputError(
            f"{_title(cell)} has no measurement to undo."
            if cell
            else "Nothing to undo; to take back an ask, release its cells."
        )
    undone = [last] if cell else [last, *takewhile(lambda e: e.first == last.first, changes)]
    return undo_all(ledger, undone)


def undo_all(ledger: Ledger, undone: Sequence[Event]) -> list[Event]:
    """Of one call, the last first. Cells handed out since may have taken what that needs back."""
    if not undone:
        raise InputError("That is already undone.")
    last, released = undone[0], [place_of(event) for event in undone if event.kind == "released"]
    for event, before in (pair for pair in ledger.additions if pair[0] in undone):
        later = ledger.events[event.number + len(undone) :]
        if any(
            (one.kind == "asked" and place_of(one) >= before.size) or one.number in ledger.undoable
            for one in later
        ):
            raise InputError("The search has built on the added sites, so they stay; exclude them.")
    overdrawn = last.kind == "extended" and last.cost and last.cost > ledger.cost_left + 1e-9
    taken = any(index in ledger.pending for index in released)
    told = (e for e in undone if e.kind == "told" and e.measurement and not e.measurement.earlier)
    freed = sum(not ledger.undoable[event.number].requests for event in told)
    if overdrawn or taken or (last.budget or len(released)) > ledger.left + freed:
        raise InputError(
            f"That change ({last.kind}) cannot be undone, as cells were handed out after it."
        )
    return [Event("undone", event.cell, undoes=event.number) for event in undone]


def no_budget(ledger: Ledger) -> str:
    if ledger.pending:
        return (
            f"The budget of {ledger.budget} is taken, with {len(ledger.pending)} cell(s) pending; "
            "tell or release those, or extend the budget."
        )
    return f"The budget of {ledger.budget} measurements is spent; extend it to go on."


def spelt(ledger: Ledger, entry: Entry) -> Entry:
    """With its team as the search spells it."""
    team = ledger.team_named(entry.told.team)
    return entry if team == entry.told.team else entry._replace(told=replace(entry.told, team=team))


def recent_visits(ledger: Ledger, told: Measurement) -> tuple[Measurement, ...]:
    """Those to its place that it may repeat. Unless time has passed, that is all of them."""
    index = told.cell.index
    pairs = zip(ledger.visits.get(index, ()), ledger.tellings(index), strict=True)
    return tuple(old for old, number in pairs if is_recent(ledger, number, old.when, told.when))


def _numbered(ledger: Ledger, rows: Mapping[str, Entry]) -> dict[str, Entry]:
    """Rows that give all of a cell's visits, and number none, stand for them in turn."""
    names, numbered = defaultdict(list), dict(rows)
    for name, entry in rows.items():
        if not (entry.repeat or entry.visit):
            names[entry.told.cell.index].append(name)
    for index, own in names.items():
        if len(own) == len(ledger.visits.get(index, ())):
            numbered |= {name: rows[name]._replace(visit=n) for n, name in enumerate(own, 1)}
    return numbered


def _meant(ledger: Ledger, entry: Entry, correct: bool = False) -> tuple[Measurement, ...]:
    """The recorded visits that an entry may be about. With none, it is a new one."""
    cell = entry.told.cell
    visits = ledger.visits.get(cell.index, ())
    if entry.visit is None:
        if entry.repeat:
            return ()
        if correct or not (asked := ledger.pending.get(cell.index)):
            return visits if correct or entry.asked_as else recent_visits(ledger, entry.told)
        if entry.asked_as:
            return visits[entry.asked_as - 1 : entry.asked_as]
        # A team that has been there is repeating itself, and not answering another's request.
        team = entry.told.team
        own = (old for old in recent_visits(ledger, entry.told) if old.team == team)
        return () if team in (None, asked.team) else tuple(own)
    if entry.visit > len(visits) + 1:
        raise InputError(
            f"{_title(cell)} has {len(visits)} visit(s), so its next is {len(visits) + 1}, not "
            f"{entry.visit}; number each one's visits 1, 2, 3 in the order that they are told."
        )
    return visits[entry.visit - 1 : entry.visit]


def check_one_target(ledger: Ledger, told: Measurement) -> None:
    if told.outcome and (find := ledger.the_find) and find.cell != told.cell:
        raise InputError(
            f"The one target was already found, at {named(find.cell)}; amend that to 0 first if "
            "it was a mistake."
        )


def _title(spot: Spot) -> str:
    name = named(spot)
    return name[0].upper() + name[1:]


def _adds_to(told: Measurement, old: Measurement) -> bool:
    """Whether it only gives outcomes that were missing, as when a second assay reports later."""
    return all(old.outcome.get(name, value) == value for name, value in told.outcome.items()) and (
        told.effort in (None, old.effort) and not told.outcome.keys() <= old.outcome.keys()
    )


def says_nothing_new(told: Measurement, old: Measurement) -> bool:
    known = vars(old)
    if isinstance(told.outcome, Results):
        told = replace(told, outcome=Results({**old.outcome, **told.outcome}))
    return all(
        new is None or np.array_equal(new, known[name])
        if name == "content"
        else new in (None, known[name])
        for name, new in vars(told).items()
        if name != "units"
    )
