"""The Gaussian process's algebra, against dense formulas, quadrature and finite differences."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm, poisson, truncnorm

from diffatd import Grid
from diffatd.base.arrays import EVERYWHERE
from diffatd.campaign.layers import Layer
from diffatd.campaign.scales import LOG_RATE, Scale
from diffatd.models import fitting, likelihoods
from diffatd.models import places as places_module
from diffatd.models.kernel import NOISE, Kernel
from diffatd.models.places import Places
from diffatd.models.problem import Problem
from diffatd.models.process import Process
from diffatd.models.scaling import Scaled
from diffatd.models.tuning import TUNING, ProcessTuning

PLAIN = ProcessTuning()


@pytest.fixture
def places_of(clouds):
    def make(side):
        layers = {
            n: Layer.of(one.ravel() * 1.0)
            for n, one in zip("ab", clouds(2, side, side), strict=True)
        }
        return Places(Problem(Grid((side, side)), layers=layers), TUNING)

    return make


def told(places, index, hidden):
    process = Process(places, Scale(), PLAIN)
    for place, value in zip(index.tolist(), hidden, strict=True):
        process.update(Scaled(places.space.from_index(place), 0, hidden=value))
        process.hidden(np.array([0]))
    return process


def test_the_posterior_is_that_of_the_dense_formula(places_of, rng):
    places = places_of(12)
    index, hidden = rng.permutation(144)[:40], rng.normal(size=40)
    process = told(places, index, hidden)
    assert process.posterior.steps  # So that the updates between fits are tested too.
    kernel = process.posterior.kernel
    points = kernel.weighed(places.points(np.arange(144)))
    prior = kernel(points, points)
    gain = np.linalg.solve(
        prior[index][:, index] + process.posterior.noise * np.eye(40), prior[index]
    )
    mean, sd = process.hidden(EVERYWHERE)
    assert mean == pytest.approx(PLAIN.level + (hidden - PLAIN.level) @ gain, abs=2e-3)
    assert sd**2 == pytest.approx(prior.diagonal() - (gain * prior[index]).sum(0), abs=2e-3)


def test_the_slopes_are_those_of_the_marginal_likelihood(places_of, rng):
    places = places_of(12)
    points, values = places.points(rng.permutation(144)[:25]), rng.normal(size=25)
    parameters = fitting._prior(places, PLAIN)[0]
    parameters += rng.normal(0, 0.3, len(parameters))

    def covariance(parameters):
        kernel = Kernel(parameters, places.features, PLAIN)
        weighed = kernel.weighed(points)
        return kernel(weighed, weighed) + kernel.variances[NOISE] * np.eye(25)

    def evidence(parameters):
        return multivariate_normal(cov=covariance(parameters)).logpdf(values)

    kernel, inverse = (
        Kernel(parameters, places.features, PLAIN),
        np.linalg.inv(covariance(parameters)),
    )
    weighed, weights = kernel.weighed(points), inverse @ values
    pulls, traces = kernel.slopes(weighed, kernel.parts(weighed), weights, inverse)
    steps = 1e-5 * np.eye(len(parameters))
    slopes = [(evidence(parameters + step) - evidence(parameters - step)) / 2e-5 for step in steps]
    assert (weights @ pulls - traces) / 2 == pytest.approx(slopes, abs=1e-3)


@pytest.mark.parametrize("mean", [-1.0, 0.2, 3.0])
def test_a_stand_in_for_a_zero_gives_the_moments_of_the_cut_normal(mean):
    value, noise = likelihoods.cut_at_zero(np.zeros(1), np.array([mean]), np.array([0.64]))
    gain, exact = 0.64 / (0.64 + noise[0]), truncnorm(-np.inf, -mean / 0.8, mean, 0.8)
    assert mean + gain * (value[0] - mean) == pytest.approx(exact.mean())
    assert 0.64 * (1 - gain) == pytest.approx(exact.var())


@pytest.mark.parametrize(("count", "mean"), [(0, -1.0), (0, 1.0), (1, -1.5), (7, 0.2), (400, -0.5)])
def test_a_stand_in_for_a_count_gives_the_moments_of_its_posterior(count, mean):
    hidden = np.linspace(-6, 6, 100_001)
    weights = norm.pdf(hidden, mean, 0.6) * poisson.pmf(count, np.exp(LOG_RATE * hidden))
    after = np.average(hidden, weights=weights)
    value, noise = likelihoods.poisson(*np.array([[np.log1p(count) / LOG_RATE], [mean], [0.36]]))
    gain = 0.36 / (0.36 + noise[0])
    assert mean + gain * (value[0] - mean) == pytest.approx(after, abs=2e-3)
    spread = np.average((hidden - after) ** 2, weights=weights)
    assert 0.36 * (1 - gain) == pytest.approx(spread, rel=0.01)


def test_a_large_grid_is_exact_at_its_best_places_and_close_elsewhere(places_of, rng, monkeypatch):
    index = rng.permutation(150**2)[:60]
    large = places_of(150)
    monkeypatch.setattr(places_module, "WHOLE_GRID", 150**2)
    whole = places_of(150)
    assert (large.whole, whole.whole) == (False, True)
    hidden = whole.points(index).features[:, 0] / 3 + rng.normal(0, 0.05, 60)
    rough, exact = (told(places, index, hidden).hidden(EVERYWHERE)[0] for places in (large, whole))
    best = np.argsort(exact)[-20:]
    assert rough[best] == pytest.approx(exact[best], abs=2e-3)
    assert np.corrcoef(rough, exact)[0, 1] > 0.97


def test_the_fit_finds_the_noise(places_of, rng):
    places, index = places_of(30), rng.permutation(900)[:300]
    points = places.points(index)
    for sd in (0.1, 0.6):
        values = np.sin(points.features[:, 0]) + rng.normal(0, sd, 300)
        parameters = fitting.fit(points, values, 0, places, PLAIN)[0]
        assert np.exp(parameters[NOISE] / 2) == pytest.approx(sd, rel=0.25)
