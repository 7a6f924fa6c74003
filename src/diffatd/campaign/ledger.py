"""Where a search stands: the sum of its events. `actions` decides which are allowed."""

import copy
import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, assert_never

import numpy as np

from diffatd.base.arrays import Ints, Mask
from diffatd.campaign.additions import with_added
from diffatd.campaign.barriers import Blocking, cut_off, regions_of
from diffatd.campaign.events import Event, Kind, Measurement
from diffatd.campaign.settings import Settings
from diffatd.campaign.words import folded
from diffatd.space.space import Space, Spot


class Displaced(NamedTuple):
    """What an event took away, and so what undoing it gives back."""

    requests: tuple[Event, ...] = ()
    measurement: Measurement | None = None


class Ledger:
    """Places are their indices, and masks are flat."""

    def __init__(self, settings: Settings) -> None:
        self._first, self.cost_budget = settings, settings.cost_budget
        self.space = settings.space
        self.additions: list[tuple[Event, Space]] = []
        """Each event that added sites, and the list as it was before."""
        self.changes: list[Event] = []
        self._follow_changes()
        self.budgets = [settings.budget]
        """The first budget, then the total after each extension."""
        self.events: list[Event] = []
        self.measurements: list[Measurement] = []
        self.n_earlier = 0
        """Of the measurements, those from before the search."""
        self.told_at: list[int] = []
        """The number of the event that told each measurement."""
        self.visits: dict[int, tuple[Measurement, ...]] = {}
        self._tellings: dict[int, tuple[int, ...]] = {}
        self.pending: dict[int, Event] = {}
        """Each with the event that asked for it, oldest first."""
        self.ended: dict[int, int] = {}
        """By the numbers of their events, what told, released or withdrew each request."""
        self.withdrawn: dict[int, Event] = {}
        """Requests that an exclusion took back. Their sheet may still be in the field."""
        self.releases: dict[int, tuple[int, ...]] = {}
        """How many measurements there were at each time that a place was released."""
        self.orders: dict[int, int] = {}
        """By event number, each request's place among its team's. Its waypoint keeps that."""
        self.asks = Counter[str | None]()
        self.excluded = np.zeros(self.space.size, bool)
        self.blockings: list[Blocking] = []
        """One for each change of the barriers."""
        self.closings = 0
        """How often the closed places have changed."""
        self.free, self.closed = ~self.excluded, self.excluded.copy()
        self.flips: list[tuple[int, Ints]] = []
        """For an audit: each event that closed or opened places, by its number, and which."""
        self._teams: dict[str, None] = {}
        self.pursuit: list[Event] = []
        """The events that are about one target's motion, sweeps, clues and segments."""
        self.clock, self.moves = 0.0, False
        """The search's time, and whether the target has a motion."""
        self.spent = 0.0
        self.undoable: dict[int, Displaced] = {}
        """By event number."""
        self.rewritten = -1
        """The last event that changed the past, which no belief from before it survives."""

    @property
    def budget(self) -> int:
        return self.budgets[-1]

    @property
    def measured(self) -> int:
        """The measurements that spent budget."""
        return len(self.measurements) - self.n_earlier

    @property
    def left(self) -> int:
        """Measurements that are neither made nor reserved."""
        return self.budget - self.measured - len(self.pending)

    @property
    def reserved(self) -> float:
        """The planned cost of the pending cells."""
        return math.fsum(ask.cost or 0 for ask in self.pending.values())

    @property
    def cost_left(self) -> float:
        if self.cost_budget is None:
            return math.inf
        return self.cost_budget - self.spent - self.reserved

    @property
    def found(self) -> float:
        return self.outcome.found(self.outcomes().values())

    @property
    def the_find(self) -> Measurement | None:
        """The visit that ended a search for one target."""
        finds = (told for told in self.measurements if told.outcome)
        return next(finds, None) if self.settings.n_targets else None

    @property
    def barriers(self) -> Mask:
        return self.blockings[-1].barriers if self.blockings else np.zeros(self.space.size, bool)

    @property
    def unreachable(self) -> Mask:
        """With the barriers themselves."""
        return self.blockings[-1].unreachable if self.blockings else np.zeros(self.space.size, bool)

    def last_seen(self, team: str | None, barriers: Mask | None) -> Spot | None:
        """A team's latest place that is no barrier; or its start, if it has not left or is back."""
        started = self._started.get(team if team in self.settings.starts else None, -1)
        for told, number in zip(reversed(self.measurements), reversed(self.told_at), strict=True):
            if number < started:
                break
            if told.earlier:
                continue
            if told.team == team and (barriers is None or not barriers[told.cell.index]):
                homeward = [
                    ask.first for ask in self.undoable[number].requests if ask.route == "home"
                ]
                if not homeward or any(ask.first in homeward for ask in self.pending.values()):
                    return told.cell
                break
        return self.settings.starts.get(team, self.settings.starts.get(None))

    def answered(self, number: int) -> bool:
        """Whether a measurement, by its place among them, answered a request."""
        return bool(self.undoable[self.told_at[number]].requests)

    def settled(self, index: int) -> bool:
        """Whether a place's visits leave no doubt of what it holds."""
        visits, sure = self.visits.get(index, ()), self.settings.detection is None
        return any(
            sure
            or self.outcome.settles(told.outcome)
            or (told.sight == 1 and (told.when or 0) == self.clock)
            for told in visits
        )

    def clock_at(self, number: int) -> float:
        """The search's time when an event was recorded."""
        advances = (e for e in reversed(self.pursuit) if e.kind == "advanced" and e.number < number)
        return next((event.when or 0 for event in advances), 0.0)

    def tellings(self, index: int) -> tuple[int, ...]:
        """The number of the event that told each of a place's visits."""
        return self._tellings.get(index, ())

    def handed_out(self, requests: Iterable[Event]) -> list[Spot]:
        """Their places. Each knows its visit if it may be asked for again."""
        spots = [asked.cell for asked in requests if asked.cell]
        if not self.outcome.can_miss:
            return spots
        return [replace(spot, visit=len(self.visits.get(spot.index, ())) + 1) for spot in spots]

    def outcomes(self) -> dict[int, Any]:
        """Of each measured place, over all its visits."""
        return {index: self.outcome.at_place(visits) for index, visits in self.visits.items()}

    def teams(self) -> list[str]:
        """Every team that has asked or told, in the order that they first did."""
        return list(self._teams)

    def known_teams(self) -> list[str]:
        """Those, and then any that have only a start."""
        return list(self._teams | dict.fromkeys(filter(None, self.settings.starts)))

    def team_named(self, name: str | None) -> str | None:
        """As it was first spelt: "North" is the team "north"."""
        if name is None or name in self.settings.starts or name in self._teams:
            return name
        known = filter(None, [*self.settings.starts, *self._teams])
        return next((team for team in known if folded(team) == folded(name)), name)

    def closed_at_first(self, kind: Kind) -> Mask:
        """What was `"excluded"` or `"blocked"` when the search was made."""
        mask = np.zeros(self.space.size, bool)
        for event in self.events[: self.settings.initial_events]:
            if event.kind == kind:
                mask[event.area] = True
        return mask

    def copy(self) -> "Ledger":
        """To try events on, before any of them is recorded."""
        trial = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list | dict | np.ndarray):
                setattr(trial, name, value.copy())
        return trial

    def apply(self, event: Event) -> None:
        self.events.append(event)
        if team := (event.measurement or event).team:
            self._teams[team] = None
        match event.kind:
            case "asked":
                self.asks[event.team] += 1
                self.orders[event.number] = self.asks[event.team]
                self._hand_out(event)
                return
            case "undone":
                assert event.undoes is not None
                undone, displaced = self.events[event.undoes], self.undoable.pop(event.undoes)
                self._undo(undone, displaced)
                self.ended |= {asked.number: event.number for asked in self._replan(event)}
                if not _only_the_note(displaced.measurement, undone.measurement):
                    self.rewritten = event.number
                return
            case "told":
                displaced = Displaced(self._take_back(event))
                self._add(event)
                if (self.measurements[-1].when or 0) < self.clock:
                    self.rewritten = event.number
            case "amended":
                displaced = Displaced((), self._revise(event, event.measurement))
                if not _only_the_note(displaced.measurement, event.measurement):
                    self.rewritten = event.number
            case "released":
                displaced, index = Displaced(self._take_back(event)), place_of(event)
                self.releases[index] = (*self.releases.get(index, ()), len(self.measurements))
                self._refresh(index)
            case "excluded" | "included":
                displaced = Displaced(self._close(event.area, event.kind == "excluded"))
            case "blocked":
                displaced = Displaced(self._block(event) + self._replan(event))
            case "extended":
                displaced = Displaced()
                self._extend(event, 1)
            case "changed":
                self.changes.append(event)
                self._follow_changes()
                self._follow_goal(event)
                displaced, self.rewritten = Displaced(self._replan(event)), event.number
            case "added":
                self.additions.append((event, self.space))
                self._resize(with_added(self.space, event))
                displaced, self.rewritten = Displaced(), event.number
            case "moved" | "advanced" | "swept" | "clued" | "divided" | "assigned" | "unassigned":
                self.pursuit.append(event)
                displaced, self.rewritten = Displaced(self._pursue(event, 1)), event.number
            case unknown:
                assert_never(unknown)
        self.undoable[event.number] = displaced
        self.ended |= {asked.number: event.number for asked in displaced.requests}

    def _undo(self, event: Event, displaced: Displaced) -> None:
        match event.kind:
            case "told" | "amended":
                self._revise(event, displaced.measurement)
            case "released":
                self.releases[place_of(event)] = self.releases[place_of(event)][:-1]
            case "excluded" | "included":
                self._close(event.area, event.kind == "included")
            case "blocked":
                self.blockings.pop()
                self._withdraw()
            case "extended":
                self._extend(event, -1)
            case "changed":
                self.changes.remove(event)
                self._follow_changes()
                self._follow_goal(event)
                if self.settings.travel is None:
                    self.pending = {n: replace(ask, cost=None) for n, ask in self.pending.items()}
            case "added":
                self._resize(self.additions.pop()[1])
            case _:
                self.pursuit = [one for one in self.pursuit if one.number != event.number]
                self._pursue(event, -1)
        for asked in displaced.requests:
            # Unless its cell, or its place in the budget, has gone to another request since.
            if self.left and self.free[place_of(asked)]:
                self._hand_out(asked)
        if displaced.requests:
            self.pending = dict(sorted(self.pending.items(), key=lambda item: item[1].number))

    def _follow_changes(self) -> None:
        """Sets the `outcome`, the `settings` of travel, and the parts with layers, hint, prices."""
        self.settings = replace(self._first, space=self.space) if self.additions else self._first
        self.prices = "maps"
        self.outcome, layers = self.settings.outcome, dict(self.settings.layers)
        self.hint: str | None = "maps"
        self._started: dict[str | None, int] = {}
        for event in self.changes:
            if "costs" in (change := event.change or {}):
                starts = {team: self.space.from_index(n) for team, n in change.get("starts", ())}
                terms = change["costs"] | {"starts": self.settings.starts | starts}
                terms["axes"] = tuple(terms.get("axes", ()))
                self.settings = replace(self.settings, **terms)
                self.prices = change.get("prices", self.prices)
                self._started |= dict.fromkeys(starts, event.number)
            if "goal" in change:
                self.outcome = self.outcome.aimed(change["goal"], change["threshold"])
            layers |= change.get("layers", {})
            self.hint = change.get("hint", self.hint)
        self.layers = {name: part for name, part in layers.items() if part}

    def _follow_goal(self, event: Event) -> None:
        """Whether a place is worth another visit may depend on which outcome is sought."""
        if "goal" in (event.change or {}) and self.settings.detection is not None:
            for index in self.visits:
                self._refresh(index)

    def _resize(self, space: Space) -> None:
        """To an audit, added sites were closed until now."""
        old, self.space = self.space.size, space

        def fitted(mask: Mask, new: bool) -> Mask:
            return np.append(mask, np.full(max(space.size - old, 0), new))[: space.size]

        self.excluded, self.closed = fitted(self.excluded, False), fitted(self.closed, False)
        self.free, self.closings = fitted(self.free, True), self.closings + 1
        self.flips = [(number, index[index < space.size]) for number, index in self.flips]
        if self.settings.audit:
            self.flips.append((len(self.events) - 1, np.arange(old, space.size)))
        self._follow_changes()

    def _pursue(self, event: Event, sign: int) -> tuple[Event, ...]:
        """Returns the requests that a team's sweep has answered."""
        self.spent += sign * (event.cost or 0)
        self.moves = any(one.kind == "moved" for one in self.pursuit)
        if event.kind == "advanced":  # A place that was surely empty may no longer be.
            self.clock = self.clock_at(len(self.events))
            self._withdraw()
        if event.kind != "swept" or sign < 0:
            return ()
        own = [index for index, asked in self.pending.items() if asked.team == event.team]
        crossed = np.intersect1d(own, event.arrays["index"]).astype(int).tolist()
        return self._withdraw(crossed) if crossed else ()

    def _hand_out(self, asked: Event) -> None:
        self.pending[place_of(asked)] = asked
        self.free[place_of(asked)] = False
        self.ended.pop(asked.number, None)

    def _take_back(self, event: Event) -> tuple[Event, ...]:
        asked = self.pending.pop(place_of(event), None)
        return (asked,) if asked else ()

    def _refresh(self, index: int) -> None:
        closed = self.excluded[index] or (self.blockings and self.unreachable[index])
        self.free[index] = not (closed or index in self.pending or self.settled(index))

    def _add(self, event: Event) -> None:
        index, told = place_of(event), event.measurement
        assert told is not None
        self._tellings[index] = (*self._tellings.get(index, ()), event.number)
        self.visits[index] = (*self.visits.get(index, ()), told)
        self.measurements.append(told)
        self.told_at.append(event.number)
        self.n_earlier += bool(told.earlier)
        self.spent += told.cost or 0
        self._refresh(index)

    def _revise(self, event: Event, new: Measurement | None) -> Measurement:
        """Replace or remove the visit that an event is about, which is returned."""
        index = place_of(event)
        visits, tellings = list(self.visits.pop(index)), self._tellings[index]
        visit = (event.visit or bisect_right(tellings, event.number)) - 1
        at, old = bisect_left(self.told_at, tellings[visit]), visits[visit]
        if new:
            self.measurements[at] = visits[visit] = new
        else:
            del self.measurements[at], self.told_at[at], visits[visit]
            self._tellings[index] = tellings[:visit] + tellings[visit + 1 :]
        if visits:
            self.visits[index] = tuple(visits)
        self.n_earlier += bool(new and new.earlier) - bool(old.earlier)
        self.spent += ((new and new.cost) or 0) - (old.cost or 0)
        self._refresh(index)
        return old

    def _close(self, area: Ints | None, closed: bool) -> tuple[Event, ...]:
        """Returns the requests that this withdraws."""
        self.excluded[area] = closed
        if self.moves:  # The plan for the next period rests on what is open.
            self.rewritten = len(self.events) - 1
        return self._withdraw()

    def _block(self, event: Event) -> tuple[Event, ...]:
        barriers, starts = np.zeros(self.space.size, bool), self.settings.starts
        barriers[event.area] = True
        regions = regions_of(self.space, barriers)
        # A team that is out when a river rises can still work on its own side.
        teams = {told.team for told in self.measurements} | {a.team for a in self.pending.values()}
        out = {team: spot for team in teams if (spot := self.last_seen(team, barriers))}
        origins = [*starts.values(), *out.values()] if starts else []
        self.blockings.append(Blocking(event.number, barriers, cut_off(regions, origins)))
        stranded = [
            index
            for index, asked in self.pending.items()
            if asked.team in out and regions[index] != regions[out[asked.team].index]
        ]
        return self._withdraw(stranded)

    def _replan(self, event: Event) -> tuple[Event, ...]:
        """Returns the requests that no longer fit into their outings."""
        dropped = [index for index, cost in event.legs if cost is None]
        for index, cost in event.legs:
            if cost is not None:
                self.pending[index] = replace(self.pending[index], cost=cost)
        return self._withdraw(dropped) if dropped else ()

    def _withdraw(self, also: Collection[int] = ()) -> tuple[Event, ...]:
        """The requests for places that are now closed, and `also` for some others."""
        closed = self.excluded | self.unreachable
        if self.settings.audit:
            self.flips.append((len(self.events) - 1, np.flatnonzero(closed != self.closed)))
        self.free, self.closed, self.closings = ~closed, closed, self.closings + 1
        withdrawn = {
            n: self.pending.pop(n) for n in list(self.pending) if n in also or not self.free[n]
        }
        self.withdrawn |= withdrawn
        self.free[[*filter(self.settled, self.visits), *self.pending]] = False
        return tuple(withdrawn.values())

    def _extend(self, event: Event, sign: int) -> None:
        if event.budget:
            longer = [*self.budgets, self.budget + event.budget]
            self.budgets = longer if sign > 0 else self.budgets[:-1]
        if event.cost and self.cost_budget is not None:
            self.cost_budget += sign * event.cost


def _only_the_note(old: Measurement | None, new: Measurement | None) -> bool:
    """Whether nothing else differs, so that every belief still holds."""
    if not (old and new and old.outcome == new.outcome and replace(new, note=old.note) == old):
        return False
    return new.content is old.content or np.array_equal(new.content, old.content)  # type: ignore[arg-type]


def place_of(event: Event) -> int:
    """For the kinds of event that are about one place."""
    assert event.cell is not None
    return event.cell.index
