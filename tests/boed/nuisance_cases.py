"""Models with nuisance, and their exact information, worked out in NumPy and SciPy alone."""

import itertools

import numpy as np
import torch
from scipy import special, stats
from torch.distributions import Bernoulli, Beta, Binomial, MultivariateNormal, Normal

from diffatd import boed

# Log absorption rate, elimination rate and volume, as in Ryan, Drovandi, Thompson and Pettitt.
DRUG_MEAN, DRUG_SD = np.log([1, 0.1, 20]), 0.05**0.5


def linear(covariance, interest):
    """y = X theta + unit noise, where the design is X."""
    covariance = torch.tensor(covariance, dtype=torch.float32)
    zero, variances = torch.zeros(len(covariance)), covariance.diag()
    separate = torch.equal(covariance, variances.diag())
    prior = Normal(zero, variances.sqrt()) if separate else MultivariateNormal(zero, covariance)
    return boed.Model(prior, lambda theta, x: Normal(theta @ x.T, 1.0), interest=interest)


def linear_posterior(covariance, x):
    return np.linalg.inv(np.linalg.inv(covariance) + np.transpose(x) @ x)


def linear_gain(covariance, interest, x):
    before, after = (
        np.linalg.slogdet(np.array(each)[np.ix_(interest, interest)])[1]
        for each in (covariance, linear_posterior(covariance, x))
    )
    return (before - after) / 2


def concentration(kit, theta, times):
    """The mean and spread measured in the blood, for one compartment. `theta` is (3, draws)."""
    absorb, clear, volume = (kit.exp(each[..., None]) for each in theta)
    mean = (
        400
        / volume
        * absorb
        / (absorb - clear)
        * (kit.exp(-clear * times) - kit.exp(-absorb * times))
    )
    return mean, kit.sqrt(0.01 * mean**2 + 0.1)


DRUG = boed.Model(
    Normal(torch.tensor(DRUG_MEAN).float(), DRUG_SD),
    lambda theta, times: Normal(*concentration(torch, theta.T, times)),
    interest=[1],
)


def drug_gain(times, nodes=33, outcomes=2**10):
    """About the elimination rate. A grid integrates the prior, and Sobol points the outcomes."""
    times, line = np.array(times, float), np.linspace(-4.5, 4.5, nodes)
    z = stats.norm.ppf(stats.qmc.Sobol(3 + len(times), seed=0).random(outcomes))
    mean, sd = concentration(np, (DRUG_MEAN + DRUG_SD * z[:, :3]).T, times)
    seen, weights = mean + sd * z[:, 3:], special.softmax(-(line**2) / 2)
    plane = np.array(list(itertools.product(line, repeat=2)))
    plane_weights = np.outer(weights, weights).ravel()

    def density(clear, y):
        theta = DRUG_MEAN + DRUG_SD * np.insert(plane, 1, clear, 1)
        mean, sd = concentration(np, theta.T, times)
        squares = y**2 @ sd.T**-2 - 2 * y @ (mean / sd**2).T + ((mean / sd) ** 2).sum(1)
        return np.exp((-squares / 2 - np.log(sd).sum(1)).clip(-99)) @ plane_weights

    overall = sum(
        weight * density(clear, seen) for clear, weight in zip(line, weights, strict=True)
    )
    given = [density(clear, y) for clear, y in zip(z[:, 1], seen, strict=True)]
    return np.mean(np.log(given / overall))


def recall(kit, power_law, start, lag):
    """The chance of remembering after `lag`, under two laws of forgetting."""
    return start * kit.where(power_law > 0, (1 + lag) ** -0.5, kit.exp(-0.15 * lag))


MEMORY = boed.Model(
    [Bernoulli(0.5), Beta(2.0, 1.0)],
    lambda theta, lag: Binomial(20, recall(torch, theta[..., :1], theta[..., 1:], lag)),
    interest=[0],
)


def memory_joint(lags, nodes=80):
    """The starting chances, and p(law, start, counts) with every combination of counts last."""
    x, weights = special.roots_legendre(nodes)
    start, lags = (x + 1) / 2, np.array(lags, float)
    counts = np.array(list(itertools.product(range(21), repeat=len(lags))))
    chance = recall(np, np.arange(2)[:, None, None, None], start[:, None, None], lags)
    joint = stats.binom.pmf(counts, 20, chance).prod(3) * (weights * start / 2)[:, None]
    return start, joint.reshape(2, nodes, *[21] * len(lags))


def mutual_information(joint):
    """Between the first axis and the rest."""
    joint = joint.reshape(len(joint), -1)
    return sum(stats.entropy(joint.sum(axis)) for axis in (0, 1)) - stats.entropy(joint.ravel())


def memory_gain(lags):
    """About the law."""
    return mutual_information(memory_joint(lags)[1].sum(1))
