"""The Gaussian process's algebra, against dense formulas and finite differences."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from diffatd import Grid
from diffatd.campaign.events import Measurement
from diffatd.campaign.layers import Layer
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.models.known.features import Features
from diffatd.models.latent import fitting, shortlist
from diffatd.models.latent.kernel import Kernel
from diffatd.models.latent.posterior import Pool, Posterior
from diffatd.models.model import Model
from diffatd.models.problem import Problem
from diffatd.models.results.likelihood import Intervals
from diffatd.models.tuning import TUNING


@pytest.fixture
def problem_of(clouds):
    def make(side):
        maps = zip("ab", clouds(2, side, side), strict=True)
        layers = {name: Layer.of(one.ravel() * 1.0) for name, one in maps}
        return Problem(Grid((side, side)), OUTCOMES["value"], layers=layers)

    return make


def features_of(problem):
    return Features(problem.layers, problem.space, TUNING)


def told(problem, index, values):
    model = Model(problem)
    for place, value in zip(index.tolist(), values.tolist(), strict=True):
        model.update(Measurement(problem.space.from_index(place), value))
    return model


def test_the_posterior_is_that_of_the_dense_formula(problem_of, rng):
    features = features_of(problem_of(12))
    kernel = Kernel(fitting.prior(features, False, TUNING)[0], features)
    points = kernel.points(*features.rows(np.arange(144)))
    guides = rng.normal(size=(3, 144)).astype(np.float32)
    index, values, added = rng.permutation(144)[:40], rng.normal(size=40), rng.random(40)

    first = index[:25]
    posterior = Posterior(
        kernel, points.at(first), np.array([values, added])[:, :25], guides[:, first]
    )
    pool = Pool(posterior, points)
    for place, value, noise in zip(index[25:], values[25:], added[25:], strict=True):
        pool.add(points.at([place]), value, kernel.noise + noise, guides[:, place])

    prior = kernel(points, points) + guides[1:].T @ guides[1:]
    gain = np.linalg.solve(prior[index][:, index] + np.diag(kernel.noise + added), prior[index])
    mean, left = guides[0] + (values - guides[0, index]) @ gain, prior - prior[:, index] @ gain
    for said in (pool.moments(guides), posterior.at(points, guides)):
        assert said[0] == pytest.approx(mean, abs=3e-3)
        assert said[1] == pytest.approx(left.diagonal(), abs=3e-3)
    assert posterior.mean(points, guides) == pytest.approx(mean, abs=3e-3)
    assert posterior.covariance(points, guides, slice(9)) == pytest.approx(left[:9], abs=3e-3)


def test_the_slopes_are_those_of_the_marginal_likelihood(problem_of, rng):
    features = features_of(problem_of(12))
    rows = [part.astype(float) for part in features.rows(rng.permutation(144)[:25])]
    parameters, values = fitting.prior(features, False, TUNING)[0], rng.normal(size=25)
    parameters += rng.normal(0, 0.3, len(parameters))

    def covariance(parameters):
        kernel = Kernel(parameters, features)
        return kernel(points := kernel.points(*rows), points) + kernel.noise * np.eye(25)

    def evidence(parameters):
        return multivariate_normal(cov=covariance(parameters)).logpdf(values)

    kernel, inverse = Kernel(parameters, features), np.linalg.inv(covariance(parameters))
    points, weights = kernel.points(*rows), inverse @ values
    pulls, traces = kernel.slopes(points, kernel.parts(points), weights, inverse)
    steps = 1e-2 * np.eye(len(parameters))
    slopes = [(evidence(parameters + step) - evidence(parameters - step)) / 2e-2 for step in steps]
    assert (weights @ pulls - traces) / 2 == pytest.approx(slopes, abs=3e-3)


@pytest.mark.parametrize("sd", [0.15, 0.6])
def test_the_fit_finds_the_noise(problem_of, rng, sd):
    features, index = features_of(problem_of(30)), rng.permutation(900)[:300]
    values = np.sin(features.rows(index)[0][:, 0]) + rng.normal(0, sd, 300)
    results = Intervals(values, values, 0 * values)
    kernel = fitting.fit(features, index, results, np.zeros((2, 300)), False, TUNING)[0]
    assert kernel.noise**0.5 == pytest.approx(sd, rel=0.25)


def test_draws_have_the_forecast_s_moments_and_the_posterior_s_correlations(problem_of, rng):
    model = told(problem_of(30), rng.permutation(900)[:20], rng.normal(size=20))
    forecast, fit = model.predict(), model.fit
    draws = model.draw(forecast, 4000, rng)
    assert draws.mean(0) == pytest.approx(forecast.mean, abs=0.1)
    assert draws.std(0) == pytest.approx(forecast.deviation, rel=0.08)
    exact = fit.posterior.covariance(
        fit.points(forecast.index), fit.terms(forecast.index), slice(None)
    )
    assert draws.sum(1).var() == pytest.approx(exact.sum(), rel=0.1)


def test_a_large_grid_is_exact_at_its_best_places_and_close_elsewhere(problem_of, rng, monkeypatch):
    problem, index, every = problem_of(150), rng.permutation(150**2)[:60], np.arange(150**2)
    values = problem.layers["a"].values()[index] + rng.normal(0, 5, 60)
    large = told(problem, index, values)
    rough = large.predict(every).mean
    monkeypatch.setattr(shortlist, "WHOLE", 150**2)
    exact = (whole := told(problem, index, values)).predict(every).mean
    assert (large.shortlist.whole, whole.shortlist.whole) == (False, True)
    best = np.setdiff1d(np.argsort(exact)[-20:], index)
    assert rough[best] == pytest.approx(exact[best], abs=2e-3)
    assert np.corrcoef(rough, exact)[0, 1] > 0.97
