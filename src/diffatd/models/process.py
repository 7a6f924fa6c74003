"""A Gaussian process on features and position, which learns how much each of them matters."""

from collections.abc import Iterable

import numpy as np

from diffatd.base.arrays import Floats, Index, Ints
from diffatd.campaign.scales import Scale
from diffatd.models.coverage import Coverage
from diffatd.models.fitting import fit, stand_in
from diffatd.models.kernel import Kernel
from diffatd.models.model import Forecast
from diffatd.models.places import Places
from diffatd.models.posterior import Posterior
from diffatd.models.scaling import Scaled
from diffatd.models.tuning import ProcessTuning

MAX_POINTS = 900  # Beyond so many measurements, it keeps the best, the latest and a spread.
GROWTH, MAX_STRIDE = 0.18, 256


class Process:
    """It is fitted afresh each time the measurements have grown by a share, and exact in between.

    No fit starts from an earlier one, so a search that is opened again needs only the last.
    """

    def __init__(
        self, places: Places, scale: Scale, tuning: ProcessTuning, offset: Floats | None = None
    ) -> None:
        """`offset` is added to each place's level."""
        self.places, self.scale, self.tuning, self._offset = places, scale, tuning, offset
        self._index, self._hidden = list[int](), list[float]()
        self._n_fitted = self._n_taken = 0
        self._coverage: Coverage | None = None
        self.trust = np.zeros(len(places.earlier), np.float32)
        """The weight of each map from earlier searches."""

    def update(self, measurement: Scaled) -> Ints | None:
        self._note(measurement.cell.index, measurement.hidden)
        if self._coverage is None:
            return None
        return self._current().members()

    def fit_to(self, measurements: Iterable[Scaled]) -> None:
        """All at once, for a process that is read only after them."""
        for measurement in measurements:
            self._note(measurement.cell.index, measurement.hidden)
        self._n_fitted = len(self._index)

    def predict(self, index: Index) -> Forecast:
        mean, doubt = self.hidden(index)
        sd = np.sqrt(doubt**2 + self.posterior.noise)
        logit = self.scale.logit(mean, sd)
        hopeful = self.scale.logit(mean + self.tuning.optimism * doubt, sd)
        return Forecast(logit, lift=hopeful - logit)

    def hidden(self, index: Index) -> tuple[Floats, Floats]:
        """The hidden value's mean, and its standard deviation without the noise."""
        mean, variance = self._current().moments(index)
        return mean + self.level(index), np.sqrt(variance.clip(1e-6))

    def followed(self) -> Ints:
        """The places at which it is exact."""
        return self._current().followed()

    def promise(self) -> Floats:
        """In a large search, a rough map of how good each place may be. A new fit makes another."""
        self.followed()
        return self._current().promise

    def seen(self, count: int | None = None) -> tuple[Ints, Floats]:
        """The measured places, and their hidden values."""
        return np.array(self._index[:count], np.intp), np.array(self._hidden[:count])

    def level(self, index: Index) -> Floats | float:
        """What is expected before the kernel has its say, with what earlier searches showed."""
        earlier = self.places.earlier
        level = self.tuning.level + (0 if self._offset is None else self._offset[index])
        return level + (self.trust @ earlier[:, index] if len(earlier) else 0)

    @property
    def posterior(self) -> Posterior:
        return self._current().posterior

    def draws(self, index: Ints, count: int, rng: np.random.Generator) -> Floats:
        """(count, places): joint draws of the hidden value, without the noise."""
        root = np.linalg.cholesky(self.posterior.covariance(self.places.points(index)))
        errors = rng.standard_normal((count // 2, len(index))) @ root.T
        return self.hidden(index)[0] + np.vstack([errors, -errors])

    def _note(self, place: int, hidden: float) -> None:
        self._index.append(place)
        self._hidden.append(hidden)
        if len(self._index) >= self._n_fitted + self._stride():
            self._n_fitted, self._coverage = len(self._index), None

    def _stride(self) -> int:
        return min(max(2, int(self._n_fitted * GROWTH)), MAX_STRIDE)

    def _current(self) -> Coverage:
        if self._coverage is None:
            self._coverage, self._n_taken = self._fitted(), self._n_fitted
        for number in range(self._n_taken, len(self._index)):
            self._take(self._coverage, number)
        self._n_taken = len(self._index)
        return self._coverage

    def _take(self, coverage: Coverage, number: int) -> None:
        posterior, place = coverage.posterior, np.array([self._index[number]])
        mean, variance, row = posterior.forecast(point := self.places.points(place))
        hidden = np.array([self._hidden[number]])
        value, noise = stand_in(hidden, self.level(place), mean, variance, self.tuning)[:, 0]
        posterior.add(point, row, value - mean[0], float(variance[0] + noise) ** 0.5)
        coverage.follow(self._index[number], self._hidden[number])

    def _trust(self, index: Ints, hidden: Floats) -> Floats:
        """By regression of the outcomes so far on those maps, from a start of trusting them."""
        said, tuning = self.places.earlier[:, index], self.tuning
        start, ridge = (
            np.full(len(said), tuning.earlier_trust / max(len(said), 1)),
            tuning.earlier_ridge,
        )
        surprise = hidden - max(tuning.level, 0) - start @ said
        return (
            start + np.linalg.solve(said @ said.T + ridge * np.eye(len(said)), said @ surprise)
        ).astype(np.float32)

    def _fitted(self) -> Coverage:
        index, hidden = self.seen(self._n_fitted)
        self.trust = self._trust(index, hidden)
        return Coverage(self.places, self._fit(index, hidden)[1], index, hidden)

    def _fit(self, index: Ints, hidden: Floats) -> tuple[Ints, Posterior, Floats]:
        """The places that it keeps, the posterior, and their stand-ins."""
        kept = np.arange(count := len(index))
        if count > MAX_POINTS:
            third = MAX_POINTS // 3
            best, spread = (
                np.argsort(hidden, kind="stable")[-third:],
                np.linspace(0, count - 1, third),
            )
            kept = np.unique(np.concatenate([best, spread.astype(int), kept[-third:]]))
        points = self.places.points(index[kept])
        parameters, stand_ins = fit(
            points, hidden[kept], self.level(index[kept]), self.places, self.tuning
        )
        kernel = Kernel(parameters, self.places.features, self.tuning)
        return index[kept], Posterior(kernel, points, stand_ins, self._stride()), stand_ins
