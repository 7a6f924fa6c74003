"""The places among which `auto` chooses. In a large search they are a few thousand.

They are an even spread, the best around hits, those that the process follows, and the favourites
of what was known beforehand. They depend on the events alone, and not on when they were read.
"""

from typing import TYPE_CHECKING

import numpy as np

from diffatd.base.arrays import EVERYWHERE, NOWHERE, Floats, Index, Ints, distinct, highest
from diffatd.campaign.events import Measurement
from diffatd.models.places import SAMPLE, WHOLE_GRID, even_spread
from diffatd.models.problem import Problem
from diffatd.policies.nearest import Nearest
from diffatd.policies.state import SearchState, in_play, model_of, sizes, unclosed

if TYPE_CHECKING:
    from diffatd.models.forecaster import Forecaster
    from diffatd.models.process import Process

LEADERS, LEADERS_A_PENDING, SPARE = 512, 6, 4
LONELIEST, FAVOURITES = 32, 1024


def shortlist_of(
    state: SearchState,
    process: "Process | None",
    forecaster: "Forecaster | None" = None,
    credit: float = 0,
) -> Index:
    """`credit` is the share of a discovery that a probe is given."""
    if state.space.size <= WHOLE_GRID or (process and process.places.whole):
        return EVERYWHERE
    return model_of(state, Shortlist).places(state, process, forecaster, credit)


def likeliest(state: SearchState, first: Floats) -> Index:
    """For scores that start at `first`, and only ever fall where there is a visit."""
    if state.space.size <= WHOLE_GRID:
        return EVERYWHERE
    count = FAVOURITES + sum(sizes(state)[:2])
    return np.sort(model_of(state, Favourites, "first").of(state, first, count))


class Favourites:
    """The open places where a map is highest, kept until the map or the open places change."""

    def __init__(self, problem: Problem, name: object) -> None:
        """`name` tells apart those of one search."""
        self._kept: tuple[Floats | None, tuple[int, int], Ints] = None, (0, 0), NOWHERE

    def update(self, measurement: Measurement) -> None:
        pass

    def of(self, state: SearchState, values: Floats, count: int) -> Ints:
        key = _rounded_up(count), sizes(state).closings
        if self._kept[0] is not values or self._kept[1] != key:
            ranked = np.where(unclosed(state) & ~np.isnan(values.ravel()), values.ravel(), -np.inf)
            best = highest(ranked, key[0])
            above = best[ranked[best] > (bar := ranked[best].min())]
            level = np.flatnonzero(ranked == bar)  # In a flat map, these should not all be on top.
            some = np.random.default_rng(0).choice(level, len(best) - len(above), replace=False)
            self._kept = values, key, np.concatenate([above, some])
        return self._kept[2]


class Shortlist:
    def __init__(self, problem: Problem) -> None:
        self.problem, self._leaders, self._gaps = problem, Leaders(), Nearest(problem)
        self._spread: tuple[tuple[int, int], Ints] = (0, 0), NOWHERE
        self._latest: tuple[object, Ints] = None, NOWHERE

    def update(self, measurement: Measurement) -> None:
        self._gaps.update(measurement)

    def places(
        self,
        state: SearchState,
        process: "Process | None",
        forecaster: "Forecaster | None",
        credit: float,
    ) -> Ints:
        measured, pending, closings = sizes(state)
        count = _rounded_up(LEADERS + LEADERS_A_PENDING * pending)
        if self._latest[0] == (key := (measured, closings, count, credit)):
            return self._latest[1]  # A batch asks again and again.
        parts = [spread := self._even(state, max(SAMPLE, _rounded_up(2 * measured)))]
        if process:
            parts += [process.followed(), *self._favourites(state, process)]
        elif measured and not pending:  # Far from hits, only the gap sets places apart.
            gaps = np.where(state.free.flat[spread], self._gaps.to(spread), -1)
            parts = [spread[highest(gaps, LONELIEST)]]
        if forecaster and forecaster.models.background:
            parts.append(self._leaders.best(state, forecaster, count, credit))
        self._latest = key, distinct(np.concatenate(parts))
        return self._latest[1]

    def _even(self, state: SearchState, count: int) -> Ints:
        if self._spread[0] != (key := (count, sizes(state).closings)):
            opened = unclosed(state)
            if (room := np.count_nonzero(opened)) <= 3 * count:
                spread: Ints = np.flatnonzero(opened)
            else:
                spread = even_spread(self.problem.space, round(count * len(opened) / room))
            self._spread = key, spread[opened[spread]]
        return self._spread[1]

    def _favourites(self, state: SearchState, process: "Process") -> list[Ints]:
        measured, _, closings = sizes(state)
        maps = [*process.places.beforehand]
        if closings:  # The process knows nothing of them, and may follow only closed places.
            maps.append(process.promise())
        count = FAVOURITES + measured
        return [
            model_of(state, Favourites, number).of(state, values, count)
            for number, values in enumerate(maps)
        ]


class Leaders:
    """The best places around hits.

    It holds all that reach a bar, and so needs to look only at those that have changed since.
    """

    def __init__(self) -> None:
        self._held, self._bar = NOWHERE, -np.inf
        self._key: object = None
        self._changes: tuple[list[Ints], int] = [], 0

    def best(self, state: SearchState, forecaster: "Forecaster", count: int, credit: float) -> Ints:
        background, (changes, seen) = forecaster.models.background, self._changes
        assert background is not None

        def rated(index: Ints) -> tuple[Ints, Floats]:
            index = index[background.closeness[index] > 0]
            index = index[in_play(state, index)]
            maps = forecaster.at(index)
            discovery = credit * maps.discovery
            return index, (maps.expected + discovery) / (1 + discovery)

        key = credit, sizes(state).closings
        if carried := changes is forecaster.changes and key == self._key:
            index, worth = rated(distinct(np.concatenate([self._held, *changes[seen:]])))
        if not carried or (self._bar > -np.inf and (worth >= self._bar).sum() < count):
            (index, worth), self._bar = rated(np.flatnonzero(background.closeness > 0)), -np.inf
        if len(index) > SPARE * count:
            self._bar = max(self._bar, float(np.partition(worth, -SPARE * count)[-SPARE * count]))
        self._held, self._key = index[worth >= self._bar], key
        self._changes = forecaster.changes, len(forecaster.changes)
        return index[highest(worth, count)]


def _rounded_up(count: int) -> int:
    """To a power of two, so that a list seldom has to be made again."""
    return 1 << max(count - 1, 0).bit_length()
