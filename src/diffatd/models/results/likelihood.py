"""What a result says of a place's latent value: that it lies in an interval, unless it was missed.

Expectation propagation (Minka, 2001) stands in for each with a value and a noise, after which all
is Gaussian.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from diffatd.base.arrays import Floats

LEAST_GAIN = 1e-3  # A stand-in narrows its forecast by at least this share, or its noise overflows.
NARROW, FAR = 1e-3, 1e3  # In deviations: an interval that is a point, and an end that is open.


class Intervals(NamedTuple):
    low: Floats
    high: Floats
    missed: Floats
    """The chance of this result if the value is above `high`, as when visits miss the target."""
    noise: Floats | float = 0
    """The variance by which the interval may be off, beyond the kernel's noise."""


def stand_ins(results: Intervals, mean: Floats, variance: Floats) -> Floats:
    """(3, n): the values and noises that move these normal forecasts as the results do, and how
    much more precision each of them adds than it should."""
    if (results.low == results.high).all():
        return np.array([results.low, 0 * mean + results.noise, 0 * mean])
    sd = np.sqrt(variance := variance + results.noise)
    low, high = ((np.array(results[:2]) - mean) / sd).clip(-FAR, FAR)
    exact = high - low < NARROW
    low = np.minimum(low, high - NARROW)
    # Mirrored into the lower tail, where the logarithms keep their digits.
    near, far = np.minimum(high, -low), np.minimum(low, -high)
    log_mass = log_ndtr(near)
    log_mass += np.log1p(-np.exp(log_ndtr(far) - log_mass))
    if results.missed.any():
        with np.errstate(divide="ignore"):
            log_mass = np.logaddexp(log_mass, np.log(results.missed) + log_ndtr(-high))
    at_low, at_high = (np.exp(-z * z / 2 - log_mass) / (2 * np.pi) ** 0.5 for z in (low, high))
    at_high *= 1 - results.missed
    shift = at_low - at_high
    true_gain = shift**2 + high * at_high - low * at_low
    # A possible miss can widen a forecast. Its squared score stands in, or fits would swing.
    gain = np.maximum(true_gain, shift**2 * (results.missed > 0)).clip(LEAST_GAIN, 1)
    surplus = (gain - true_gain) * (results.missed > 0) / variance
    matched = [mean + sd * shift / gain, variance * (1 / gain - 1) + results.noise, surplus]
    return np.where(exact, [mean + sd * high, 0 * mean + results.noise, 0 * mean], matched)
