"""What a result would be worth to the choices after it (Jiang and others, 2017)."""

import numpy as np

from diffatd.base.arrays import Floats, Ints, highest
from diffatd.models.latent.posterior import Pool
from diffatd.models.model import Forecast
from diffatd.models.results.links import Link
from diffatd.models.tuning import Tuning

# For speed: the places that it looks ahead from, those that could come after, and how many do.
TRIED, RIVALS, HORIZON = 36, 224, 96


def look_ahead(
    totals: Floats,
    pool: Pool,
    forecast: Forecast,
    link: Link,
    later: int,
    tuning: Tuning,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """Some of the pool's places, and their gains. `totals` is below 0 where a place is not free."""
    free = int(np.count_nonzero(totals >= 0))
    hopefuls = highest(totals, min(max(int(free * tuning.hopefuls), RIVALS), free))
    rivals = hopefuls[highest(totals[hopefuls], RIVALS)]
    best = rivals[highest(totals[rivals], TRIED // 3)]
    tried = np.union1d(best, hopefuls[rng.integers(len(hopefuls), size=TRIED - len(best))])
    gained = gains(pool, forecast, link, tried, rivals, min(later, HORIZON), tuning.luck)
    return tried, tuning.foresight * gained


def gains(
    pool: Pool, forecast: Forecast, link: Link, tried: Ints, rivals: Ints, later: int, luck: float
) -> Floats:
    """How much more the best `later` rivals would be worth, once a tried place's result is known.

    Two results stand for all, with the forecast's mean and spread: a good one, whose chance is
    `luck`, and a poor one.
    """
    sd, odds = forecast.sd, (1 / luck - 1) ** 0.5
    shifts = np.zeros((len(tried) + 1, len(rivals)), np.float32)  # The last row learns nothing.
    shifts[:-1] = pool.covariance(tried, rivals) / sd[tried, None] * (tried[:, None] != rivals)
    left = np.sqrt(np.maximum(sd[rivals] ** 2 - shifts**2, forecast.noise))
    worth = link.worth(
        forecast.mean[rivals] + np.array([odds * shifts, shifts / -odds]), left, True
    )
    worth.sort()
    good, poor = worth[..., -later:].sum(2, dtype=float)
    sums = luck * good + (1 - luck) * poor
    return np.maximum(sums[:-1] - sums[-1], 0)
