"""From draws of a total to its interval."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from diffatd.base.arrays import Floats
from diffatd.campaign.words import COVERAGE

DRAWS = 400


class Total(NamedTuple):
    estimate: float
    low: float
    high: float


def total_of(
    estimate: float, means: Floats, variances: Floats, unit: float, widening: float
) -> Total:
    """Each draw of the models gives the total's mean, and the variance that chance adds to it.

    `unit` is about the least that a find holds.
    """
    means = np.maximum(means, 1e-9 * unit)
    centre = np.median(means)
    means = centre * (means / centre) ** widening
    shapes = (means**2 / (variances + 1e-18 * unit**2)).clip(1e-3, 1e9)
    luck = np.random.default_rng(0).permutation((np.arange(len(means)) + 0.5) / len(means))
    totals = means / shapes * gammaincinv(shapes, luck)
    low, high = np.quantile(totals, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]).tolist()
    # A gamma is never 0, but a search often has found all there is.
    return Total(estimate, min(low, estimate) if low > unit / 2 else 0.0, max(high, estimate))
