"""Links from a normal latent value to an outcome, one for each kind. None depends on the unit."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import comb

import numpy as np
from scipy.special import ndtr, ndtri

from diffatd.base.arrays import Floats
from diffatd.campaign.bounds import side_of
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcome import Outcome
from diffatd.models.tuning import TUNING, Tuning

FAINT = 1e-4  # A smaller share is background.
MOST_INDIVIDUALS = 100  # In a typical count. Less than half of one is background.
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
NARROWEST = 0.05  # Of a range, as latent values. One beyond all results would have no width.
Told = Sequence[Measurement]


class Link(ABC):
    """It is made from the outcomes so far, so that the latent values' spread is about 1."""

    level: float
    """The latent value that is expected before any result."""
    unit: float = 1
    """About the least target that a find holds."""
    known = True
    """Whether it can tell what outcome a latent value stands for."""
    typical: float = 1
    """The target that a usual find holds."""

    @abstractmethod
    def __init__(self, kind: Outcome, seen: Floats, tuning: Tuning, told: Told) -> None: ...

    @abstractmethod
    def interval(self, outcomes: Floats) -> tuple[Floats, Floats]:
        """The latent values that give each outcome."""

    def interval_at(self, outcomes: Floats, effort: Floats | None) -> tuple[Floats, Floats]:
        """The same, for outcomes that were scaled to a usual visit from so much effort."""
        return self.interval(outcomes)

    def ends(self, span: tuple[float, float]) -> tuple[float, float]:
        """The latent values between which the outcome lies in a span."""
        low, high = self.interval(np.clip(span, 0, 1e15))
        return low[0], max(high[1], low[0] + NARROWEST) if span[1] < np.inf else np.inf

    def hopeful(self, mean: Floats, by: Floats) -> Floats:
        """The mean, moved by so much towards what is sought."""
        return mean + by

    @abstractmethod
    def outcome(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """Its mean and variance, for a normal latent value."""

    def target(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """The same for the amount of target, which `unfound` adds up."""
        return self.outcome(mean, sd)

    def worth(self, mean: Floats, sd: Floats, exploring: bool) -> Floats:
        """What a measurement should bring. While the search is `exploring`, it may be rough."""
        return self.target(mean, sd)[0]

    @abstractmethod
    def finds(self, outcomes: Floats) -> Floats:
        """From 0 to 1, how much each is a find."""

    def of_probit(self, probit: Floats) -> Floats:
        """The latent mean at which, with a noise of 1, `finds` is expected to have this probit."""
        return probit + 0.5

    def latent(self, outcomes: Floats) -> Floats:
        """One latent value for each: its interval's upper end, or if there is none, the lower."""
        low, high = self.interval(outcomes)
        return np.where(high < np.inf, high, low + 1)


class ShareLink(Link):
    """A ramp from 0 to 1. If outcomes are only ever yes or no, it is a step, as in a probit."""

    def __init__(self, kind: Outcome, seen: Floats, tuning: Tuning, told: Told) -> None:
        some, self.level = seen[seen >= FAINT], tuning.level
        self.width = tuning.full_share * (np.count_nonzero(some < 1) + 0.05) / (len(some) + 1)

    def interval(self, outcomes: Floats) -> tuple[Floats, Floats]:
        none, at = outcomes < FAINT, self.width * outcomes
        return np.where(none, -np.inf, at), np.where(outcomes < 1, at * ~none, np.inf)

    def outcome(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        mean, sd = mean.astype(float) / self.width, sd.astype(float) / self.width
        (_, first, second), (_, over, over_squared) = (tails(mean - end, sd, 2) for end in (0, 1))
        share = (first - over).clip(0, 1)
        return share, (second - over_squared - 2 * over - share**2).clip(0)

    def worth(self, mean: Floats, sd: Floats, exploring: bool) -> Floats:
        """The ramp as a normal curve of the same spread, which is several times quicker."""
        if not exploring:
            return self.target(mean, sd)[0]
        return ndtr((mean - self.width / 2) / np.sqrt(sd**2 + self.width**2 / 12))

    def of_probit(self, probit: Floats) -> Floats:
        return self.width / 2 + probit * (1 + self.width**2 / 12) ** 0.5

    def finds(self, outcomes: Floats) -> Floats:
        return outcomes * (outcomes >= FAINT)


class CountLink(Link):
    """None up to 0, and then `unit (1 + slope z)^2 / 2`, rounded (Kowal and Canale, 2020)."""

    def __init__(self, kind: Outcome, seen: Floats, tuning: Tuning, told: Told) -> None:
        # While no count is 0, target may be everywhere.
        everywhere = len(seen) / (len(seen) + 2) * bool(seen.all())
        self.level = tuning.level + everywhere * (tuning.typical_count - tuning.level)
        roots = seen**0.25  # A mean that neither one huge count nor many tiny ones can move far.
        typical = float((np.square(roots).sum() / roots.sum()) ** 4) if roots.any() else 1.0
        # Whatever the unit, the least step between counts stands for one individual.
        step = float(np.diff(np.unique([0, *seen])).min(initial=typical))
        self.step = None
        if uneven := [m.effort or 1 for m in told if m.effort or m.detection]:
            self.step = float(
                np.diff(np.unique([0, *(m.outcome for m in told)])).min(initial=typical)
            )
            step = self.step / max(*uneven, 1)
        self.unit, self.typical = max(step, typical / MOST_INDIVIDUALS), typical
        rise = (2 * typical / self.unit) ** 0.5 - 1
        self.slope = round(rise / tuning.typical_count, 6)

    def interval(self, outcomes: Floats) -> tuple[Floats, Floats]:
        return self.interval_at(outcomes, None)

    def interval_at(self, outcomes: Floats, effort: Floats | None) -> tuple[Floats, Floats]:
        """One individual more or less stands for many, if it was counted in a short visit."""
        halves = np.round(2 * outcomes / self.unit, 6)
        even = effort is None or self.step is None
        width = 1 if even else np.maximum(self.step / (effort * self.unit), 1)  # type: ignore[operator]
        ends = halves - width, np.where(halves < 1, 0, halves) + width
        low, high = ((np.maximum(end, 1) ** 0.5 - 1) / self.slope for end in ends)
        return np.where(halves < 1, -np.inf, low), high

    def outcome(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        first, second = (self._moment(mean.astype(float), sd.astype(float), n) for n in (1, 2))
        return self.unit * first, self.unit**2 * (second - first**2).clip(0)

    def worth(self, mean: Floats, sd: Floats, exploring: bool) -> Floats:
        return self.unit * self._moment(mean, sd, 1).astype(float)

    def finds(self, outcomes: Floats) -> Floats:
        high = self.interval(outcomes)[1]
        return high / (high + 0.5)

    def _moment(self, mean: Floats, sd: Floats, order: int) -> Floats:
        power = 2 * order
        terms = enumerate(tails(self.slope * mean, self.slope * sd, power))
        return np.maximum(sum(comb(power, n) / 2**order * term for n, term in terms), 0)


class ValueLink(Link):
    """A broken line through the values so far: a blend of their ranks and their tamed sizes."""

    level = 0.0

    def __init__(self, kind: Outcome, seen: Floats, tuning: Tuning, told: Told) -> None:
        self.sign, self.known = kind.sign, len(seen) > 0
        seen = self.sign * (seen if self.known else np.array([_middle(kind.span or (0, 0))]))
        values, counts = np.unique(seen, return_counts=True)
        low, middle, high = np.quantile(seen, [0.15, 0.5, 0.85])
        spread = (high - low) / 2 or np.ptp(values) or abs(middle) or 1
        # Bounds lie beyond their limit, so it ranks at the near end of them.
        limits = {self.sign * m.outcome: side_of(m.outcome) for m in told if side_of(m.outcome)}
        sides = self.sign * np.array([limits.get(value, 0) for value in values.tolist()])
        ranks = ndtri((np.cumsum(counts) - counts / 2 - sides * (counts - 1) / 2) / len(seen))
        sizes = np.arcsinh((values - middle) / spread).clip(-3, 3)
        latent = tuning.value_ranks * ranks + (1 - tuning.value_ranks) * sizes
        # Beyond the values so far, the line runs on a little, and then stays level.
        self.values = np.array([values[0] - 3 * spread, *values, values[-1] + 3 * spread])
        self.knots = np.array([latent[0] - 2, *latent, latent[-1] + 2])
        self.worthwhile = float(np.quantile(np.repeat(latent, counts), tuning.worthwhile))
        self.span = kind.span
        self.bars = (latent[-1], np.inf) if kind.span is None else self.ends(kind.span)

    def interval(self, outcomes: Floats) -> tuple[Floats, Floats]:
        return (at := self._at(outcomes)), at

    def ends(self, span: tuple[float, float]) -> tuple[float, float]:
        low, high = sorted(
            self.sign * end if np.isinf(end) else float(self._at(np.array(end))) for end in span
        )
        return low, max(high, low + NARROWEST)

    def hopeful(self, mean: Floats, by: Floats) -> Floats:
        return towards(self.bars, mean, by)

    def outcome(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        if not self.known:  # Nothing says in what unit the values will come.
            return np.full(mean.shape, np.nan), np.full(mean.shape, np.inf)
        values = np.array([np.interp(mean + z * sd, self.knots, self.values) for z in NODES])
        weights = NODE_WEIGHTS / NODE_WEIGHTS.sum()
        expected = np.tensordot(weights, values, 1)
        return self.sign * expected, np.tensordot(weights, (values - expected) ** 2, 1)

    def target(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """With no threshold, the target is what beats the best value so far."""
        chance = between(self.bars, mean, sd)
        return chance, chance * (1 - chance)

    def worth(self, mean: Floats, sd: Floats, exploring: bool) -> Floats:
        if self.span is not None:
            return self.target(mean, sd)[0]
        return tails(mean - self.worthwhile, sd, 1)[1]

    def finds(self, outcomes: Floats) -> Floats:
        if self.span is None:
            return (self._at(outcomes) - 0.5).clip(0, 1)
        return 1.0 * ((outcomes >= self.span[0]) & (outcomes <= self.span[1]))

    def _at(self, outcomes: Floats) -> Floats:
        # Rounded, as a change of unit moves the last digits, which must not tip a choice.
        return np.round(np.interp(self.sign * outcomes, self.values, self.knots) * 2**16) / 2**16


LINKS: dict[str, type[Link]] = {
    "share": ShareLink,
    "detection": ShareLink,
    "count": CountLink,
    "value": ValueLink,
}


def link_for(kind: Outcome, seen: Floats, tuning: Tuning = TUNING, told: Told = ()) -> Link:
    """`seen` has each place's outcome. Its effort, or that it is a bound, is only in `told`."""
    return LINKS[kind.name](kind, seen, tuning, told)


def between(ends: tuple[float, float], mean: Floats, sd: Floats) -> Floats:
    """The chance that a normal value lies there."""
    low, high = ends
    if high == np.inf:
        return ndtr((mean - low) / sd)
    if low == -np.inf:
        return ndtr((high - mean) / sd)
    off, half = abs(mean - (low + high) / 2), (high - low) / 2  # In the tail that keeps its digits.
    return ndtr((half - off) / sd) - ndtr((-half - off) / sd)


def towards(ends: tuple[float, float], mean: Floats, by: Floats) -> Floats:
    """The mean, moved towards the middle of the ends, or their open side."""
    low, high = ends
    if high == np.inf:
        return mean + by
    return mean + ((low + high) / 2 - mean).clip(-by, by)


def _middle(span: tuple[float, float]) -> float:
    return float(np.mean([end for end in span if np.isfinite(end)]))


def tails(mean: Floats, sd: Floats, most: int) -> list[Floats]:
    """E[y^n; y > 0] for a normal y, and each n up to `most`."""
    z = np.maximum(mean / sd, -12)
    moments = [chance := ndtr(z), mean * chance + sd * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5]
    for n in range(2, most + 1):
        moments.append(mean * moments[-1] + (n - 1) * sd**2 * moments[-2])
    return moments
