"""The forecast with the pending places taken as measured, so that a batch spreads out."""

import numpy as np

from diffatd.base.arrays import EVERYWHERE, Floats, Index, Ints, highest
from diffatd.models.model import Forecast, Model

MOST_PENDING = 1024  # Beyond so many, the oldest half is forgotten.
RIVALS, RIVAL_VALUES = 1280, 2**21  # With many features, only the best places are kept up.


class Pending:
    """Each is supposed to turn out a little worse than forecast (Jiang and others, 2018)."""

    def __init__(self, model: Model) -> None:
        self.model, self.places, self.shortlist = model, list[int](), model.shortlist
        self.count, index = len(model.fit.told), self.shortlist.index
        most = max(RIVALS, RIVAL_VALUES // (len(model.features.columns) + 1))
        some: Index = EVERYWHERE
        if len(index) > most:
            now = model.predict()
            upper_bound = now.mean + model.tuning.optimism * now.deviation
            upper_bound[np.isin(index, [told.cell.index for told in model.fit.told])] = -np.inf
            some = highest(upper_bound + _tie_breaks(len(index)), most)
        self.index, self.pool = index[some], self.shortlist.pool.branch(some)
        self._terms, self._before = model.fit.terms(self.index), self.pool.variance.clip(1e-9)
        self.twins = np.zeros(len(self.index), bool)
        """The places that the model cannot tell from a pending one."""

    def leads_to(self, pending: list[int]) -> bool:
        """Whether it can catch up with these. A batch grows by one place at a time."""
        same = self.shortlist is self.model.shortlist and self.count == len(self.model.fit.told)
        return same and _recent(pending)[: len(self.places)] == self.places

    def follow(self, pending: list[int]) -> None:
        fit, tuning = self.model.fit, self.model.tuning
        # A network would learn from a result much that the process takes for noise.
        noise = tuning.noise * tuning.beside_network if fit.guides.networked else fit.kernel.noise
        # Only the process is told, or a fall of the level would explain them all at once.
        unguided = np.zeros((len(self._terms), 1), np.float32)
        for place in _recent(pending)[len(self.places) :]:
            mean, variance = fit.posterior.at(point := fit.points(np.array([place])), unguided)
            value = mean - tuning.pessimism * np.sqrt(variance + fit.kernel.noise)
            self.pool.add(point, float(value[0]), noise, unguided[:, 0])
            self.twins[self.pool.points.same_as(point)] = True
            self.places.append(place)

    def predict(self) -> tuple[Forecast, Floats]:
        """On the shortlist, with the share of each place's own doubt that is left."""
        forecast = self.model.forecast(self.index, *self.pool.moments(self._terms))
        return forecast, (self.pool.variance / self._before).clip(0, 1)

    def at(self, index: Ints) -> Forecast:
        fit = self.model.fit
        return self.model.forecast(
            index, *self.pool.posterior.at(fit.points(index), fit.terms(index))
        )


def _tie_breaks(count: int) -> Floats:
    """So that before any result the rivals are typical of all, and not the oddest."""
    return 0.2 * np.random.default_rng(0).random(count)


def _recent(pending: list[int]) -> list[int]:
    half = MOST_PENDING // 2
    return pending[max(len(pending) - half - 1, 0) // half * half :]
