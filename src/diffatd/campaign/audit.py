"""What random probes show of the target that is left, whatever any model believes.

A probe is drawn evenly from the free places. So if there is a total t of target, and `before` lay
in the places that were not free, the probe is expected to see `chance x (t - before)`. A place that
was opened only later is taken, for that probe, to hold the most that it can.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cached_property

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.campaign.detection import UNKNOWN
from diffatd.campaign.events import Measurement, sight_of
from diffatd.campaign.ledger import Ledger, place_of
from diffatd.campaign.resights import least_detection, likeliest_detection
from diffatd.campaign.rows import curve
from diffatd.campaign.words import COVERAGE, STOP_CONFIDENCE, STOP_SHARE

LEAST_PROBES = 10  # An estimate from fewer would be mostly its prior.
MOST_PROBES = 10**6  # That `probes_needed` looks ahead.
GUESSED_HITS, GUESSED_CHANCES = 0.1, 3.0  # Their ratio is the first bet on how much less they see.


class Audit:
    """Of one moment. It has an entry for each probe that is told, in the order of drawing."""

    def __init__(
        self, ledger: Ledger, detection: Floats | None, confidence: float | None = STOP_CONFIDENCE
    ) -> None:
        """An unknown detection is taken at its lower bound, which uses half of the risk that the
        `confidence` leaves. With None, it is taken at its estimate."""
        self.ledger, kind, self._risk_left = ledger, ledger.outcome, 1.0
        if ledger.settings.detection == UNKNOWN:
            chance = (
                likeliest_detection(ledger)
                if confidence is None
                else least_detection(ledger, (1 - confidence) / 2)
            )
            detection, self._risk_left = np.broadcast_to(chance, ledger.space.map_shape), 0.5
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
        numbers, *columns = np.array(self._probes()).reshape(-1, 7).T
        self.seen, self.chance, self.sight, self.scale, before, at_most = columns
        """`scale` is the least detection over the probe's own, which evens out a map of them."""
        since, self.unaudited = _unaudited(ledger, numbers.astype(int).tolist(), self.worths).T
        """For each probe, the places in doubt that were opened only after it was drawn."""
        self.before = before + since
        self.before_at_most = at_most + since + self.unaudited * self.most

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
            standing = self._evidence(tried).max(1) < self._enough(confidence)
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
            return self._blanks_needed(left, 1 / np.arange(self.open, 0, -1)) or self.open
        # A blank closes no place. Probes that found much may first have to be outweighed.
        usual = math.ceil(8 * self.open * self.most / (self.least * left))
        for count in (usual, 16 * usual, MOST_PROBES):
            chances = np.full(min(count, MOST_PROBES), self.least / self.open)
            if needed := self._blanks_needed(left, chances):
                return needed
        return None

    def _enough(self, confidence: float) -> float:
        return -math.log((1 - confidence) * self._risk_left)

    def _blanks_needed(self, left: float, chances: Floats) -> int | None:
        """Of further probes with these chances, to rule out that so much is left."""
        tried, chances = np.array([left]), chances[:MOST_PROBES]
        expected = np.append(self._expected(tried)[0], chances * left / self.most)
        hits = np.pad(self._hits_against(tried)[0], (0, len(chances)))
        enough = _evidence(hits, expected)[len(self) :] >= self._enough(STOP_CONFIDENCE)
        return int(enough.argmax()) + 1 if enough.any() else None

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
        hit, covered = lots > 0, np.maximum(1 - self.unaudited / self.open, 1 / self.open)
        fit = np.log(left[:, None] * covered[hit] + since[hit]) @ lots[hit]
        fit -= left * (self.chance @ covered) / lot

        def quantile(share: float, power: float) -> float:
            mass = np.cumsum(np.exp(fit - fit.max()) * left**power)
            return float(np.interp(share * mass[-1], mass, left))

        tail = (1 - COVERAGE) / 2
        low, middle, high = quantile(tail, 0), quantile(0.5, 0.5), quantile(1 - tail, 1)
        # Places that few probes could have met are estimated like the rest, but may hold anything.
        high += self.unaudited[-LEAST_PROBES:].max(initial=0) * self.most
        return middle, low * (low > lot / 2), high

    @cached_property
    def _hits(self) -> Floats:
        return (self.seen * self.scale / self.most).clip(0, 1)

    def _expected(self, left: Floats) -> Floats:
        """(remainders, probes): the least that each would see on average, from 0 to 1."""
        rates = self.chance * self.sight * self.scale / self.most
        rates = rates * (left[:, None] >= self.unaudited * self.most)
        return (self.found + left[:, None] - self.before_at_most) * rates

    def _evidence(self, left: Floats) -> Floats:
        return _evidence(self._hits_against(left), self._expected(left))

    def _hits_against(self, left: Floats) -> Floats:
        """No bet is made on a probe if all that is left could lie where it had no chance."""
        return self._hits * (left[:, None] >= self.unaudited * self.most)

    def _probes(self) -> list[tuple[float, ...]]:
        ledger, events = self.ledger, self.ledger.events
        # A batch is recorded in route order. Its probes were drawn first, with rising chances.
        asked = [event for event in events if event.kind == "asked"]
        asked.sort(key=lambda event: (event.first, event.chance or 2))
        calls, found = [event.first for event in asked], curve(ledger)
        told = dict(zip(ledger.told_at, ledger.measurements, strict=True))
        probes: list[tuple[float, ...]] = []
        # What the pending places hold, as far as is known and at most, and when each leaves.
        known, at_most, leaving = 0.0, 0.0, defaultdict[int, list[tuple[float, float]]](list)
        for position, request in enumerate(asked):
            for least, most in leaving.pop(position, ()):
                known, at_most = known - least, at_most - most
            index, end = place_of(request), ledger.ended.get(request.number)
            answer = None if end is None else told.get(end)
            if request.chance:
                if end is None:
                    break  # Which answers come back first may depend on what they found.
                if answer:
                    sight, planned = self._sight(answer), self._planned(index)
                    scale = min(self.least / planned, 1)
                    before = found[bisect_left(ledger.told_at, request.first)]
                    seen = self._seen(answer)
                    earlier = before + known, before + at_most
                    probes.append((request.number, seen, request.chance, sight, scale, *earlier))
            last = len(asked) if end is None else bisect_right(calls, end)
            if last > position + 1:
                if answer:
                    least = most = self._seen(answer) / self._sight(answer)
                elif ledger.settled(index):
                    least = most = self.worths[index]
                else:
                    least, most = 0, self.most * (not ledger.excluded[index])
                known, at_most = known + least, at_most + most
                leaving[last].append((least, most))
        return probes

    def _seen(self, answer: Measurement) -> float:
        """A long count stands for one usual visit."""
        return self.ledger.outcome.worth(self.ledger.outcome.at_place([answer]))

    def _sight(self, answer: Measurement) -> float:
        """The share of what is there that a visit is expected to show."""
        if self.ledger.outcome.can_miss:
            return (
                sight_of(answer.detection or self._planned(answer.cell.index), answer.effort) or 1
            )
        return min(answer.effort or 1, 1) if self.ledger.outcome.adds_up else 1

    def _planned(self, index: int) -> float:
        return 1.0 if self.detection is None else float(self.detection.flat[index])


def _evidence(hits: Floats, expected: Floats) -> Floats:
    """The logarithm of a gambler's wealth after each probe, who bets that they see less.

    If `expected` is right the bets are fair, so by Ville's inequality the wealth ever reaches
    1 / a with a chance of at most a (Waudby-Smith and Ramdas, 2020).
    """
    expected = expected.clip(1e-12, 1 - 1e-12)
    so_far = np.cumsum(expected, -1) - expected
    ratio = np.minimum((np.cumsum(hits, -1) - hits + GUESSED_HITS) / (so_far + GUESSED_CHANCES), 1)
    return np.log(hits * ratio + (1 - hits) * (1 - ratio * expected) / (1 - expected)).cumsum(-1)


def _unaudited(ledger: Ledger, numbers: list[int], worths: dict[int, float]) -> Floats:
    """(probes, 2), of the places that were closed when each was drawn, and so had no chance.

    The first column is the target found in them since, and the second how many are now in doubt.
    """
    if not (numbers and ledger.flips and ledger.flips[-1][0] > min(numbers)):
        return np.zeros((len(numbers), 2))
    doubtful, closed, flips = ledger.free.copy(), ledger.closed.copy(), list(ledger.flips)
    doubtful[list(ledger.pending)] = True
    latest = {m.cell.index: n for m, n in zip(ledger.measurements, ledger.told_at, strict=True)}
    index, when = (np.array(list(part), np.intp) for part in (latest, latest.values()))
    worth, rows = np.array([worths[place] for place in latest]), {}
    in_doubt = np.count_nonzero(closed & doubtful)
    for number in sorted(numbers, reverse=True):
        while flips and flips[-1][0] > number:
            closed[flips.pop()[1]] ^= True
            in_doubt = np.count_nonzero(closed & doubtful)
        rows[number] = worth[closed[index] & (when > number)].sum(), in_doubt
    return np.array([rows[number] for number in numbers], float)
