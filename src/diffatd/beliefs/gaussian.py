"""Gaussian beliefs about outcomes: outcome = weights . colour + a field that clusters in space."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from diffatd.beliefs.content import Content
from diffatd.beliefs.nearby import Region, around
from diffatd.boed.kriging import Array, Kriging, matern
from diffatd.events import Measurement
from diffatd.grid import Grid
from diffatd.priors.prior import Prior

LENGTHS = np.array([1.2, 2.5, 6.0])
"""The field's length scale, in cells, is one of these. Each counts by its evidence."""
GUESS = 0.15
NOISE, OFFSET = 0.04, 0.3  # Variances of a measurement and of the overall level, over the field's.
STRENGTH, STRENGTH_COUNT = 0.1, 4  # The field's variance: a guess, and what that guess is worth.
RIDGE = 0.1


def kernel(distance: NDArray[np.floating]) -> Array:
    """Matern 3/2 at each length scale: (...) to (lengths, ...)."""
    return matern(np.multiply.outer(1 / LENGTHS, distance))


def share_logit(mean: Array, variance: Array) -> Array:
    """The logit of E[clip(y, 0, 1)] for a normal y."""
    sd = np.sqrt(np.maximum(variance, 1e-4))
    z = np.stack([mean, mean - 1]) / sd
    above = sd * (z * ndtr(z) + np.exp(-z * z / 2) / (2 * np.pi) ** 0.5)
    share = (above[0] - above[1]).clip(0.002, 0.998)
    return np.log(share / (1 - share))


class ExactGaussian:
    """The weights on colour and the field's strength are integrated out in closed form."""

    def __init__(self, grid: Grid, prior: Prior | None) -> None:
        self.grid = grid
        usable = prior is not None and {"spectrum", "components"} & prior.parts.keys()
        self.content = Content(prior, grid) if prior and usable else None
        outputs = 1 + (len(self.content.bands) if self.content else 0)
        variance = np.full(grid.size, 1 + OFFSET, np.float32)
        self.fields = [Kriging(variance, NOISE, outputs) for _ in LENGTHS]
        down, across = np.ogrid[1 - grid.rows : grid.rows, 1 - grid.cols : grid.cols]
        self._kernels = (kernel(np.hypot(down, across)) + OFFSET).astype(np.float32)
        self._logit: Array | None = None

    def update(self, measurement: Measurement) -> None:
        (row, col), rows, cols = measurement.cell, self.grid.rows, self.grid.cols
        site, values = row * cols + col, [measurement.outcome - GUESS]
        if self.content and measurement.content is None:
            values += list(self.content.mean[:, site])
        elif self.content and measurement.content is not None:
            colour = self.content.colour(measurement.content)
            self.content.observe(site, colour)
            values += list(colour)
        near = self._kernels[
            :, rows - 1 - row : 2 * rows - 1 - row, cols - 1 - col : 2 * cols - 1 - col
        ]
        for field, covariance in zip(self.fields, near, strict=True):
            field.observe(site, covariance.ravel(), np.array(values, np.float32))
        self._logit = None

    def logit(self, region: Region) -> Array:
        if self._logit is None:
            self._logit = share_logit(*self.predict()[1:]).reshape(self.grid.rows, self.grid.cols)
        return self._logit[region]

    def predict(self) -> tuple[Array, Array, Array]:
        """The chance of each length scale, and the mean and variance of each cell's outcome."""
        gram = np.array([field.gram for field in self.fields])
        precision = gram[:, 1:, 1:] + RIDGE * np.eye(gram.shape[1] - 1)
        weights = np.linalg.solve(precision, gram[:, 1:, :1])[..., 0]
        count = self.fields[0].count + STRENGTH_COUNT
        unexplained = gram[:, 0, 0] - (weights * gram[:, 1:, 0]).sum(1)
        strength = (unexplained + STRENGTH * STRENGTH_COUNT) / count
        log_det = np.linalg.slogdet(precision)[1] + [field.log_det for field in self.fields]
        evidence = -(count * np.log(strength) + log_det) / 2
        chances = np.exp(evidence - np.logaddexp.reduce(evidence))

        mean: Any = np.float32(GUESS)
        variance: Any = np.float32(0)
        for k, field in enumerate(self.fields):
            mix = (chances[k] * np.append(1, -weights[k])).astype(np.float32)
            mean = mean + mix @ field.mean
            variance = variance + float(chances[k] * strength[k]) * (field.variance + NOISE)
        if self.content:
            average = (chances @ weights).astype(np.float32)
            mean += average @ self.content.mean
            variance += average.sum() ** 2 * self.content.variance
        return chances, mean, variance


class LocalGaussian:
    """The field alone, for large grids: a measurement redoes only the cells within `RADIUS`."""

    RADIUS, NEAREST = 5, 40

    def __init__(self, grid: Grid) -> None:
        self.shape = grid.rows, grid.cols
        self._outcomes = np.full(self.shape, np.nan, np.float32)
        first = share_logit(np.array(GUESS), np.array(STRENGTH))
        self._logit = np.full(self.shape, first, np.float32)
        self._evidence = np.zeros(len(LENGTHS))
        offsets = np.arange(4 * self.RADIUS + 1)
        self._kernels = kernel(np.hypot(offsets[:, None], offsets)) + OFFSET

    def update(self, measurement: Measurement) -> None:
        cell = measurement.cell
        self._outcomes[cell.row, cell.col] = measurement.outcome
        wide = around(cell, 2 * self.RADIUS, *self.shape)
        seen = np.argwhere(~np.isnan(self._outcomes[wide])) + np.array([s.start for s in wide])
        # Nearest last, so that the final step of the factor is the new cell given the others.
        order = np.argsort(-np.square(seen - tuple(cell)).sum(1), kind="stable")
        seen = seen[order[-self.NEAREST :]]
        region = around(cell, self.RADIUS, *self.shape)
        sites = np.mgrid[region].reshape(2, -1).T

        def covariance(a: NDArray[Any], b: NDArray[Any]) -> Array:
            return self._kernels[:, abs(a[:, :1] - b[:, 0]), abs(a[:, 1:] - b[:, 1])]

        factor = np.linalg.cholesky(covariance(seen, seen) + NOISE * np.eye(len(seen)))
        whiten = np.linalg.inv(factor)
        surprise = whiten @ (self._outcomes[tuple(seen.T)] - GUESS)
        self._evidence -= surprise[:, -1] ** 2 / (2 * STRENGTH) + np.log(factor[:, -1, -1])
        best = self._evidence.argmax()
        rows = whiten[best] @ covariance(seen, sites)[best]
        variance = STRENGTH * (1 + OFFSET + NOISE - np.square(rows).sum(0))
        self._logit[tuple(sites.T)] = share_logit(GUESS + surprise[best] @ rows, variance)

    def logit(self, region: Region) -> Array:
        return self._logit[region]
