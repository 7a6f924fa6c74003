"""What only a search for one target can record: its motion, time, swept ground and clues."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import numpy as np

from diffatd.base.checks import amount
from diffatd.base.errors import InputError
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.motion import Motion, check_reach
from diffatd.space.space import Space

DIGITS = 9  # Of a time, so that three steps of 0.1 come to 0.3.
When = float | datetime


def check_one_target(ledger: Ledger, what: str) -> None:
    if not ledger.settings.n_targets:
        raise InputError(
            f"{what} needs the chances of one target; make the search with n_targets=1 "
            "(--n-targets 1)."
        )


def check_on_grid(ledger: Ledger, what: str) -> None:
    check_one_target(ledger, what)
    if not ledger.space.has_ground:
        raise InputError(f"{what} needs a grid, and the search has a list of sites.")


def motion_in(event: Event) -> Motion:
    since = event.about.get("since")
    return Motion(
        event.arrays["drift"],
        event.arrays["spread"],
        walker=event.about["walker"],
        since=datetime.fromisoformat(since) if since else None,
    )


def motion_of(ledger: Ledger) -> Motion | None:
    events = of_kind(ledger, "moved")
    return motion_in(events[-1]) if events else None


def since_of(ledger: Ledger) -> datetime | None:
    """The date and time at which the search's time is 0."""
    events = of_kind(ledger, "moved")
    since = events[-1].about.get("since") if events else None
    return datetime.fromisoformat(since) if since else None


def settings_of(ledger: Ledger) -> dict[str, Any]:
    """The present motion as plain values, if there is one."""
    if not (events := of_kind(ledger, "moved")):
        return {}
    drift, spread = (events[-1].arrays[name] for name in ("drift", "spread"))
    plain = {"drift": "map" if drift.ndim > 1 else drift.tolist(), "spread": spread.tolist()}
    return {"motion": plain | dict(events[-1].about)}


def of_kind(ledger: Ledger, kind: str) -> list[Event]:
    return [event for event in ledger.pursuit if event.kind == kind]


def move(ledger: Ledger, motion: Motion) -> list[Event]:
    """From now on."""
    check_on_grid(ledger, "Motion")
    if not isinstance(motion, Motion):
        raise InputError(f"motion must be a diffatd.Motion, not {motion!r:.40}.")
    _check_currents(motion, ledger.space)
    check_reach(motion, 1)
    known = since_of(ledger)
    if motion.since and known and motion.since != known and ledger.clock:
        raise InputError(f"The search's time already counts from {known}; leave `since` out.")
    since = motion.since or known
    about = {"walker": motion.walker, "since": since and since.isoformat()}
    arrays = {"drift": motion.drift, "spread": np.array(motion.spread)}
    event = Event("moved", when=ledger.clock, about=about, arrays=arrays)
    return [] if any(is_same(event, old) for old in of_kind(ledger, "moved")[-1:]) else [event]


def advance(ledger: Ledger, time: When) -> list[Event]:
    """By a length of time, or to a date and time."""
    motion = _motion(ledger)
    if isinstance(time, datetime):
        until = hours(ledger, time)
    else:
        until = round(ledger.clock + _forwards(time), DIGITS)
    if until < ledger.clock:
        raise InputError(
            f"Time cannot run backwards, and {time} is before the search's time of "
            f"{ledger.clock:g}; undo an advance that was a mistake."
        )
    check_reach(motion, until - (of_kind(ledger, "moved")[-1].when or 0))
    return [Event("advanced", when=until)] if until > ledger.clock else []


def time_of(ledger: Ledger, when: When | None, asked: Event | None = None) -> float | None:
    """When a result counts: as it says, or when it was asked for, or now. None with no motion."""
    if when is None:
        return (ledger.clock_at(asked.number) if asked else ledger.clock) if ledger.moves else None
    _motion(ledger)
    time = hours(ledger, when) if isinstance(when, datetime) else amount("when", when)
    if not 0 <= (time := round(time, DIGITS)) <= ledger.clock:
        raise InputError(
            f"when must be from 0 to the search's time of {ledger.clock:g}, not {time:g}"
            + "; advance the search first." * (time > 0)
            + "; that is before the search began." * (time < 0)
        )
    return time


def hours(ledger: Ledger, moment: datetime) -> float:
    if (since := since_of(ledger)) is None:
        raise InputError(
            "The search does not know when its time began; give its motion a `since` (--since), "
            "or give a length of time."
        )
    return round((moment.timestamp() - since.timestamp()) / 3600, DIGITS)


def is_recent(ledger: Ledger, number: int, then: float | None, when: float | None) -> bool:
    """Whether a result that looks like this event's may be that one, sent again.

    Once time has passed, to search the same ground again is a new thing.
    """
    return ledger.clock_at(number) == ledger.clock if when is None else when == (then or 0)


def is_same(new: Event, old: Event) -> bool:
    names: Iterable[str] = new.arrays.keys() - {"when"}
    return new.about == old.about and all(
        np.array_equal(new.arrays[name], old.arrays[name]) for name in names
    )


def _motion(ledger: Ledger) -> Motion:
    check_on_grid(ledger, "Time")
    if (motion := motion_of(ledger)) is None:
        raise InputError(
            "The target stays put, so time makes no difference; give it a motion first, with "
            "`set_motion` (--drift, --spread)."
        )
    return motion


def _forwards(time: float) -> float:
    if isinstance(time, int | float) and time < 0:
        raise InputError(
            f"Time cannot run backwards, by {time:g}; undo an advance that was a mistake, or give "
            "a late result its own `when`."
        )
    return amount("time", time)


def _check_currents(motion: Motion, space: Space) -> None:
    if motion.drift.ndim > 1 and motion.drift.shape[:2] != space.map_shape:
        raise InputError(
            f"drift has shape {motion.drift.shape}; give two numbers for each cell, "
            f"{(*space.map_shape, 2)}."
        )
