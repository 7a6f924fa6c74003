"""Fitting the kernel to the results."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from diffatd.base.arrays import Floats, Ints
from diffatd.models.known.features import Features
from diffatd.models.latent.kernel import NOISE, Kernel
from diffatd.models.results.likelihood import Intervals, stand_ins
from diffatd.models.tuning import Tuning

ROUNDS, LONGEST_STEP, DAMPING = 3, 1.0, 0.3
LEAST_NOISE = 2e-3  # Of the other variances, so that rounding cannot outweigh it.


def fit(
    features: Features,
    index: Ints,
    results: Intervals,
    guides: Floats,
    networked: bool,
    tuning: Tuning,
) -> tuple[Kernel, Floats]:
    """The kernel near its posterior mode, and the stand-ins.

    `guides` is as `Guides.terms` gives it, and `networked` says whether a network is among them.
    """
    centre, precision = prior(features, networked, tuning)
    parameters, rows, level = centre, features.rows(index), guides[0].astype(float)
    shared = guides[1:].T.astype(float) @ guides[1:]
    others = np.array([level, np.exp(centre[: NOISE + 1]).sum() + 0 * level])
    sites = stand_ins(results, *others)
    for _ in range(ROUNDS if len(index) > 1 else 0):
        kernel = Kernel(parameters, features)
        parts = kernel.parts(points := kernel.points(*rows))
        covariance = sum(parts[: NOISE + 1]) + shared + np.diag(sites[1])
        inverse = dpotri(dpotrf(covariance, lower=True)[0], lower=True)[0]
        inverse += np.tril(inverse, -1).T
        weights, spread = inverse @ (sites[0] - level), 1 / inverse.diagonal()

        # Newton's step with the average information (Gilmour, Thompson and Cullis, 1995).
        pulls, traces = kernel.slopes(points, parts, weights.astype("f4"), inverse.astype("f4"))
        traces[NOISE] -= kernel.noise * sites[2].sum()  # Or the surplus would pass for low noise.
        slope = (weights @ pulls - traces) / 2 - precision @ (parameters - centre)
        curvature = pulls.T @ inverse @ pulls / 2 + precision + DAMPING * np.eye(len(centre))
        parameters = parameters + np.linalg.solve(curvature, slope).clip(
            -LONGEST_STEP, LONGEST_STEP
        )
        least = np.log(LEAST_NOISE) + np.logaddexp.reduce(parameters[:NOISE])
        parameters[NOISE] = max(parameters[NOISE], least)

        others = np.array([sites[0] - weights * spread, (spread - sites[1]).clip(1e-6)])
        sites = _towards(sites, stand_ins(results, *others))
    return Kernel(parameters, features), sites


def prior(features: Features, networked: bool, tuning: Tuning) -> tuple[Floats, Floats]:
    """The parameters' mean and precision."""
    described, placed, t = len(features.sizes) > 0, features.side > 0, tuning
    first, noise = np.array([t.line, t.curve, t.short, t.long, t.both]), t.noise
    # What the missing parts would have explained is left to the others.
    variances = np.where([described, described, placed, placed, described and placed], first, 1e-8)
    variances *= first.sum() / max(variances.sum(), 1e-3)
    sds = [t.variance_sd] * 6 + [t.reach_sd] * 3 + [t.relevance_sd] * (1 + len(features.groups))
    covariance, scaled = np.diag(np.square(sds)), NOISE + 1
    if networked:
        variances[2:] *= [t.beside_network, t.beside_network, t.both_beside_network]
        if not described:  # The network's forecast is all there is, and it holds for this noise.
            noise, covariance[NOISE, NOISE], scaled = 1, 0.01, NOISE
    covariance[:scaled, :scaled] += t.scale_sd**2
    # Along a line, the long reach is the share of the length that it would be of a square's side.
    usual = min(t.usual_side, features.space.size**0.5) if features.axes == 1 else t.usual_side
    reaches = [t.short_reach, t.long_reach * max(1, features.side / usual), t.both_reach]
    means = np.log([*variances, noise, *reaches, t.detail, *[1] * len(features.groups)])
    return means, np.linalg.inv(covariance)


def _towards(old: Floats, new: Floats) -> Floats:
    """Most of the way, in natural parameters. All move at once, so full steps would swing."""
    before, after = 0.3 / (old[1] + 1e-9), 0.7 / (new[1] + 1e-9)
    mixed = (before * old[0] + after * new[0]) / (before + after), 1 / (before + after)
    return np.where(new[1] > 0, [*mixed, 0.3 * old[2] + 0.7 * new[2]], new)
