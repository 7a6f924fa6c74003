"""The best of one outcome, or the trade-off between several, among places that pass."""

from functools import cache, reduce
from math import factorial

import numpy as np
from scipy.special import ndtr

from diffatd.base.arrays import Floats, Mask, highest
from diffatd.campaign.front import undominated
from diffatd.models.goals.models import Models
from diffatd.models.goals.passing import Forecasts
from diffatd.models.results.links import tails

RAYS, LATTICE, RIVALS = 37, 22, 48  # The last is the places whose gain is worked out in full.
STEPS = np.append(0, np.geomspace(0.01, 1.5, 6))  # Along a ray, in the range of the results.
FAR = 20  # A latent value that nothing reaches.
MARGIN = 0.1  # Of that range, by which the volume's corner lies below the worst result.


class Objectives:
    """Points are (..., objectives), and signed so that higher is better."""

    def __init__(self, models: Models) -> None:
        self.kind, self.names, self.tuning = models.kind, models.kind.objectives, models.tuning
        self.links = [models.of(name).fit.link for name in self.names]
        self.signs = np.array([self.kind.aims[name].sign for name in self.names])
        # A value's latent already rises towards its goal, but a count's rises with the count.
        self.turns = np.where([self.kind.kinds[n].adds_up for n in self.names], self.signs, 1)
        table = np.array(list(models.points.values())).reshape(-1, len(self.names) + 1)
        self.passing, known = table[table[:, -1] > 0, :-1], ~np.isnan(table[:, :-1])
        self.worst, best = (
            np.where(known.any(0), end(table[:, :-1], 0, where=known, initial=start), 0)
            for end, start in ((np.min, np.inf), (np.max, -np.inf))
        )
        self.range = np.select([best > self.worst, best != 0], [best - self.worst, abs(best)], 1)
        self.ceiling = np.where([_is_capped(models, name) for name in self.names], best, np.inf)
        """No result can show a place to be better than the end of an assay's scale."""

    def latent(self, points: Floats) -> Floats:
        """The latent values that must be passed to beat them."""
        columns = []
        for link, turn, raw in zip(self.links, self.turns, (points * self.signs).T, strict=True):
            low, high = link.interval(raw)
            columns.append((high if turn > 0 else -low).clip(-FAR, FAR))
        return np.array(columns).T

    def moments(self, forecasts: Forecasts, optimism: float = 0) -> tuple[Floats, Floats]:
        """The latent means and standard deviations."""
        own = [forecasts[name] for name in self.names]
        mean = np.stack([one.mean for one in own], -1) * self.turns
        by = optimism / len(forecasts) ** 0.5
        mean += by * np.stack([one.deviation for one in own], -1)
        return mean, np.stack([one.sd for one in own], -1)

    def expected(self, forecasts: Forecasts) -> Floats:
        own = (forecasts[name] for name in self.names)
        means = [link.outcome(f.mean, f.sd)[0] for link, f in zip(self.links, own, strict=True)]
        return np.stack(means, -1) * self.signs

    def worth(self, forecasts: Forecasts, optimism: float, pending: Floats, free: Floats) -> Floats:
        """`pending` are the points that pending places should give. `free` is each place's chance
        of passing, and 0 if it cannot be chosen."""
        if len(self.names) > 1:
            return self._gain(*self.moments(forecasts), np.vstack([self.passing, pending]), free)
        mean, sd = self.moments(forecasts, optimism)
        seen = self.latent(self.passing)
        bar = np.quantile(seen, self.tuning.worthwhile) if len(seen) else -2
        return tails(mean[:, 0] - bar, sd[:, 0], 1)[1]

    def beat_the_front(self, latent: Floats) -> Mask:
        """Whether no measured place is as good in everything."""
        new = np.ones(latent.shape[:-1], bool)
        for point in self._bars(self.passing[undominated(self.passing)]):
            new &= (latent > point).any(-1)
        return new

    def _bars(self, points: Floats) -> Floats:
        return np.where(points < self.ceiling, self.latent(points), FAR)

    def _gain(self, mean: Floats, sd: Floats, points: Floats, free: Floats) -> Floats:
        """The expected gain in hypervolume, with each objective's range as its unit.

        That is the integral, beyond the front, of the chance of passing each point. It is taken
        along rays from the volume's corner (Golovin and Zhang, 2020), in any number of objectives.
        """
        corner, count = self.worst - MARGIN * self.range, len(self.names)
        rays, volumes = _rays(count)
        scaled = np.vstack([(points[np.isfinite(points).all(1)] - corner) / self.range, 0 * corner])
        radii = (scaled[:, None] / rays).min(2).max(0)[:, None] + STEPS
        along = np.hstack([radii[:, :1], (radii[:, 1:] + radii[:, :-1]) / 2])
        nodes = corner + self.range * along[..., None] * rays[:, None]
        bars = self._bars(nodes.reshape(-1, count)).reshape(nodes.shape).astype(np.float32)
        mean, scale = (np.array(part.T, np.float32, order="C") for part in (mean, 1 / sd))
        # The chance of beating the front on the likeliest ray picks the rivals.
        some = bars[:: 1 if count == 2 else 3, 0].T  # With more objectives, it is the slow part.
        leads = ((m - bar[:, None]) * s for m, bar, s in zip(mean, some, scale, strict=True))
        reach = ndtr(reduce(np.minimum, leads).max(0)) + 1e-30
        rivals = highest(reach * free, RIVALS)
        chances = ndtr((mean.T[rivals, None, None] - bars[:, 1:]) * scale.T[rivals, None, None])
        gains = (chances.prod(-1) * np.diff(radii**count)).sum(-1) @ volumes
        # The others keep their order, below the rivals.
        worth = np.minimum(reach / reach[rivals].min(), 1).astype(float) * gains.min() / 2
        worth[rivals] = gains
        return worth


def _is_capped(models: Models, name: str) -> bool:
    seen = [
        value for results in models.outcomes.values() if (value := results.get(name)) is not None
    ]
    return not models.kind.kinds[name].adds_up and models.kind.aims[name].out_of_reach(seen)


@cache
def _rays(count: int) -> tuple[Floats, Floats]:
    """Directions that lie evenly on the simplex, and the volume of each one's cone up to it."""
    # A lattice, as Korobov's, which is even along each axis.
    steps = [pow(LATTICE, axis, RAYS) for axis in range(count - 1)]
    shares = (np.outer(steps, np.arange(RAYS)) % RAYS + 0.5) / RAYS
    left, rays = np.ones(RAYS), []
    for others, share in zip(range(count - 1, 0, -1), shares, strict=True):
        rays.append(left * (1 - share ** (1 / others)))
        left = left - rays[-1]
    # They are stretched to reach the unit cube's far corner, as the steps are for that scale.
    stretch = count**0.5
    volume = stretch**count / factorial(count) / RAYS
    return stretch * np.array([*rays, left]).T, np.full(RAYS, volume)
