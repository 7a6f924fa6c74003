"""A search's events as the calls that people made, and those in words."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger, place_of
from diffatd.campaign.rows import change_text, pursuit_text
from diffatd.campaign.words import counted, listed
from diffatd.space.space import Spot

Call = Sequence[Event]
VERBS = {"asked": "asked for", "told": "recorded"}
VERBS |= {"moved": "set", "clued": "added", "divided": "drew", "assigned": "took"}
VERBS |= {"unassigned": "gave back"}
SETTING_UP = {"changed", "blocked", "excluded", "included", "extended", "added"}


def calls(events: Sequence[Event]) -> list[Call]:
    return [list(group) for _, group in groupby(events, lambda event: event.first)]


def changes(ledger: Ledger) -> list[Call]:
    """The calls that changed the search's set-up after it was made, or took such a change back."""
    return [
        call
        for call in calls(ledger.events[ledger.settings.initial_events :])
        if (undone_by(ledger, call) or call)[0].kind in SETTING_UP
    ]


def sentence(ledger: Ledger, call: Call) -> str:
    """As in "North recorded 3 at (4, 5)"."""
    first = call[0]
    if first.undoes is not None:
        undone = undone_by(ledger, call)
        if undone[0].undoes is not None:
            return f"Redone: {sentence(ledger, undone_by(ledger, undone))}"
        return f"Undone: {sentence(ledger, undone)}"
    if first.kind == "released" and (told := [event for event in call if event.measurement]):
        return f"{sentence(ledger, told)}, and released {len(call) - len(told):,} that failed"
    teams = [team for team in _teams(ledger, call) if team]
    text = f"{VERBS.get(first.kind, first.kind)} {_what(ledger, call)}"
    if first.kind == "blocked":
        text = _barriers(ledger, first)
    if first.kind in ("excluded", "blocked") and first.number in ledger.undoable:
        taken = ledger.undoable[first.number].requests
        text += f", which withdrew {whose(taken)}" * bool(taken)
    if teams and first.kind in ("asked", "told", "swept", "assigned", "unassigned"):
        return f"{listed(teams, 3)} {text}"
    return text[0].upper() + text[1:] + f" ({listed(teams, 3)})" * bool(teams)


def whose(requests: Call) -> str:
    """As in "(4, 5) from north"."""
    teams = dict.fromkeys(asked.team for asked in requests)
    return "; ".join(
        listed([asked.cell for asked in requests if asked.team == team], 6)
        + f" from {team}" * bool(team)
        for team in teams
    )


def standing(ledger: Ledger, spot: Spot) -> str:
    """As in "(4, 5) is now 3"."""
    visits = ledger.visits.get(spot.index, ())
    said = [listed([f"{told.outcome:.10g}" for told in visits])] if visits else []
    said += ["pending"] * (spot.index in ledger.pending)
    return f"{spot} is now {' and '.join(said) or 'not measured'}"


def undone_by(ledger: Ledger, call: Call) -> Call:
    return [ledger.events[event.undoes] for event in reversed(call) if event.undoes is not None]


def _teams(ledger: Ledger, call: Call) -> list[str | None]:
    if call[0].kind == "released":
        taken = (ledger.undoable.get(event.number) for event in call)
        call = [asked for displaced in taken if displaced for asked in displaced.requests]
    return list(Counter((event.measurement or event).team for event in call))


def _barriers(ledger: Ledger, event: Event) -> str:
    """The event has all the barriers of its time, and people made only the difference."""
    before = ledger.events[: event.number]
    undone = {one.undoes for one in before}
    earlier = (
        one.area for one in before[::-1] if one.kind == "blocked" and one.number not in undone
    )
    old, new = np.zeros((2, ledger.space.size), bool)
    old[next(earlier, [])] = new[event.area] = True
    made, lifted = (_places(ledger, int(one.sum())) for one in (new & ~old, old & ~new))
    said = [f"made {made} a barrier"] * bool((new & ~old).any())
    said += [f"lifted the barrier on {lifted}"] * bool((old & ~new).any())
    return " and ".join(said) or "kept the barriers"


def _places(ledger: Ledger, count: int) -> str:
    return counted(count, ledger.space.noun)


def _what(ledger: Ledger, call: Call) -> str:
    first = call[0]
    if first.area is not None:
        return _places(ledger, len(first.area))
    if first.change:
        return f"the search: {change_text(first.change)}"
    if first.about or first.kind == "advanced":
        return pursuit_text(first)
    if first.kind == "extended":
        parts = [
            first.budget and f"{first.budget:,} measurements",
            first.cost and f"{first.cost:g} of cost",
        ]
        return f"the budget by {' and '.join(part for part in parts if part)}"
    if len(call) > 1:
        worths = [ledger.outcome.worth(e.measurement.outcome) for e in call if e.measurement]
        total = f", with {sum(worths):.10g} in all" * bool(worths and ledger.outcome.adds_up)
        return _places(ledger, len(set(map(place_of, call)))) + total
    if first.measurement is None:
        return str(first.cell)
    if first.kind == "told":
        return f"{first.measurement.outcome:.10g} at {first.cell}"
    displaced, new = ledger.undoable.get(first.number), first.measurement.outcome
    if displaced and displaced.measurement and displaced.measurement.outcome == new:
        return f"the details of {first.cell}"
    old = displaced and displaced.measurement and f" from {displaced.measurement.outcome:.10g}"
    return f"{first.cell}{old or ''} to {new:.10g}"
