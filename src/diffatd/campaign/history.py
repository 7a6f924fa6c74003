"""A search's events as the calls that people made: in words, and what may be undone or redone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from diffatd.base.errors import InputError
from diffatd.campaign import actions
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger, place_of
from diffatd.campaign.rows import change_text, pursuit_text
from diffatd.campaign.settings import Entry
from diffatd.campaign.words import listed
from diffatd.space.space import Spot

Call = Sequence[Event]
VERBS = {"asked": "asked for", "told": "recorded", "blocked": "set barriers on"}
VERBS |= {"moved": "set", "clued": "added", "divided": "drew", "assigned": "took"}
VERBS |= {"unassigned": "gave back"}


def calls(events: Sequence[Event]) -> list[Call]:
    return [list(group) for _, group in groupby(events, lambda event: event.first)]


def sentence(ledger: Ledger, call: Call) -> str:
    """As in "North recorded 3 at (4, 5)"."""
    first = call[0]
    if first.undoes is not None:
        return f"Undone: {sentence(ledger, _undone(ledger, call))}"
    teams = [team for team in _teams(ledger, call) if team]
    text = f"{VERBS.get(first.kind, first.kind)} {_what(ledger, call)}"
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


def last_change(ledger: Ledger) -> Call:
    """What a page's undo takes back. Unlike `actions.undo`, it counts an ask that is still open."""
    numbers = (n for n in reversed(ledger.undoable) if n >= ledger.settings.initial_events)
    number, asked = next(numbers, -1), next(reversed(ledger.pending.values()), None)
    if asked and asked.number > number and not _is_unwinding(ledger, asked):
        return [event for event in ledger.pending.values() if event.first == asked.first]
    if number < 0:
        return []
    first = ledger.events[number].first
    return [ledger.events[n] for n in range(first, number + 1) if n in ledger.undoable]


def last_of(ledger: Ledger, spot: Spot) -> Event | None:
    """The measurement or amendment that an undo of this place takes back."""
    changes = (ledger.events[number] for number in reversed(ledger.undoable))
    return next((event for event in changes if event.cell == spot and event.measurement), None)


def take_back(ledger: Ledger, spot: Spot | None, number: int) -> list[Event]:
    """Undo the last change, or a place's, only if it still ends with the event of this number."""
    last = last_change(ledger) if spot is None else list(filter(None, [last_of(ledger, spot)]))
    if not last or last[-1].number != number:
        raise InputError("Something else was changed meanwhile, so nothing was undone; look again.")
    if last[0].kind == "asked":
        return [Event("released", asked.cell) for asked in last]
    return actions.undo(ledger, spot, ledger.settings.initial_events)


def redoable(ledger: Ledger) -> Call:
    """What the latest undo took back, unless that was redone or something else has changed."""
    waiting: list[Call] = []
    for call in calls(ledger.events):
        if call[0].kind == "undone":
            waiting.append(_undone(ledger, call))
        elif waiting and list(map(_bare, call)) == list(map(_bare, waiting[-1])):
            waiting.pop()
        elif call[0].kind != "asked":
            waiting.clear()
    return waiting[-1] if waiting else []


def redo(ledger: Ledger, number: int) -> list[Event]:
    """Record it again, only if it still ends with the event of this number."""
    if not (call := redoable(ledger)) or call[-1].number != number:
        raise InputError("Something else was changed meanwhile, so nothing was redone; look again.")
    trial = ledger.copy()
    for event in call:  # Places and budget may have been handed out since.
        asked = trial.pending.get(event.cell.index) if event.cell else None
        if asked and asked.number > event.number and event.kind != "amended":
            raise InputError(f"Redoing that would now take {whose([asked])}; release it first.")
        if event.kind == "told" and event.measurement:
            actions.tell(trial, None, None, Entry(event.measurement, True), late=True)
        elif event.kind == "released" and event.cell:
            actions.release(trial, event.cell)
        trial.apply(replace(event, number=len(trial.events)))
    return list(call)


def _is_unwinding(ledger: Ledger, asked: Event) -> bool:
    """Whether changes have been undone since, so that the one before them is next."""
    undone = (event.undoes for event in ledger.events[asked.number :] if event.undoes is not None)
    return any(ledger.events[number].kind != "released" for number in undone)


def _undone(ledger: Ledger, call: Call) -> Call:
    return [ledger.events[event.undoes] for event in reversed(call) if event.undoes is not None]


def _bare(event: Event) -> tuple[object, ...]:
    area = None if event.area is None else event.area.tobytes()
    return replace(event, number=0, first=0, time=0), area, event.change


def _teams(ledger: Ledger, call: Call) -> list[str | None]:
    if call[0].kind == "released":
        taken = (ledger.undoable.get(event.number) for event in call)
        call = [asked for displaced in taken if displaced for asked in displaced.requests]
    return list(Counter((event.measurement or event).team for event in call))


def _what(ledger: Ledger, call: Call) -> str:
    first, noun = call[0], ledger.space.noun
    if first.area is not None:
        return f"{len(first.area):,} {noun}{'s' * (len(first.area) != 1)}"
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
        outcomes = [event.measurement.outcome for event in call if event.measurement]
        total = f", with {sum(outcomes):.10g} in all" * bool(outcomes and ledger.outcome.adds_up)
        return f"{len({place_of(event) for event in call}):,} {noun}s{total}"
    if first.measurement is None:
        return str(first.cell)
    if first.kind == "told":
        return f"{first.measurement.outcome:.10g} at {first.cell}"
    displaced, new = ledger.undoable.get(first.number), first.measurement.outcome
    if displaced and displaced.measurement and displaced.measurement.outcome == new:
        return f"the details of {first.cell}"
    old = displaced and displaced.measurement and f" from {displaced.measurement.outcome:.10g}"
    return f"{first.cell}{old or ''} to {new:.10g}"
