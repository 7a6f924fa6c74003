"""What random probes show of the target that is left, whatever any model believes.

A probe is drawn evenly from the free places. So if there is a total t of target, and `before` lay
in the places that were not free, the probe is expected to see `chance x (t - before)`.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cached_property
from itertools import pairwise

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.campaign.ledger import Ledger, place_of
from diffatd.campaign.rows import curve
from diffatd.campaign.words import COVERAGE, STOP_CONFIDENCE, STOP_SHARE

LEAST_PROBES = 10  # An estimate from fewer would be mostly its prior.
MOST_PROBES = 10**6  # That `probes_needed` looks ahead.
GUESSED_HITS, GUESSED_CHANCES = 0.1, 3.0  # Their ratio is the first bet on how much less they see.


class Audit:
    """Of one moment. It has an entry for each probe that is told, in the order of drawing."""

    def __init__(self, ledger: Ledger, detection: Floats | None) -> None:
        self.ledger, kind = ledger, ledger.outcome
        self.worths = {index: kind.worth(value) for index, value in ledger.outcomes().items()}
        worths = np.array(list(self.worths.values()))
        self.found, bounded = math.fsum(self.worths.values()), kind.most == 1 or not kind.adds_up
        self.most = 1.0 if bounded else float(worths.max(initial=0))
        """That a place can hold. Counts have no such limit, so the largest so far stands for it."""
        self.whole = bool((worths % 1 == 0).all())
        open_now = ~(ledger.excluded | ledger.unreachable)
        self.open = int(np.count_nonzero(ledger.free)) + len(ledger.pending)
        self.detection = detection
        self.least = (
            1.0 if detection is None else float(detection.ravel().min(where=open_now, initial=1))
        )
        table = np.array(self._probes()).reshape(-1, 6)
        self.seen, self.chance, self.sight, self.scale, self.before, self.before_at_most = table.T
        """`scale` is the least detection over the probe's own, which evens out a map of them."""

    def __len__(self) -> int:
        return len(self.seen)

    def share_found(self, confidence: float) -> float:
        """A lower bound that holds with this confidence, however often it is read."""
        if not self.open:
            return 1.0
        if not self.found:
            return 0.0
        low, high = 1e-3 * self.most, self.open * self.most
        # Each round narrows the largest remainder that the probes have not ruled out.
        for _ in range(3 * bool(len(self))):
            tried = np.geomspace(low, high, 24)
            tried = np.unique(np.ceil(tried - 1e-6)) if self.whole else tried
            standing = self._evidence(tried).max(1) < -math.log1p(-confidence)
            if standing[-1]:
                break
            if not standing.any():
                high = tried[0] - self.whole
                break
            last = np.flatnonzero(standing)[-1]
            low, high = tried[last], tried[last + 1] - self.whole
        return float(self.found / (self.found + high))

    def probes_needed(self) -> int | None:
        """To reach `STOP_SHARE`, if none of them finds anything. None if no number would do."""
        if self.share_found(STOP_CONFIDENCE) >= STOP_SHARE:
            return 0
        if not self.found:
            return None
        left = self.found * (1 / STOP_SHARE - 1)
        left = math.floor(left + 1e-9) + 1 if self.whole else left
        if self.least == 1:
            chances = 1 / np.arange(self.open, 0, -1)[:MOST_PROBES]
        else:  # A blank closes no place.
            count = min(math.ceil(8 * self.open * self.most / (self.least * left)), MOST_PROBES)
            chances = np.full(count, self.least / self.open)
        expected = np.append(self._expected(np.array([left]))[0], chances * left / self.most)
        evidence = _evidence(np.pad(self._hits, (0, len(chances))), expected)[len(self) :]
        enough = np.flatnonzero(evidence >= -math.log1p(-STOP_CONFIDENCE))
        if len(enough):
            return int(enough[0]) + 1
        return self.open if self.least == 1 else None

    def unfound(self) -> tuple[float, float, float] | None:
        """The estimate and its interval, once there are enough probes.

        The likelihood is Poisson's, in lots of the size that a find usually has. The ends are
        Garwood's, and the estimate is the median under Jeffreys's prior.
        """
        if len(self) < min(LEAST_PROBES, self.ledger.settings.audit * self.ledger.budget // 1 or 1):
            return None
        if not (self.open and self.most):
            return None if self.open else (0.0, 0.0, 0.0)
        seen, finds = self.seen / self.sight, [worth for worth in self.worths.values() if worth]
        # One typical find is added, so that there is a size before any probe has met target.
        usual = float(np.median(finds)) if finds else self.most
        usual /= self.sight.mean()
        lot = (np.square(seen).sum() + usual**2) / (seen.sum() + usual)
        lots, since = seen / lot, (self.found - self.before).clip(0)
        left = np.geomspace(1e-3 * lot, self.open * self.most, 600)
        hit = lots > 0
        fit = np.log(left[:, None] + since[hit]) @ lots[hit] - left * self.chance.sum() / lot

        def quantile(share: float, power: float) -> float:
            mass = np.cumsum(np.exp(fit - fit.max()) * left**power)
            return float(np.interp(share * mass[-1], mass, left))

        tail = (1 - COVERAGE) / 2
        low, middle, high = quantile(tail, 0), quantile(0.5, 0.5), quantile(1 - tail, 1)
        return middle, low * (low > lot / 2), high

    @cached_property
    def _hits(self) -> Floats:
        return (self.seen * self.scale / self.most).clip(0, 1)

    def _expected(self, left: Floats) -> Floats:
        """(remainders, probes): the least that each would see on average, from 0 to 1."""
        rates = self.chance * self.sight * self.scale / self.most
        return (self.found + left[:, None] - self.before_at_most) * rates

    def _evidence(self, left: Floats) -> Floats:
        return _evidence(self._hits, self._expected(left))

    def _probes(self) -> list[tuple[float, ...]]:
        ledger, events = self.ledger, self.ledger.events
        # A batch is recorded in route order. Its probes were drawn first, with rising chances.
        asked = [event for event in events if event.kind == "asked"]
        asked.sort(key=lambda event: (event.first, event.chance or 2))
        calls, found = [event.first for event in asked], curve(ledger)
        told = dict(zip(ledger.told_at, ledger.measurements, strict=True))
        since, probes = _last_opening(ledger), list[tuple[float, ...]]()
        # What the pending places hold, as far as is known and at most, and when each leaves.
        known, at_most, leaving = 0.0, 0.0, defaultdict[int, list[tuple[float, float]]](list)
        for position, request in enumerate(asked):
            for least, most in leaving.pop(position, ()):
                known, at_most = known - least, at_most - most
            index, end = place_of(request), ledger.ended.get(request.number)
            answer = None if end is None else told.get(end)
            if request.chance and request.number > since:
                if end is None:
                    break  # Which answers come back first may depend on what they found.
                if answer:
                    sight, planned = answer.detection or 1, self._planned(index)
                    scale = min(self.least / planned, 1)
                    before = found[bisect_left(ledger.told_at, request.first)]
                    seen = ledger.outcome.worth(answer.outcome)
                    probes.append(
                        (seen, request.chance, sight, scale, before + known, before + at_most)
                    )
            last = len(asked) if end is None else bisect_right(calls, end)
            if last > position + 1:
                if answer:
                    least = most = ledger.outcome.worth(answer.outcome) / (answer.detection or 1)
                elif ledger.settled(index):
                    least = most = self.worths[index]
                else:
                    least, most = 0, self.most * (not ledger.excluded[index])
                known, at_most = known + least, at_most + most
                leaving[last].append((least, most))
        return probes

    def _planned(self, index: int) -> float:
        return 1.0 if self.detection is None else float(self.detection.flat[index])


def _evidence(hits: Floats, expected: Floats) -> Floats:
    """The logarithm of a gambler's wealth after each probe, who bets that they see less.

    If `expected` is right the bets are fair, so by Ville's inequality the wealth ever reaches
    1 / a with a chance of at most a (Waudby-Smith and Ramdas, 2020).
    """
    expected = expected.clip(1e-12, 1 - 1e-12)
    so_far = np.cumsum(expected, -1) - expected
    ratio = np.minimum((np.cumsum(hits) - hits + GUESSED_HITS) / (so_far + GUESSED_CHANCES), 1)
    return np.log(hits * ratio + (1 - hits) * (1 - ratio * expected) / (1 - expected)).cumsum(-1)


def _last_opening(ledger: Ledger) -> int:
    """The last event that may have opened an area. Earlier probes say nothing of it."""
    changes = pairwise(ledger.blockings)
    lifted = {new.number for old, new in changes if (old.unreachable & ~new.unreachable).any()}
    for event in reversed(ledger.events):
        if event.number in lifted or (event.kind == "included" and event.number in ledger.undoable):
            return event.number
        if event.undoes is not None and (old := ledger.events[event.undoes]).kind in (
            "excluded",
            "blocked",
        ):
            between = ledger.events[old.number : event.number]
            if any(asked.chance for asked in between):
                return event.number
    return -1
