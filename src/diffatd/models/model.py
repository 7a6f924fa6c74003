"""The one model: a latent Gaussian process, which every kind of outcome is a view of."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from diffatd.base.arrays import Floats, Ints, Mask
from diffatd.base.packing import Arrays
from diffatd.campaign.events import Measurement
from diffatd.models.known.features import Features
from diffatd.models.known.guides import Guides
from diffatd.models.latent.fit import Fit
from diffatd.models.latent.shortlist import Shortlist, is_whole
from diffatd.models.problem import Problem
from diffatd.models.tuning import TUNING, Tuning

MAX_STRIDE = 128  # Measurements between two fits.
ANCHORS = 512  # Places whose joint draw carries all the others along.
FEW = 4096  # Places off the shortlist that are worked out exactly.


@dataclass(frozen=True, eq=False)
class Forecast:
    """Of the latent values at some places."""

    index: Ints
    mean: Floats
    deviation: Floats
    """The doubt that other measurements could remove. The noise comes on top."""
    noise: float
    """As a variance."""

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.deviation**2 + self.noise)

    def at(self, some: Ints | Mask) -> "Forecast":
        return Forecast(self.index[some], self.mean[some], self.deviation[some], self.noise)


class Model:
    """It is fitted afresh each time the measurements have grown by a share, and exact in between.

    Nothing is worked out until it is read, and no fit starts from an earlier one. So its forecasts
    depend only on the events, and a search that is opened again needs only the last fit.
    """

    def __init__(
        self,
        problem: Problem,
        particles: int = 0,
        tuning: Tuning = TUNING,
        features: Features | None = None,
    ) -> None:
        self.problem, self.tuning = problem, tuning
        self.features = features or Features(problem.all_layers(), problem.space, tuning)
        self.guides = Guides(problem, particles, tuning)
        self._told, self._n_fitted, self.alike = list[Measurement](), 0, True
        """`alike` is whether all the outcomes so far are the same."""
        self._shortlist: Shortlist | None = None
        self._closings, self._opened = 0, lambda: np.ones(problem.space.size, bool)

    def update(self, measurement: Measurement) -> None:
        """Condition on one more measurement."""
        self.guides.update(measurement)
        self._told.append(measurement)
        # The first outcome that differs gives the links their scale.
        first = self.alike and measurement.outcome != self._told[0].outcome
        self.alike &= not first
        stride = min(max(int(self._n_fitted * self.tuning.growth), 1), MAX_STRIDE)
        if first or len(self._told) >= self._n_fitted + stride:
            self._n_fitted, self._shortlist = len(self._told), None

    def keep_to(self, opened: Callable[[], Mask], closings: int) -> None:
        """Shortlist only the places that are open. `closings` changes whenever they do."""
        if closings != self._closings and self._shortlist and not self._shortlist.whole:
            self._shortlist = None
        self._opened, self._closings = opened, closings

    @property
    def shortlist(self) -> Shortlist:
        shortlist, self._shortlist = self._shortlist, None  # An interruption must leave no half.
        if shortlist is None:
            whole = is_whole(self.problem.space, len(self.features.columns))
            fit = Fit(self.features, self.guides, self._told[: self._n_fitted])
            shortlist = Shortlist(fit, None if whole else self._opened())
        for measurement in self._told[len(shortlist.fit.told) :]:
            shortlist.add(measurement)
        self._shortlist = shortlist
        return shortlist

    @property
    def fit(self) -> Fit:
        return self.shortlist.fit

    def predict(self, index: Ints | None = None) -> Forecast:
        """At some places, or by default on the shortlist. Many places off it get only a trend."""
        shortlist, fit = self.shortlist, self.fit
        if index is not None and len(index) <= FEW and not shortlist.whole:
            return self.forecast(index, *fit.posterior.at(fit.points(index), fit.terms(index)))
        mean, variance = shortlist.pool.moments(fit.terms(listed := shortlist.index))
        if index is None:
            return self.forecast(listed, mean, variance)
        if shortlist.whole or not len(listed):
            return self.forecast(index, mean[index], variance[index])
        # What the guides and the trend leave is taken from the nearest place on the shortlist.
        space, weights = self.problem.space, np.append(np.float32(1), fit.posterior.weights)
        nearest = space.nearest(listed)[index]
        trend = shortlist.trend() + weights @ fit.terms(np.arange(space.size))
        mean = (mean - trend[listed])[nearest] + trend[index]
        return self.forecast(index, mean, variance[nearest])

    def forecast(self, index: Ints, mean: Floats, variance: Floats) -> Forecast:
        """Where visits can miss, it leaves out each place's own, which `Misses` then weighs."""
        if (fit := self.fit).misses:
            mean, variance = fit.from_others(index, mean, variance)
        return Forecast(index, mean, np.sqrt(variance), fit.kernel.noise + fit.visits.scatter)

    def draw(self, forecast: Forecast, n: int, rng: np.random.Generator) -> Floats:
        """(n, places): joint draws of the latent values, without the noise."""
        fit, count = self.fit, len(forecast.index)
        some = np.sort(rng.permutation(count)[:ANCHORS])
        points, terms = fit.points(forecast.index), fit.terms(forecast.index)
        covariance = fit.posterior.covariance(points, terms, some).astype(float)
        jitter = 1e-3 * np.diag(covariance[:, some].diagonal() + fit.kernel.noise)
        root = solve_triangular(cholesky(covariance[:, some] + jitter), covariance, trans="T")
        variance = fit.posterior.at(points, terms)[1]
        alone = np.sqrt((variance - np.square(root).sum(0)).clip(0))
        errors = rng.standard_normal((n, len(root))) @ root + alone * rng.standard_normal(
            (n, count)
        )
        return forecast.mean + errors * (forecast.deviation / np.sqrt(variance))

    def target(self, forecast: Forecast) -> tuple[Floats, Floats]:
        """The mean and variance of the amount of target at each place."""
        mean, variance = self.fit.link.target(forecast.mean, forecast.sd)
        if misses := self.fit.misses:
            mean = misses.presence(forecast.index, mean)
            variance = mean * (1 - mean)
        return mean, variance

    def outcome(self, forecast: Forecast) -> tuple[Floats, Floats]:
        """The outcome's mean and standard deviation, or where visits can miss, the presence's."""
        link = self.fit.link
        mean, variance = (
            self.target(forecast) if self.fit.misses else link.outcome(forecast.mean, forecast.sd)
        )
        return mean, np.sqrt(variance)

    @property
    def weights(self) -> dict[str, float]:
        return {"process": 1.0} | self.guides.weights(self.fit.posterior.weights)

    def save(self) -> Arrays:
        return self.guides.save()

    def load(self, arrays: Arrays) -> None:
        self.guides.load(arrays)
