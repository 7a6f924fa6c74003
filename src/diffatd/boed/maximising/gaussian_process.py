"""The surrogate of `Maximiser`: a Matern 5/2 process with a length scale for each coordinate."""

import math

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from diffatd.boed.kriging import Array

LENGTH, LENGTH_SD = 0.2, 1.0  # A log-normal prior, whose median grows with the root of the dims.
NOISE, NOISE_SD = 1e-3, 4.0  # The same, for the noise as a share of the function's variance.
MOST_FITTED = 300  # Values that the settings are fitted to. All are then conditioned on.


class GaussianProcess:
    """For points (n, dims) in about the unit cube. Its mean is a constant, fitted with the rest."""

    def __init__(self, points: Array, values: Array) -> None:
        dims = points.shape[1]
        usual = np.log([*[LENGTH * dims**0.5] * dims, NOISE])
        limits = np.log([*[(0.01, 100 * dims**0.5)] * dims, (1e-8, 3)])
        some = np.linspace(0, len(points) - 1, min(len(points), MOST_FITTED)).astype(int)
        self.offset, self.unit = float(values.mean()), float(values.std()) or 1.0
        values = (values - self.offset) / self.unit
        given = points[some], values[some], usual
        found = minimize(surprise, usual, given, "L-BFGS-B", True, bounds=limits, tol=1e-5).x
        self.lengths, self.noise = np.exp(found[:-1]), math.exp(found[-1])
        self._points = points / self.lengths
        self._factor = _factor(_matern(cdist(self._points, self._points)), self.noise)
        self.level, self._weights, variance = _profile(self._factor, values)
        self.scale = self.unit * variance**0.5
        """The function's standard deviation, before any value is seen."""
        self._known, self._known_factor = self._points, self._factor

    def suppose(self, pending: Array) -> None:
        """As if these had been seen at their predicted values, which leaves the mean as it is."""
        self._known = np.concatenate([self._points, pending / self.lengths])
        self._known_factor = _factor(_matern(cdist(self._known, self._known)), self.noise)

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of the function."""
        mean, explained = self._conditioned(points)
        return mean, self.scale * np.sqrt((1 - (explained**2).sum(0)).clip(1e-12))

    def draws(self, points: Array, count: int, rng: np.random.Generator) -> Array:
        """Joint draws of the function, (count, points)."""
        mean, explained = self._conditioned(points)
        scaled = points / self.lengths
        factor = _factor(_matern(cdist(scaled, scaled)) - explained.T @ explained, 1e-10)
        return mean + self.scale * rng.standard_normal((count, len(points))) @ factor.T

    def _conditioned(self, points: Array) -> tuple[Array, Array]:
        links = _matern(cdist(self._known, points / self.lengths))
        mean = self.offset + self.unit * (self.level + self._weights @ links[: len(self._points)])
        return mean, solve_triangular(self._known_factor, links, lower=True, check_finite=False)


def surprise(settings: Array, points: Array, values: Array, usual: Array) -> tuple[float, Array]:
    """Minus the log posterior of the log lengths and log noise, and its gradient.

    The gradient needs no table of points x points x dims, which scikit-learn's would.
    """
    scaled, noise = points / np.exp(settings[:-1]), math.exp(settings[-1])
    distance = cdist(scaled, scaled)
    factor = _factor(_matern(distance), noise)
    _, weights, variance = _profile(factor, values)
    pull = cho_solve((factor, True), np.eye(len(points))) - np.outer(weights, weights) / variance
    links = pull * (1 + 5**0.5 * distance) * np.exp(-(5**0.5) * distance) * 5 / 3
    slopes = links.sum(1) @ scaled**2 - (scaled * (links @ scaled)).sum(0)
    sd = np.array([*[LENGTH_SD] * points.shape[1], NOISE_SD])
    unusual = (settings - usual) / sd
    value = len(points) * math.log(variance) / 2 + np.log(factor.diagonal()).sum()
    return value + unusual @ unusual / 2, np.append(slopes, noise * pull.trace() / 2) + unusual / sd


def _profile(factor: Array, values: Array) -> tuple[float, Array, float]:
    """The likeliest constant mean, K^-1 (values - that), and the likeliest variance."""
    solved, ones = cho_solve((factor, True), np.column_stack([values, np.ones_like(values)])).T
    level = solved.sum() / ones.sum()
    weights = solved - level * ones
    return level, weights, max(float((values - level) @ weights) / len(values), 1e-12)


def _matern(distance: Array) -> Array:
    return (1 + 5**0.5 * distance + 5 / 3 * distance**2) * np.exp(-(5**0.5) * distance)


def _factor(covariance: Array, noise: float) -> Array:
    """Points that nearly coincide can need more on the diagonal than the noise."""
    try:
        return cholesky(covariance + noise * np.eye(len(covariance)), lower=True)
    except np.linalg.LinAlgError:
        return _factor(covariance, 10 * noise)
