"""A Gaussian process's posterior, grown one result at a time.

Its mean function is a sum of guides with normal weights, which are integrated out (Rasmussen and
Williams, 2006, section 2.7). So a guide may change after a result, at no cost to the factors.
"""

import copy

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from diffatd.base.arrays import Floats, Index, Ints
from diffatd.models.latent.kernel import Kernel, Points

CHUNK = 4096  # Places whose covariances with the results are held at once.


class Posterior:
    """`guides` are always as `Guides.terms` gives them, (1 + guides, points)."""

    def __init__(self, kernel: Kernel, points: Points, sites: Floats, guides: Floats) -> None:
        """`sites` has each result's value, and its noise beyond the kernel's."""
        self.kernel, self.points, self.count = kernel, points, len(sites[0])
        covariance = kernel(points, points) + np.diag(kernel.noise + sites[1])
        self._whitener = _inverse_root(covariance)
        self._white = self._whitener @ np.vstack([sites[0] - guides[0], guides[1:]]).T
        self._points = points  # With room for more, like those two.
        self._latest: tuple[Points, Floats] | None = None
        self._weigh()

    def add(
        self, point: Points, value: float, noise: float, guides: Floats
    ) -> tuple[Floats, float]:
        """With the whole noise. Returns the factor's new row, and the number on its diagonal."""
        count = self.count
        if count == len(self._white):
            self._whitener = np.pad(self._whitener, (0, 64))
            self._white = np.pad(self._white, ((0, 64), (0, 0)))
            self._points = self._points.join(point.at(np.zeros(64, np.intp)))
        whitener, row = self._whitener[:count, :count], self.whitened(point)[:, 0]
        spread = float(max(self.kernel.own(point)[0] - row @ row, 0) + noise) ** 0.5
        self._whitener[count, : count + 1] = np.append(-row @ whitener, 1) / spread
        given = np.append(value - guides[0], guides[1:])
        self._white[count] = (given - row @ self._white[:count]) / spread
        for kept, part in zip(self._points, point, strict=True):
            kept[count] = part[0]
        self.points, self.count, self._latest = self._points.at(slice(count + 1)), count + 1, None
        self._weigh()
        return row.astype(np.float32), spread

    @property
    def white(self) -> Floats:
        """(results, 1 + guides): the values and the guides, whitened by the kernel's factor."""
        return self._white[: self.count].astype(np.float32)

    def whitened(self, points: Points) -> Floats:
        """(results, points): their covariances with the results, whitened."""
        whitener = self._whitener[: self.count, : self.count]
        if len(points.squares) > 8:
            return whitener.astype(np.float32) @ self.kernel(self.points, points)
        # A place is forecast just before it is added.
        if not (self._latest and self._latest[0] is points):
            self._latest = points, whitener @ self.kernel(points, self.points).T
        return self._latest[1]

    def moments(self, kriged: Floats, variance: Floats, guides: Floats) -> tuple[Floats, Floats]:
        """The mean and variance, from what the kernel alone makes of `white`, and leaves."""
        rest = guides[1:] - kriged[1:]
        doubts = self._root @ rest
        variance = np.maximum(variance, 1e-6) + np.einsum("ij,ij->j", doubts, doubts)
        return guides[0] + kriged[0] + self.weights @ rest, variance

    def at(self, points: Points, guides: Floats) -> tuple[Floats, Floats]:
        """The mean and variance, without the noise."""
        rows = self.whitened(points)
        variance = self.kernel.own(points) - np.einsum("ij,ij->j", rows, rows)
        return self.moments(self.white.T @ rows, variance, guides)

    def mean(self, points: Points, guides: Floats) -> Floats:
        """The same mean, at a cost of only results x points."""
        rest = self._white[: self.count] @ np.append(1, -self.weights)
        pulls = (rest @ self._whitener[: self.count, : self.count]).astype(np.float32)
        return guides[0] + self.weights @ guides[1:] + pulls @ self.kernel(self.points, points)

    def covariance(self, points: Points, guides: Floats, some: Index) -> Floats:
        """(some of the points, all of them), without the noise."""
        rows = self.whitened(points)
        doubts = self._root @ (guides[1:] - self.white.T[1:] @ rows)
        shared = doubts[:, some].T @ doubts - rows[:, some].T @ rows
        return self.kernel(points.at(some), points) + shared

    def branch(self) -> "Posterior":
        twin = copy.copy(self)
        twin._whitener, twin._white = self._whitener.copy(), self._white.copy()
        twin._points = Points(*map(np.copy, self._points))
        return twin

    def _weigh(self) -> None:
        gram = self._white.T[1:] @ self._white
        root = _inverse_root(gram[:, 1:] + np.eye(len(gram)))
        self.weights = (root.T @ root @ gram[:, 0]).astype(np.float32)
        """How far each guide's weight has moved, in its first standard deviations."""
        self._root = root.astype(np.float32)


class Pool:
    """The posterior at some places, which follows each new result at a cost of results x places."""

    def __init__(self, posterior: Posterior, points: Points) -> None:
        self.posterior, self.points = posterior, points.at(slice(0))
        self._rows = np.empty((posterior.count + 32, len(points.squares)), np.float32)
        self._kriged = np.empty((posterior.white.shape[1], 0), np.float32)
        self.variance = np.empty(0, np.float32)
        """What the kernel leaves, without the doubt in the guides' weights."""
        self.extend(points)

    def extend(self, points: Points) -> None:
        posterior, first, size = self.posterior, len(self.variance), len(points.squares)
        self._make_room(posterior.count, first + size)
        rows = self._rows[: posterior.count, first : first + size]
        for start in range(0, size, CHUNK):
            part = slice(start, start + CHUNK)
            rows[:, part] = posterior.whitened(points.at(part))
        self.points = self.points.join(points) if first else points
        self._kriged = np.hstack([self._kriged, posterior.white.T @ rows])
        left = posterior.kernel.own(points) - np.einsum("ij,ij->j", rows, rows)
        self.variance = np.append(self.variance, left)

    def add(self, point: Points, value: float, noise: float, guides: Floats) -> None:
        """As `Posterior.add`."""
        posterior, count, size = self.posterior, self.posterior.count, len(self.variance)
        earlier, spread = posterior.add(point, value, noise, guides)
        self._make_room(count + 1, size)
        prior = posterior.kernel(point, self.points)[0]
        row = self._rows[count, :size] = (prior - earlier @ self._rows[:count, :size]) / spread
        self._kriged += posterior.white[count, :, None] * row
        self.variance -= row * row

    def moments(self, guides: Floats) -> tuple[Floats, Floats]:
        return self.posterior.moments(self._kriged, self.variance, guides)

    def covariance(self, some: Ints, others: Ints) -> Floats:
        """Between its places, without the doubt in the guides' weights."""
        rows, points = self._rows[: self.posterior.count], self.points
        prior = self.posterior.kernel(points.at(some), points.at(others))
        return prior - rows.take(some, 1).T @ rows.take(others, 1)

    def kernel_mean(self) -> Floats:
        """The mean, less the guides' part in it."""
        return self._kriged[0] - self.posterior.weights @ self._kriged[1:]

    def branch(self, some: Index) -> "Pool":
        """Some of its places, to try results on."""
        twin, size = copy.copy(self), len(self.variance)
        twin.posterior, twin.points = self.posterior.branch(), self.points.at(some)
        twin._rows = self._rows[:, :size][:, some].copy()
        twin._kriged, twin.variance = self._kriged[:, some].copy(), self.variance[some].copy()
        return twin

    def _make_room(self, count: int, size: int) -> None:
        tall, wide = self._rows.shape
        if count > tall or size > wide:
            more = (count > tall) * (32 + tall // 4), (size > wide) * (size - wide + 1024)
            self._rows = np.pad(self._rows, [(0, n) for n in more])


def _inverse_root(covariance: Floats) -> Floats:
    """The inverse of its Cholesky factor."""
    if not len(covariance):
        return np.zeros((0, 0))
    return np.ascontiguousarray(dtrtri(dpotrf(covariance, lower=True)[0], lower=True)[0])
