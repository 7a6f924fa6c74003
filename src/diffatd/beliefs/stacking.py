"""How much to trust each model, from how well it has predicted this search's outcomes."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from diffatd.boed.kriging import Array

MEMORY = 512


class Stacking:
    """Bayesian logistic regression of each outcome on what the models said just before it.

    `weights` has a normal prior, and is kept above `floor`.
    """

    def __init__(self, mean: Array, covariance: Array, floor: Array) -> None:
        self.mean, self.precision, self.floor = mean, np.linalg.inv(covariance), floor
        self.weights = mean
        self._said, self._outcomes = np.zeros((0, len(mean))), np.zeros(0)

    def update(self, said: Array, outcome: float) -> None:
        """One Newton step from the last weights, which one more outcome barely moves."""
        x = self._said = np.vstack([self._said[1 - MEMORY :], said])
        y = self._outcomes = np.append(self._outcomes[1 - MEMORY :], outcome)
        p = expit(x @ self.weights)
        spread = p * (1 - p)
        # Shares scatter less than yes-or-no outcomes do, and so each tells more.
        dispersion = min(max((np.square(y - p).sum() + 0.5) / (spread.sum() + 0.5), 0.25), 1)
        # The floor on the curvature keeps a confident miss from overshooting.
        hessian = (x.T * np.maximum(spread, 0.02)) @ x / dispersion + self.precision
        slope = x.T @ (y - p) / dispersion - self.precision @ (self.weights - self.mean)
        root = np.linalg.cholesky(hessian)
        goal = root.T @ (self.weights - self.floor) + np.linalg.solve(root, slope)
        self.weights = self.floor + nnls(root.T, goal)[0]
