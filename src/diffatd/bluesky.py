"""A search as an optimizer for bluesky's plans, by the protocols of blop. It imports neither."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

from diffatd.base.checks import text, whole_number
from diffatd.base.errors import Exhausted, InputError, naming
from diffatd.base.remarks import remark
from diffatd.campaign.front import front_of, ranked
from diffatd.campaign.several import Several
from diffatd.search import Search
from diffatd.search.access import reading
from diffatd.space.grid import Cell
from diffatd.space.space import Spot

__all__ = ["Optimizer"]

ID, BASELINE = "_id", "baseline"
MOST_FAILURES = 10  # In a row. They use no budget, so a dead detector would never end a plan.
Point = Mapping[str, Any]


class Optimizer:
    """Suggests motor positions, and records the signal that was read there.

    A suggestion's `_id` is its place's index. The search holds all the state, so one with a file
    carries on after a crash: places that it left pending are suggested first.

    Args:
        search: On a grid, positions are those of its `Stage`, or else the column and the row.
        motors: Their names. On a grid, x along the columns and then y; for sites, one for each
            coordinate, in order.
        signal: The key of the outcome in each point that is ingested. If the search names its
            outcomes, a list of those that are read, each under its own name.
        team: Gives each instrument its own places, if several share the search.
    """

    def __init__(
        self,
        search: Search,
        motors: Sequence[str],
        signal: str | Sequence[str],
        *,
        team: str | None = None,
    ) -> None:
        axes = search.sites.axes if search.sites else ("x", "y")
        if not axes:
            raise InputError("Motors need the sites' coordinates; give them to Sites.")
        names = [] if isinstance(motors, str) else list(motors)
        signals = list(signal) if isinstance(signal, list | tuple) else [signal]
        if len(names) != len(axes) or not all(isinstance(name, str) for name in (*names, *signals)):
            raise InputError(
                f"Give the signal's name, and a list with one motor's name for each of "
                f"{', '.join(axes)}; not {signal!r:.40} and {motors!r:.60}."
            )
        if len({*names, *signals, ID}) < len(names) + len(signals) + 1:
            raise InputError(f"The motors and the signal need different names, and not {ID}.")
        with reading(search) as now:
            kind = now.ledger.outcome
        self._named = isinstance(kind, Several)
        if isinstance(kind, Several):
            if unread := kind.aims.keys() - set(map(kind.named, signals)):
                raise InputError(f"The search has a goal for {min(unread)}; give that signal too.")
        elif len(signals) != 1:
            raise InputError("For several signals, name them in the search's `outcomes`.")
        self._search, self._motors, self._signals = search, names, list(map(str, signals))
        self._team, self._n_failures = text("team", team), 0
        self._given: dict[int, int] = {}
        """The places that are out for measuring, and the step that handed out each."""
        self._step, self._offered_again, self._starting = 0, False, True
        self._warned = False

    def suggest(self, num_points: int | None = None) -> list[dict[str, Any]]:
        """Up to so many points, by default one. There are none once the budget is spent.

        A plan that starts with nothing left to measure gets `Exhausted` instead.
        """
        count = whole_number("num_points", 1 if num_points is None else num_points)
        spots = self._left_over()[:count]
        if len(spots) < count:
            with suppress(Exhausted):
                spots += self._search.ask_batch(count - len(spots), team=self._team)
        if not spots and not self._offered_again:  # A plan that is halted tells us nothing.
            spots, self._offered_again = self._pending()[:count], True
        if not spots and self._starting:
            raise Exhausted(self.should_stop()[1] or "The budget allows no further place.")
        self._starting = False
        self._hand_out([spot.index for spot in spots])
        return [self._position(spot) | {ID: spot.index} for spot in spots]

    def ingest(self, points: Sequence[Point]) -> None:
        """Record all of the points or none. One with no `_id` of ours is placed by its motors.

        A signal that is NaN, infinite or None counts as a failure, or of several, as missing.
        """
        latest = max((self._given.get(point.get(ID, -1), 0) for point in points), default=0)
        try:
            self._record(points)
        finally:  # Any that were refused are still pending, and are suggested again.
            self._take_back([point.get(ID) for point in points])
            # Those of earlier steps were left by a plan that was halted.
            self._take_back([n for n, step in self._given.items() if step < latest])
            self._offered_again = False

    def _record(self, points: Sequence[Point]) -> None:
        rows, failed = dict[str, dict[str, Any]](), []
        for number, point in enumerate(points, 1):
            with naming(f"Nothing was recorded. Point {number}"):
                for signal in (signal for signal in self._signals if signal not in point):
                    raise InputError(f"It has no {signal!r}; its keys are {list(point)}.")
                spot, values = self._spot(point), {n: _plain(point[n]) for n in self._signals}
            if not (values := {name: one for name, one in values.items() if not _failed(one)}):
                failed.append(spot)
            else:
                # What was handed out is a new visit. Anything else may be a point sent twice.
                again = point.get(ID) in (BASELINE, *self._given)
                outcome = values if self._named else values[self._signals[0]]
                told = {"cell": spot, "outcome": outcome, "repeat": again}
                rows[f"Point {number}"] = told | {"team": self._team}
        self._search.tell_many(rows)
        self._take_back([row["cell"].index for row in rows.values()])
        self._n_failures = 0 if rows else self._n_failures + len(failed)
        self._release(failed)

    def get_best_points(self) -> list[tuple[int, dict[str, float], dict[str, float]]]:
        """The best place so far, if any is measured: its `_id`, its motors and its signals.

        For a trade-off, it gives each place on the front.
        """
        with reading(self._search) as now:
            outcomes, kind = now.ledger.outcomes(), now.ledger.outcome
        traded = isinstance(kind, Several) and len(kind.objectives) > 1
        best = (
            front_of(kind, outcomes)
            if isinstance(kind, Several) and traded
            else ranked(kind, outcomes)[:1]
        )
        return [
            (
                index,
                self._position(self._search.space.from_index(index)),
                dict(outcomes[index]) if self._named else {self._signals[0]: outcomes[index]},
            )
            for index in best
        ]

    def register_suggestions(self, suggestions: Sequence[Point]) -> list[dict[str, Any]]:
        """Give points of your own the `_id` of the place that each lies in."""
        ids = [self._located(point).index for point in suggestions]
        if len(set(ids)) < len(ids):
            raise InputError("Two of the points lie in one place; measure them one at a time.")
        self._hand_out(ids)
        return [{**point, ID: index} for point, index in zip(suggestions, ids, strict=True)]

    def register_failures(self, suggestions: Sequence[Point]) -> None:
        """Give their places back. They use no budget, and others are suggested first."""
        self._release([self._spot(point) for point in suggestions])

    def should_stop(self) -> tuple[bool, str | None]:
        """Whether nothing more can be suggested, or ten points in a row have failed; and why."""
        reason = self._reason_to_stop()
        self._starting = bool(reason)
        return bool(reason), reason

    def checkpoint(self) -> None:
        """There is nothing to write, since a search with a `path` saves each point as it comes."""
        with reading(self._search) as now:
            if not (now.has_file or self._warned):
                remark("The search is only in memory, so no checkpoint is kept; give it a path.")
                self._warned = True

    def _hand_out(self, places: list[int]) -> None:
        self._step += 1
        self._given |= dict.fromkeys(places, self._step)

    def _take_back(self, places: list[Any]) -> None:
        for place in places:
            self._given.pop(place, None)

    def _reason_to_stop(self) -> str | None:
        search = self._search
        if search.done:
            return f"The search is done, after {len(search.measurements)} measurements."
        if self._n_failures >= MOST_FAILURES:
            return (
                f"The last {self._n_failures} points gave no usable {' or '.join(self._signals)}."
            )
        with reading(search) as now:
            more = now.ledger.left and now.ledger.free.any()
        if not (more or self._pending()):
            return "The rest of the budget, or of the places, is handed out already."
        return None

    def _pending(self) -> list[Spot]:
        with reading(self._search) as now:
            team = now.ledger.team_named(self._team)
            asked = list(now.ledger.pending.values())
        return [event.cell for event in asked if event.team == team and event.cell]

    def _left_over(self) -> list[Spot]:
        return [spot for spot in self._pending() if spot.index not in self._given]

    def _release(self, spots: Sequence[Spot]) -> None:
        self._take_back([spot.index for spot in spots])
        self._search.release([spot for spot in self._pending() if spot in spots])

    def _position(self, spot: Spot) -> dict[str, float]:
        position = spot.position or ((spot.col, spot.row) if isinstance(spot, Cell) else ())
        return dict(zip(self._motors, map(float, position), strict=True))

    def _spot(self, point: Point) -> Spot:
        index, space = point.get(ID), self._search.space
        placed = index not in self._given and all(motor in point for motor in self._motors)
        if not placed and isinstance(index, Integral) and 0 <= int(index) < space.size:
            return space.from_index(int(index))
        return self._located(point)

    def _located(self, point: Point) -> Spot:
        at = [_plain(point.get(motor)) for motor in self._motors]
        if not all(isinstance(value, Real) and math.isfinite(value) for value in at):
            raise InputError(
                f"Give it the {ID} of a suggestion, or a number for each of {self._motors}."
            )
        if (sites := self._search.sites) is None:
            (x, y), grid = np.array(at, float).tolist(), self._search.grid
            return grid.locate(x=x, y=y) if grid.stage else grid.at((round(y), round(x)))
        assert sites.positions is not None
        site = sites[int(np.square(sites.positions - np.array(at)).sum(1).argmin())]
        others = np.linalg.norm(sites.positions - sites.positions[site.index], axis=1)
        if math.dist(site.position or (), at) > others.min(where=others > 0, initial=np.inf) / 2:
            raise InputError(f"No site is at {at}; the nearest is {site}, at {site.position}.")
        return site


def _failed(value: Any) -> bool:
    return value is None or (isinstance(value, Real) and not math.isfinite(value))


def _plain(value: Any) -> Any:
    """Detectors and databases give one number as an array, and a failed one masked."""
    if np.ma.is_masked(value) and np.size(value) == 1:
        return None
    return value.item() if hasattr(value, "item") and math.prod(value.shape) == 1 else value
