"""Fitting the Gaussian process's kernel to the measurements."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from diffatd.base.arrays import Floats
from diffatd.models.features import KINDS
from diffatd.models.kernel import NOISE, Kernel, Points
from diffatd.models.likelihoods import LIKELIHOODS
from diffatd.models.places import Places
from diffatd.models.tuning import ProcessTuning

ROUNDS, LONGEST_STEP, DAMPING = 5, 1.0, 0.3
LEAST_NOISE = 1e-3


def stand_in(
    hidden: Floats, level: Floats | float, mean: Floats, variance: Floats, tuning: ProcessTuning
) -> Floats:
    """As in `likelihoods.py`, but the forecasts and the values are less the level."""
    values, noises = LIKELIHOODS[tuning.likelihood](hidden, mean + level, variance)
    return np.array([values - level, noises])


def fit(
    points: Points, hidden: Floats, level: Floats | float, places: Places, tuning: ProcessTuning
) -> tuple[Floats, Floats]:
    """The kernel's parameters near their posterior mode, and the stand-ins that go with them."""
    centre, doubt = _prior(places, tuning)
    parameters, spread = centre, np.full(len(hidden), sum(tuning.variances) / 2)
    stand_ins = stand_in(hidden, level, 0 * hidden, spread, tuning)
    for _ in range(ROUNDS if len(hidden) else 0):
        kernel = Kernel(parameters, places.features, tuning)
        parts = kernel.parts(weighed := kernel.weighed(points))
        covariance = sum(parts[: NOISE + 1]) + kernel.level + np.diag(stand_ins[1])
        inverse = dpotri(dpotrf(covariance, lower=True)[0], lower=True)[0]
        inverse += np.tril(inverse, -1).T
        weights, spread = inverse @ stand_ins[0], 1 / inverse.diagonal()

        # Newton's step with the average information (Gilmour, Thompson and Cullis, 1995).
        pulls, traces = kernel.slopes(weighed, parts, weights, inverse)
        slope = (weights @ pulls - traces) / 2 - (parameters - centre) / doubt**2
        curvature = pulls.T @ inverse @ pulls / 2 + np.diag(doubt**-2 + DAMPING)
        parameters = parameters + np.linalg.solve(curvature, slope).clip(
            -LONGEST_STEP, LONGEST_STEP
        )
        parameters[NOISE] = max(parameters[NOISE], np.log(LEAST_NOISE))

        others = stand_ins[0] - weights * spread, (spread - stand_ins[1]).clip(1e-6)
        stand_ins = _towards(stand_ins, stand_in(hidden, level, *others, tuning))
    return parameters, stand_ins


def _prior(places: Places, tuning: ProcessTuning) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each parameter."""
    features, placed = places.features, places.placed
    described = len(features.columns) > 0
    present = np.array([described, described, placed, placed, described and placed, True])
    # What the missing parts would have explained is left to the others.
    variances = np.where(present, tuning.variances, 1e-8)
    variances[:NOISE] *= (sum(tuning.variances[:NOISE]) / variances[:NOISE].sum()) ** 0.5
    reaches = np.multiply(tuning.reaches, [1, max(1, places.side / tuning.usual_side), 1])
    means = [*variances, *reaches, tuning.detail, *tuning.kind_shares, *features.promise]
    doubts = [tuning.variance_doubt] * 6 + [tuning.reach_doubt] * 3 + [tuning.detail_doubt]
    doubts += [tuning.kind_doubt] * len(KINDS) + [tuning.layer_doubt] * len(features.promise)
    return np.log(means), np.array(doubts)


def _towards(old: Floats, new: Floats) -> Floats:
    """Most of the way, in natural parameters. All move at once, so full steps would swing."""
    before, after = 0.3 / (old[1] + 1e-9), 0.7 / (new[1] + 1e-9)
    mixed = (before * old[0] + after * new[0]) / (before + after), 1 / (before + after)
    return np.where(new[1] > 0, mixed, new)
