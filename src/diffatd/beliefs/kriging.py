"""Exact conditioning of a Gaussian on one site at a time."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]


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
