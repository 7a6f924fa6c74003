"""What an outcome says of the process's hidden value.

Expectation propagation (Minka, 2001) stands in for each outcome with a value and an added noise,
after which all is Gaussian. Each function takes the outcomes as `Scale.to_hidden` gives them, and
each one's forecast from the others. It returns (2, n): the values, and the added noises.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr, ndtr, softmax

from diffatd.base.arrays import Floats
from diffatd.campaign.scales import LOG_RATE

LEAST_GAIN = 1e-3  # A stand-in narrows its forecast by at least this share, or its noise overflows.
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(13)


def exact(hidden: Floats, mean: Floats, variance: Floats) -> Floats:
    return np.array([hidden, 0 * hidden])


def cut_at_zero(hidden: Floats, mean: Floats, variance: Floats) -> Floats:
    """A 0 says only that the hidden value was no higher."""
    sd = np.sqrt(variance)
    z = -mean / sd
    ratio = np.exp(-z * z / 2 - log_ndtr(z)) / (2 * np.pi) ** 0.5
    cut = _matching(mean, variance, -sd * ratio, ratio * (ratio + z))
    return np.where(hidden <= 0, cut, exact(hidden, mean, variance))


def missable(hidden: Floats, mean: Floats, variance: Floats) -> Floats:
    """A 1 says that the hidden value is above 0. Otherwise it is not, or the target was missed:
    `hidden` is then minus the chance that the visits would miss it."""
    sd = np.sqrt(variance)
    z = (mean / sd).clip(-8, 8)
    above, below = np.where(hidden > 0, 1, -hidden), hidden <= 0
    ratio = (above - below) * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5
    ratio /= above * ndtr(z) + below * ndtr(-z)
    return _matching(mean, variance, sd * ratio, ratio * (ratio + z))


def poisson(hidden: Floats, mean: Floats, variance: Floats) -> Floats:
    """A count, whose rate's logarithm is `LOG_RATE` times the hidden value."""
    count, centre, spread = np.expm1(LOG_RATE * hidden), LOG_RATE * mean, LOG_RATE**2 * variance
    # From above the mode, Newton's steps cannot overshoot it.
    mode = np.maximum(centre, np.log(count + 1e-9)).clip(max=12)
    for _ in range(8):
        rate = np.exp(mode)
        mode += (count - rate - (mode - centre) / spread) / (rate + 1 / spread)
    at = mode + NODES[:, None] / np.sqrt(np.exp(mode) + 1 / spread)
    density = count * at - np.exp(at) - (at - centre) ** 2 / (2 * spread)
    weights = softmax(density + (NODES**2 / 2 + np.log(NODE_WEIGHTS))[:, None], axis=0)
    after = (weights * at).sum(0)
    gain = 1 - (weights * (at - after) ** 2).sum(0) / spread
    return _matching(mean, variance, (after - centre) / LOG_RATE, gain)


def _matching(mean: Floats, variance: Floats, shift: Floats, gain: Floats) -> Floats:
    """The stand-in that moves a forecast by `shift`, and takes a share `gain` off its variance."""
    gain = gain.clip(LEAST_GAIN, 1)
    return np.array([mean + shift / gain, variance * (1 / gain - 1)])


LIKELIHOODS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    each.__name__: each for each in (exact, cut_at_zero, missable, poisson)
}
