"""Exact conditioning of a Gaussian on one site at a time."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

Array = NDArray[np.floating]


def matern(distance: Array) -> Array:
    """The Matern 3/2 correlation, at distances in length scales."""
    return (1 + 3**0.5 * distance) * np.exp(-(3**0.5) * distance)


class Kriging:
    """Zero-mean outputs over a fixed set of sites, which share one covariance.

    An observation adds a row to the Cholesky factor, extended to all sites, and changes `mean`
    (outputs, sites) and `variance` (sites,) by rank one. It costs observations x sites.
    """

    def __init__(self, variance: Array, noise: float, outputs: int) -> None:
        self.variance, self.noise = variance.copy(), noise
        self.mean = np.zeros((outputs, len(variance)), variance.dtype)
        self.count, self.log_det = 0, 0.0
        self.gram = np.zeros((outputs, outputs))
        """Y' K^-1 Y, for the values Y seen so far. With `log_det` it gives their likelihood."""
        self._factor = np.empty((32, len(variance)), variance.dtype)
        self._sites, self._spreads = list[int](), list[float]()

    def observe(self, site: int, covariance: Array, values: Array) -> None:
        """`covariance` is the prior's, between `site` and every site."""
        if self.count == len(self._factor):
            self._factor = np.concatenate([self._factor, np.empty_like(self._factor)])
        factor = self._factor[: self.count]
        spread = (max(float(self.variance[site]), 0) + self.noise) ** 0.5
        row = self._factor[self.count] = (covariance - factor[:, site] @ factor) / spread
        surprise = (values - self.mean[:, site]) / spread
        self.mean += surprise[:, None] * row
        self.variance -= row * row
        self.gram += surprise[:, None] * surprise
        self.log_det += 2 * np.log(spread)
        self.count += 1
        self._sites.append(site)
        self._spreads.append(spread)

    def errors(self, prior: Array, rng: np.random.Generator) -> Array:
        """Turn draws from the prior (draws, sites) into draws of the truth less `mean`.

        This is Matheron's rule: observe each draw as the truth was, and subtract its prediction.
        """
        factor = self._factor[: self.count]
        seen = prior[:, self._sites] + self.noise**0.5 * rng.standard_normal(
            (len(prior), self.count)
        )
        upper = np.triu(factor[:, self._sites], 1) + np.diag(self._spreads)
        return (
            prior - solve_triangular(upper, seen.T, trans="T").T @ factor if self.count else prior
        )
