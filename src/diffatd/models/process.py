"""A Gaussian process on features and position, which learns how much each of them matters."""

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

    def __init__(self, places: Places, scale: Scale, tuning: ProcessTuning) -> None:
        self.places, self.scale, self.tuning = places, scale, tuning
        self._index, self._hidden = list[int](), list[float]()
        self._n_fitted = self._n_taken = 0
        self._coverage: Coverage | None = None
        self.trust = np.zeros(len(places.earlier), np.float32)
        """The weight of each map from earlier searches."""

    def update(self, measurement: Scaled) -> Ints | None:
        self._index.append(measurement.cell.index)
        self._hidden.append(measurement.hidden)
        if len(self._index) >= self._n_fitted + self._stride():
            self._n_fitted, self._coverage = len(self._index), None
        if self._coverage is None:
            return None
        return self._current().members()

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

    def seen(self, count: int | None = None) -> tuple[Ints, Floats]:
        """The measured places, and their hidden values."""
        return np.array(self._index[:count], np.intp), np.array(self._hidden[:count])

    def level(self, index: Index) -> Floats | float:
        """What is expected before the kernel has its say, with what earlier searches showed."""
        earlier = self.places.earlier
        return self.tuning.level + (self.trust @ earlier[:, index] if len(earlier) else 0)

    @property
    def posterior(self) -> Posterior:
        return self._current().posterior

    def _stride(self) -> int:
        return min(max(2, int(self._n_fitted * GROWTH)), MAX_STRIDE)

    def _current(self) -> Coverage:
        if self._coverage is None:
            self._coverage, self._n_taken = self._fitted(), self._n_fitted
        for number in range(self._n_taken, len(self._index)):
            posterior, place = self._coverage.posterior, np.array([self._index[number]])
            mean, variance, row = posterior.forecast(point := self.places.points(place))
            hidden = np.array([self._hidden[number]])
            value, noise = stand_in(hidden, self.level(place), mean, variance, self.tuning)[:, 0]
            posterior.add(point, row, value - mean[0], float(variance[0] + noise) ** 0.5)
            self._coverage.follow(self._index[number], self._hidden[number])
        self._n_taken = len(self._index)
        return self._coverage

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
        count = self._n_fitted
        index, hidden = self.seen(count)
        self.trust, kept = self._trust(index, hidden), np.arange(count)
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
        return Coverage(
            self.places, Posterior(kernel, points, stand_ins, self._stride()), index, hidden
        )
