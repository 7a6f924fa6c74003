"""A Gaussian process's posterior, grown one measurement at a time."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from diffatd.base.arrays import Floats
from diffatd.models.kernel import NOISE, Kernel, Points

CHUNK = 4096  # Places whose covariances with the measurements are held at once.


class Posterior:
    """Of the hidden value less its level. Points come unweighed."""

    def __init__(self, kernel: Kernel, points: Points, stand_ins: Floats, room: int) -> None:
        """`room` is how many more may be added."""
        self.kernel, self.noise, self.count = kernel, kernel.variances[NOISE], stand_ins.shape[1]
        self.room = room
        self._single: tuple[int, Floats, Points] = (-1, np.zeros(0), points)
        self.points, size = kernel.weighed(points), self.count + room
        self.whitener, self.white = np.zeros((size, size)), np.zeros(size)
        """The inverse of the Cholesky factor, and the values that it has whitened."""
        if count := self.count:
            covariance = kernel(self.points, self.points) + np.diag(self.noise + stand_ins[1])
            self.whitener[:count, :count] = dtrtri(dpotrf(covariance, lower=True)[0], lower=True)[0]
            self.white[:count] = self.whitener[:count, :count] @ stand_ins[0]
        self.steps: list[tuple[Floats, float]] = []
        """For each added point, its row of the factor and the number on the diagonal."""

    def forecast(self, point: Points) -> tuple[Floats, Floats, Floats]:
        """The mean and variance of one measurement, and what `add` needs."""
        point, count = self.kernel.weighed(point), self.count
        row = self.whitener[:count, :count] @ self.kernel(self.points, point)
        variance = (self.kernel.own(point) - np.square(row).sum()).clip(0) + self.noise
        return self.white[:count] @ row, variance, row[:, 0]

    def add(self, point: Points, row: Floats, surprise: float, spread: float) -> None:
        count = self.count
        self.whitener[count, :count] = -(row @ self.whitener[:count, :count]) / spread
        self.whitener[count, count], self.white[count] = 1 / spread, surprise / spread
        self.points, self.count = self.points + self.kernel.weighed(point), count + 1
        self.steps.append((row.astype(np.float32), spread))

    def whitened(self, points: Points) -> tuple[Points, Floats, Floats]:
        """Weighed points, their whitened covariances with the measurements, and their spread."""
        points, count = self.kernel.weighed(points).single(), self.count
        if self._single[0] != count:
            self._single = (
                count,
                self.whitener[:count, :count].astype(np.float32),
                self.points.single(),
            )
        rows = self._single[1] @ self.kernel(self._single[2], points)
        return points, rows, np.sqrt((self.kernel.own(points) - np.square(rows).sum(0)).clip(1e-6))

    def covariance(self, points: Points) -> Floats:
        """With a little more on its diagonal, so that it has a root."""
        points = self.kernel.weighed(points)
        rows = self.whitener[: self.count, : self.count] @ self.kernel(self.points, points)
        return self.kernel(points, points) - rows.T @ rows + np.diag(1e-5 * self.kernel.own(points))

    def mean(self, points: Points) -> Floats:
        weights = self.white[: self.count] @ self.whitener[: self.count, : self.count]
        return weights @ self.kernel(self.points, self.kernel.weighed(points))


class Pool:
    """The posterior at some places, which follows each added point at a cost of points x places."""

    def __init__(self, posterior: Posterior, room: int) -> None:
        self.posterior, self.size = posterior, 0
        self.count = self._first = posterior.count - len(posterior.steps)
        self._rows = np.empty((len(posterior.white), room), np.float32)
        self.mean, self.variance = np.empty((2, room), np.float32)
        widths = posterior.points.features.shape[1], posterior.points.positions.shape[1]
        tables = (np.empty((room, width), np.float32, order="F") for width in widths)
        self._points = Points(next(tables), next(tables), np.empty(room, np.float32))

    def extend(self, points: Points) -> None:
        posterior, count, kernel = self.posterior, self.count, self.posterior.kernel
        whitener, seen = (
            posterior.whitener[:count, :count].astype(np.float32),
            posterior.points[:count].single(),
        )
        for start in range(0, len(points), CHUNK):
            part = kernel.weighed(points[start : start + CHUNK]).single()
            new = slice(self.size, self.size + len(part))
            for kept, given in zip(vars(self._points).values(), vars(part).values(), strict=True):
                kept[new] = given
            rows = self._rows[:count, new] = whitener @ kernel(seen, part)
            self.mean[new] = posterior.white[:count].astype(np.float32) @ rows
            self.variance[new] = kernel.own(part) - np.einsum("ij,ij->j", rows, rows)
            self.size = new.stop

    def advance(self) -> None:
        """Take in the next of the posterior's added points."""
        posterior, count, size = self.posterior, self.count, self.size
        earlier, spread = posterior.steps[count - self._first]
        prior = posterior.kernel(posterior.points[count : count + 1].single(), self._points[:size])[
            0
        ]
        row = self._rows[count, :size] = (prior - earlier @ self._rows[:count, :size]) / spread
        self.mean[:size] += float(posterior.white[count]) * row
        self.variance[:size] -= row * row
        self.count += 1
