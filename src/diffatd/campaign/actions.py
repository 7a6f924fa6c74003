"""What users may do to a search. Each action refuses, or gives the events that record it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import Exhausted, InputError, naming
from diffatd.campaign.costs import Costs, check_team, position
from diffatd.campaign.events import Event, Measurement
from diffatd.campaign.ledger import Ledger, place_of
from diffatd.campaign.settings import check_budget
from diffatd.space.space import Spot, named


def tell(
    ledger: Ledger, costs: Costs | None, told: Measurement, repeat: bool, late: bool = False
) -> list[Event]:
    """A sheet comes `late`, so its cells may have been measured before they were withdrawn."""
    cell, visits = told.cell, ledger.visits.get(told.cell.index, ())
    if visits and not repeat:
        if any(_says_nothing_new(told, old) for old in visits):
            return []
        same = told.outcome == visits[-1].outcome
        raise InputError(
            f"{_title(cell)} is already measured, with outcome {visits[-1].outcome:g}"
            f"{' but other details' if same else ''}; amend it to correct that (`amend` also takes "
            "a corrected sheet), or use `repeat` if this was a second visit."
        )
    asked = ledger.pending.get(cell.index)
    if ledger.excluded[cell.index] and not (late and (asked := ledger.withdrawn.get(cell.index))):
        raise InputError(
            f"{_title(cell)} is excluded; include it first if it was measured after all."
        )
    if cell.index not in ledger.pending and not ledger.left:
        raise Exhausted(no_budget(ledger))
    team = asked.team if asked and told.team is None else told.team
    if team is not None:
        check_team(costs, team)
    cost = told.cost
    if cost is None and costs:
        cost = asked.cost if asked else costs.of(cell, position(costs, ledger, team, planned=False))
    return [Event("told", cell, replace(told, cost=cost, team=team))]


def tell_many(
    ledger: Ledger, costs: Costs | None, rows: Mapping[str, tuple[Measurement, bool]], correct: bool
) -> list[Event]:
    """`rows` gives each measurement by its name, with whether it is a further visit."""
    trial, replaced = ledger.copy(), defaultdict(list)
    for _, old in ledger.undoable.values():
        if old:
            replaced[old.cell].append(old)
    for name, (told, repeat) in rows.items():
        again = told.cell.index in trial.visits and not repeat
        with naming(f"Nothing was recorded. {name}"):
            if again and correct:
                events = amend(trial, told)
            elif again and any(_says_nothing_new(told, old) for old in replaced[told.cell]):
                events = []  # A sheet that is told again may hold a value since amended.
            else:
                events = tell(trial, costs, told, repeat, late=True)
        for event in events:
            trial.apply(replace(event, number=len(trial.events)))
    return trial.events[len(ledger.events) :]


def amend(ledger: Ledger, told: Measurement, keep_outcome: bool = False) -> list[Event]:
    if told.cell.index not in ledger.visits:
        raise InputError(f"{_title(told.cell)} has no measurement to amend; tell it instead.")
    old = ledger.visits[told.cell.index][-1]
    if keep_outcome:
        told = replace(told, outcome=old.outcome)
    if _says_nothing_new(told, old):
        return []
    given = {name: value for name, value in vars(told).items() if value is not None}
    return [Event("amended", told.cell, replace(old, **given))]


def release(ledger: Ledger, cell: Spot) -> Event:
    if cell.index not in ledger.pending:
        remedy = "; undo its measurement first" if cell.index in ledger.visits else ""
        raise InputError(f"{_title(cell)} is not pending, so it cannot be released{remedy}.")
    return Event("released", cell)


def close(ledger: Ledger, area: NDArray[np.bool_], closed: bool) -> list[Event]:
    """Only the cells that change are recorded, so that an undo restores exactly those."""
    changed = np.flatnonzero(area.ravel() & (ledger.excluded != closed))
    return [Event("excluded" if closed else "included", area=changed)] if changed.size else []


def extend(ledger: Ledger, budget: int, cost: float) -> list[Event]:
    if not budget and not cost:
        raise InputError("Give a number of measurements, or a cost, to extend the search by.")
    if cost and ledger.cost_budget is None:
        raise InputError("This search has no cost budget to extend; extend its measurements.")
    revisits = len(ledger.measurements) - len(ledger.visits)
    check_budget(ledger.budget + budget, ledger.space, revisits)
    return [Event("extended", budget=budget or None, cost=cost or None)]


def aim(ledger: Ledger, goal: str | None, threshold: float | None) -> list[Event]:
    aimed = ledger.outcome.aimed(goal, threshold)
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
    # Cells handed out since then may have taken what the undo needs back.
    released = [place_of(event) for event in undone if event.kind == "released"]
    overdrawn = last.kind == "extended" and last.cost and last.cost > ledger.cost_left + 1e-9
    taken = any(index in ledger.pending for index in released)
    if overdrawn or taken or (last.budget or len(released)) > ledger.left:
        raise InputError(
            f"The last change ({last.kind}) cannot be undone, as cells were handed out after it."
        )
    return [Event("undone", event.cell, undoes=event.number) for event in undone]


def no_budget(ledger: Ledger) -> str:
    if ledger.pending:
        return (
            f"The budget of {ledger.budget} is taken, with {len(ledger.pending)} cell(s) pending; "
            "tell or release those, or extend the budget."
        )
    return f"The budget of {ledger.budget} measurements is spent; extend it to go on."


def _title(spot: Spot) -> str:
    name = named(spot)
    return name[0].upper() + name[1:]


def _says_nothing_new(told: Measurement, old: Measurement) -> bool:
    known = vars(old)
    return all(
        new is None or np.array_equal(new, known[name])
        if name == "content"
        else new in (None, known[name])
        for name, new in vars(told).items()
    )
