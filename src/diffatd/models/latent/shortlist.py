"""The places that the model follows exactly. In a large search they are a few thousand.

They are an even spread, the surroundings of finds, and the favourites of a simple trend. They
depend on the events alone, and not on when they were read.
"""

import numpy as np

from diffatd.base.arrays import NOWHERE, Floats, Ints, Mask, highest
from diffatd.campaign.events import Measurement
from diffatd.models.latent.fit import Fit
from diffatd.models.latent.posterior import Pool
from diffatd.space.space import Space

WHOLE, WHOLE_LIST, WHOLE_VALUES = 12_288, 2**16, 2**25  # Up to these, it follows every place.
SPREAD, FAVOURITES, AROUND_FINDS, REACH = 2048, 1024, 2048, 2
TREND_FEATURES, STRIP = 16, 2**16


def is_whole(space: Space, features: int) -> bool:
    """A list with no positions has no surroundings to go by, so more of it is followed."""
    most = WHOLE_LIST if space.coordinates(NOWHERE) is None else WHOLE
    return space.size <= min(most, max(WHOLE, WHOLE_VALUES // (features + 1)))


class Shortlist:
    def __init__(self, fit: Fit, opened: Mask | None) -> None:
        """`opened` is the places that are not closed, or None to follow every place."""
        self.fit, self.space, self._unlisted = fit, fit.features.space, None
        self.index = np.arange(self.space.size) if opened is None else NOWHERE
        if opened is None:
            self.pool = Pool(fit.posterior, fit.points(self.index))
            return
        self._unlisted, told = opened.copy(), np.array([m.cell.index for m in fit.told], np.intp)
        self._unlisted[told] = False
        self.index = _even_spread(self._unlisted.reshape(self.space.map_shape), len(told))
        self._unlisted[self.index] = False
        self.pool = Pool(fit.posterior, fit.points(self.index))
        if len(self.index) and np.ptp(merit := self._merit()):
            self._join(highest(np.where(self._unlisted, merit, -np.inf), FAVOURITES))
        finds = fit.link.finds(np.array([measurement.outcome for measurement in fit.told]))
        best = told[np.argsort(finds, kind="stable")[::-1][: np.count_nonzero(finds)]]
        self._join(np.concatenate([NOWHERE, *map(self._around, best.tolist())]), AROUND_FINDS)
        if fit.misses:  # A blank may be visited again.
            self._unlisted[told] = opened[told]
            self._join(told[::-1], AROUND_FINDS)

    @property
    def whole(self) -> bool:
        return self._unlisted is None

    def add(self, measurement: Measurement) -> None:
        self.pool.add(*self.fit.stand_in(measurement))
        if not self.whole and self.fit.link.finds(np.array(measurement.outcome)):
            self._join(self._around(measurement.cell.index))

    def trend(self) -> Floats:
        """At every place: a curve in each chief feature, fitted to what the guides leave."""
        fit, features = self.fit, self.fit.features
        trend = np.zeros(self.space.size, np.float32)
        chief = np.argsort(-fit.kernel.shares, kind="stable")[:TREND_FEATURES]
        if len(columns := [features.columns[number] for number in chief]):
            x = np.array([one.table[one.codes[self.index]] for one in columns], float)
            design = np.vstack([x, x**2]) - np.vstack([x, x**2]).mean(1, keepdims=True)
            rest = self.pool.kernel_mean()
            weights = np.linalg.solve(design @ design.T + np.eye(len(design)), design @ rest)
            for column, slope, bend in zip(
                columns, *np.float32(weights).reshape(2, -1), strict=True
            ):
                trend += (slope * column.table + bend * column.table**2)[column.codes]
        return trend

    def _merit(self) -> Floats:
        fit = self.fit
        merit = self.trend() + fit.guides.map_terms(fit.posterior.weights)
        if fit.misses and fit.misses.detection is not None:
            merit += np.log(fit.misses.detection).ravel() / 2
        return merit

    def _around(self, place: int) -> Ints:
        assert self._unlisted is not None
        near = self.space.near(place, REACH)[: (2 * REACH + 1) ** 2]
        return near[self._unlisted[near]]

    def _join(self, places: Ints, most: int | None = None) -> None:
        assert self._unlisted is not None
        places = places[np.sort(np.unique(places, return_index=True)[1])]
        if len(new := places[self._unlisted[places]][:most]):
            self._unlisted[new], self.index = False, np.concatenate([self.index, new])
            self.pool.extend(self.fit.points(new))


def _even_spread(allowed: Mask, taken: int) -> Ints:
    """The first allowed places by steps of the golden ratio, or on a grid of the plastic number."""
    if (room := np.count_nonzero(allowed)) <= 3 * SPREAD:
        return np.flatnonzero(allowed)
    steps = [0.6180339887] if allowed.ndim == 1 else [0.7548776662, 0.5698402910]
    shares = (0.5 + np.outer(steps, np.arange((2 * SPREAD + taken) * allowed.size // room))) % 1
    index = np.ravel_multi_index(
        tuple((shares * np.c_[[*allowed.shape]]).astype(int)), allowed.shape
    )
    index = index[np.sort(np.unique(index, return_index=True)[1])]
    return index[allowed.flat[index]][:SPREAD]
