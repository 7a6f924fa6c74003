"""What has happened to one target and to the search for it, in the order of the search's time."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from diffatd.base.arrays import Floats, Ints, Mask
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.motion import Motion
from diffatd.campaign.pursuit import motion_in


class Miss(NamedTuple):
    key: Hashable
    """The same only for the same step of the same search."""
    when: float
    index: Ints  # type: ignore[assignment]
    factors: Floats
    """The chance that a target at each of those places was overlooked."""


class Clue(NamedTuple):
    key: Hashable
    when: float
    index: Ints  # type: ignore[assignment]
    factors: Floats
    """How much likelier it makes each of those places than the rest, and than the outside."""


class Move(NamedTuple):
    key: Hashable
    when: float
    since: float
    motion: Motion
    barriers: Mask | None


Step = Miss | Clue | Move


class Pace(NamedTuple):
    """The next period, taken to be like the last."""

    move: Move
    visits: int
    closed: Mask


@dataclass(frozen=True, eq=False)
class Story:
    """The visits of the present moment are left out, as they come one by one."""

    now: float = 0
    first_map: Hashable = None
    """Tells the hint from others that the search has had."""
    evidence: Sequence[Miss | Clue] = ()
    rules: Sequence[Move] = ()
    """The motion and the barriers that hold `since` each time."""
    kept: dict[tuple[Hashable, ...], Any] = field(default_factory=dict)
    """Results, by the keys of their steps. A search's stories share them."""
    pace: Pace | None = None

    @property
    def last_clue(self) -> float | None:
        return max((step.when for step in self.evidence if isinstance(step, Clue)), default=None)

    def steps_until(self, time: float) -> list[Step]:
        """The map moves straight from one piece of evidence to the next, however time was cut."""
        steps, then = list[Step](), 0.0
        for step in self.evidence:
            if step.when <= time:
                steps += [*self._moves(then, step.when), step]
                then = step.when
        return [*steps, *self._moves(then, time)]

    def _moves(self, start: float, end: float) -> Iterator[Move]:
        for rule in self.rules:
            if (since := max(start, rule.since)) < (until := min(end, rule.when)):
                yield rule._replace(key=(rule.key, since, until), when=until, since=since)


def story_of(ledger: Ledger, kept: dict[tuple[Hashable, ...], Any]) -> Story:
    visits, rules = list(_visits(ledger)), _rules(ledger)
    evidence: list[Miss | Clue] = [*visits]
    for event in ledger.pursuit:
        if event.kind in ("swept", "clued"):
            kind, arrays = Miss if event.kind == "swept" else Clue, event.arrays
            times, firsts = np.unique(arrays["when"], return_index=True)
            parts = (np.split(arrays[name], firsts[1:]) for name in ("index", "factors"))
            evidence += (
                kind((event.number, when), when, *part)
                for when, *part in zip(times.tolist(), *parts, strict=True)
            )
    evidence.sort(key=lambda step: step.when)
    return Story(ledger.clock, ledger.hint, evidence, rules, kept, _pace(ledger, visits, rules))


def _pace(ledger: Ledger, visits: list[Miss], rules: list[Move]) -> Pace | None:
    """With costs, it is not known which places the next period can afford."""
    if not visits or ledger.settings.travel is not None:
        return None
    last = max(visits, key=lambda miss: miss.when)
    move = rules[-1]._replace(since=last.when, when=ledger.clock)
    return Pace(move, len(last.index), ledger.closed.copy())


def _visits(ledger: Ledger) -> Iterator[Miss]:
    looks = defaultdict[float, list[tuple[int, float]]](list)
    for told in ledger.measurements if ledger.clock else ():
        if (when := told.when or 0) < ledger.clock:
            looks[when].append((told.cell.index, 1 - (told.sight or 1)))
    for when, pairs in looks.items():
        index, factors = map(np.array, zip(*pairs, strict=True))
        yield Miss((when, *pairs), when, index, factors)


def _rules(ledger: Ledger) -> list[Move]:
    motions = {ledger.clock_at(e.number): e for e in ledger.pursuit if e.kind == "moved"}
    blockings = {ledger.clock_at(one.number): one for one in ledger.blockings}
    times, rules, event, blocking = sorted({*motions, *blockings}), [], None, None
    for since, until in zip(times, [*times[1:], np.inf], strict=False):
        event, blocking = motions.get(since, event), blockings.get(since, blocking)
        if event:
            barriers = blocking.barriers if blocking and blocking.barriers.any() else None
            key = event.number, blocking and blocking.number
            rules.append(Move(key, until, since, motion_in(event), barriers))
    return rules
