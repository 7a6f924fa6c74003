"""Taking back any call of a search's history, and making it again."""

from collections.abc import Hashable
from dataclasses import replace

from diffatd.base.errors import Exhausted, InputError
from diffatd.campaign import actions
from diffatd.campaign.events import Event
from diffatd.campaign.history import Call, calls, sentence, undone_by, whose
from diffatd.campaign.ledger import Ledger, place_of
from diffatd.space.space import Spot


def in_force(ledger: Ledger, call: Call) -> Call:
    """What is left of it to take back: an ask's open requests, or the changes that stand."""
    if call[0].kind == "asked":
        return [asked for asked in ledger.pending.values() if asked.first == call[0].first]
    if call[0].undoes is not None or call[0].number < ledger.settings.initial_events:
        return []
    return [event for event in call if event.number in ledger.undoable]


def last_change(ledger: Ledger) -> Call:
    """What a page's undo takes back. Unlike `actions.undo`, it counts an ask that is still open."""
    numbers = (n for n in reversed(ledger.undoable) if ledger.events[n].undoes is None)
    number, asked = next(numbers, -1), next(reversed(ledger.pending.values()), None)
    if asked and asked.number > number and not _is_unwinding(ledger, asked):
        number = asked.number
    return in_force(ledger, _call_of(ledger, number)) if number >= 0 else []


def last_of(ledger: Ledger, spot: Spot) -> Event | None:
    """The measurement or amendment that an undo of this place takes back."""
    changes = (ledger.events[number] for number in reversed(ledger.undoable))
    return next((event for event in changes if event.cell == spot and event.measurement), None)


def take_back(ledger: Ledger, spot: Spot | None, number: int) -> list[Event]:
    """Undo a call, or a place's last change, if what stands of it ends with this event."""
    if spot is not None:
        call: Call = list(filter(None, [last_of(ledger, spot)]))
    else:
        known = 0 <= number < len(ledger.events)
        call = in_force(ledger, _call_of(ledger, number)) if known else []
    if not call or call[-1].number != number:
        raise InputError("Something else was changed meanwhile, so nothing was undone; look again.")
    if call[0].kind == "asked":
        return [Event("released", asked.cell, undoes=asked.number) for asked in reversed(call)]
    if later := _resting_on(ledger, call):
        said = sentence(ledger, in_force(ledger, _call_of(ledger, later.number)) or [later])
        raise InputError(f"A later change rests on that one, so undo it first: {said}.")
    return actions.undo_all(ledger, call[::-1])


def redoable(ledger: Ledger) -> Call:
    """What the latest undo took back, if it can be made again as things are now."""
    call = _last_undone(ledger)
    try:
        return call if call and _again(ledger, call) else []
    except (InputError, Exhausted):
        return []


def redo(ledger: Ledger, number: int) -> list[Event]:
    """Record it again, only if it still ends with the event of this number."""
    if not (call := _last_undone(ledger)) or call[-1].number != number:
        raise InputError("Something else was changed meanwhile, so nothing was redone; look again.")
    return _again(ledger, call)


def _call_of(ledger: Ledger, number: int) -> Call:
    first, end = ledger.events[number].first, number + 1
    while end < len(ledger.events) and ledger.events[end].first == first:
        end += 1
    return ledger.events[first:end]


def _resting_on(ledger: Ledger, call: Call) -> Event | None:
    """The latest change that would lose its meaning without the call."""
    given = set[Hashable]().union(*map(_gives, call))
    later = (ledger.events[n] for n in reversed(ledger.undoable) if n > call[-1].number)
    return next((event for event in later if not given.isdisjoint(_needs(event))), None)


def _gives(event: Event) -> set[Hashable]:
    match event.kind:
        case "told" | "amended":
            return {("result", place_of(event))}
        case "moved" | "advanced":
            return {"time"}
        case "divided":
            return {"segments"}
    return _subjects(event)


def _needs(event: Event) -> set[Hashable]:
    """A further visit needs nothing of the one before it, but a correction does."""
    needs = _subjects(event)
    if event.kind == "amended":
        needs.add(("result", place_of(event)))
    if event.kind == "divided" or event.about.get("segment"):
        needs.add("segments")
    if event.kind in ("moved", "advanced") or (event.measurement or event).when:
        needs.add("time")
    return needs


def _subjects(event: Event) -> set[Hashable]:
    """What it sets, so that the next change of the same builds on it."""
    change = event.change or {}
    if event.kind == "blocked" or "costs" in change:
        return {"costs"}
    if event.area is not None:
        return set(event.area.tolist())
    if event.kind == "released":
        return {("request", place_of(event))}
    if segment := event.about.get("segment"):
        return {("segment", segment)}
    if "layers" in change:
        return {("layer", name) for name in change["layers"]}
    return {event.kind} if event.kind == "extended" else set(change)


def _last_undone(ledger: Ledger) -> Call:
    """Unless that was redone, or something else has changed.

    Undos wait in a stack only while they go back in order, as only then do redos restore all.
    """
    waiting, standing, in_order = list[Call](), dict[int, None](), True
    for call in calls(ledger.events):
        if call[0].undoes is not None:
            undone = undone_by(ledger, call)
            if undone[0].undoes is not None:  # An ask is handed out again.
                del waiting[-1:]
                continue
            latest = undone[0].kind == "asked" or next(reversed(standing)) == undone[-1].number
            if not (latest and in_order):
                waiting.clear()
            in_order = latest
            for event in undone:
                standing.pop(event.number, None)
            waiting.append(undone)
        elif call[0].kind != "asked":
            again = waiting and list(map(_bare, call)) == list(map(_bare, waiting[-1]))
            del waiting[-1 if again else 0 :]
            standing |= dict.fromkeys(event.number for event in call)
    return waiting[-1] if waiting else []


def _again(ledger: Ledger, call: Call) -> list[Event]:
    """Places and budget may have been handed out since. That an area is closed is no bar."""
    if call[0].kind == "asked":
        numbers = {asked.number for asked in call}
        changes = (ledger.events[number] for number in ledger.undoable)
        return actions.undo_all(ledger, [event for event in changes if event.undoes in numbers])
    trial = ledger.copy()
    for event in call:
        asked = trial.pending.get(event.cell.index) if event.cell else None
        if asked and asked.number > event.number and event.kind != "amended":
            raise InputError(f"Redoing that would now take {whose([asked])}; release it first.")
        earlier = event.measurement and event.measurement.earlier
        if event.kind == "told" and not (asked or trial.left or earlier):
            raise Exhausted(actions.no_budget(trial))
        if event.kind == "released" and event.cell:
            actions.release(trial, event.cell)
        if event.measurement:
            actions.check_one_target(trial, event.measurement)
        trial.apply(replace(event, number=len(trial.events)))
    return [_of_its_visit(ledger, event) for event in call]


def _of_its_visit(ledger: Ledger, event: Event) -> Event:
    """A correction of the latest visit must name it, if another has come since."""
    if event.kind != "amended" or event.visit:
        return event
    undo = next(one for one in ledger.events[event.number :] if one.undoes == event.number)
    tellings = ledger.tellings(place_of(event))
    since = sum(event.number < number < undo.number for number in tellings)
    return replace(event, visit=len(tellings) - since) if since else event


def _is_unwinding(ledger: Ledger, asked: Event) -> bool:
    """Whether changes have been undone since, so that the one before them is next."""
    undone = (event.undoes for event in ledger.events[asked.number :] if event.undoes is not None)
    return any(ledger.events[number].kind not in ("asked", "released") for number in undone)


def _bare(event: Event) -> tuple[object, ...]:
    area = None if event.area is None else event.area.tobytes()
    return replace(event, number=0, first=0, time=0), area, event.change
