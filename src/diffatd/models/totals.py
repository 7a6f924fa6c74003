"""How much target is left, from joint draws of the model."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from diffatd.base.arrays import Floats, Mask
from diffatd.campaign.words import COVERAGE
from diffatd.models.model import Forecast, Model

DRAWS, SAMPLE = 400, 500  # The latter is the places that stand for all in a draw.
ENOUGH = 10  # Results that the search asked for, before picked ones leave a total.


class Total(NamedTuple):
    estimate: float
    low: float
    high: float


def unfound(model: Model, forecast: Forecast) -> Total:
    """Of the target at a forecast's places."""
    expected, rng, fit = model.target(forecast)[0], np.random.default_rng(0), model.fit
    if not (whole := float(expected.sum())):
        return Total(0, 0, 0)
    asked = sum(map(model.problem.asked, range(len(fit.told))))
    if fit.picked > 0.5 and asked < ENOUGH:
        return Total(np.nan, 0, np.inf)
    taken, weights = sample_of(expected)
    index = forecast.index[taken]
    some = forecast.at(taken)
    latent, noise = model.draw(some, DRAWS, rng), np.array(forecast.noise**0.5)
    means, variances = fit.link.target(latent, noise)
    if fit.misses:
        means = fit.misses.drawn(index, latent / noise, rng)
        variances = means * (1 - means)
    sums, tuning = means @ weights, model.tuning
    error = tuning.network_error if model.guides.networked else tuning.total_error
    # Errors in the model's own form go unseen as far as the search chose where to look.
    error *= ((asked + 3 * ENOUGH) / (len(fit.told) + 3 * ENOUGH)) ** 0.5
    error *= 1 + fit.picked
    sums *= np.exp(error * rng.standard_normal(DRAWS))
    return total_of(whole, sums, variances @ weights, fit.link.unit)


def sample_of(expected: Floats) -> tuple[Mask, Floats]:
    """The places that stand for all, and their weights. Those that hold the most are taken for
    sure, and the others by an even comb."""
    whole = float(expected.sum())
    sizes = np.minimum(SAMPLE * (0.7 * expected / whole + 0.3 / len(expected)), 1)
    sizes = np.minimum(sizes * (SAMPLE / sizes.sum()), 1) if len(sizes) > SAMPLE else 1 + 0 * sizes
    taken = np.diff(np.floor(np.cumsum(sizes) + 0.5), prepend=0) > 0
    weights = 1 / sizes[taken]
    return taken, weights * (whole / (expected[taken] @ weights))


def total_of(estimate: float, means: Floats, variances: Floats, unit: float) -> Total:
    """Each draw of the model gives the total's mean, and the variance that chance adds to it.

    `unit` is about the least that a find holds.
    """
    means = np.maximum(means, 1e-9 * unit)
    shapes = (means**2 / (variances + 1e-18 * unit**2)).clip(1e-3, 1e9)
    shares = np.random.default_rng(0).permutation((np.arange(len(means)) + 0.5) / len(means))
    totals = means / shapes * gammaincinv(shapes, shares)
    low, high = np.quantile(totals, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]).tolist()
    # A gamma is never 0, but a search often has found all there is.
    return Total(estimate, min(low, estimate) if low > unit / 2 else 0.0, max(high, estimate))
