"""The process's posterior at every place: exact at those that matter, and a trend at the rest."""

import numpy as np

from diffatd.base.arrays import NOWHERE, Floats, Index, Ints
from diffatd.models.places import Places
from diffatd.models.posterior import Pool, Posterior

PROMISING, AROUND_FINDS = 2048, 4096  # Places beside the sample, in a large search.
TREND_FEATURES, REACH = 16, 2


class Coverage:
    """Nothing is worked out until it is read."""

    def __init__(
        self,
        places: Places,
        posterior: Posterior,
        measured: Ints,
        hidden: Floats,
        revisits: bool = False,
    ) -> None:
        """With `revisits`, the measured places matter too."""
        self._revisits = revisits
        self.places, self.posterior, self.whole = places, posterior, places.whole
        self._measured, self._hidden = measured, hidden
        self._pool: Pool | None = None
        self._members = NOWHERE
        self._later: list[Ints] = []
        """For each added point not yet taken in, the places that join the pool with it."""

    def follow(self, place: int, hidden: float) -> None:
        """Note a point that was added to the posterior."""
        joining: Ints = np.array([place] * self._revisits, np.intp)
        if hidden > 0 and not self.whole:
            joining = (
                np.union1d(joining, self._around(place)) if self._revisits else self._around(place)
            )
        self._later.append(NOWHERE if self.whole else joining)

    def members(self) -> Ints | None:
        """The places that such a point may change."""
        if self.whole or self._pool is None:
            return None
        return np.concatenate([self._members, *self._later])

    def moments(self, index: Index) -> tuple[Floats, Floats]:
        pool = self._pool = self._pool or self._first_pool()
        if self._later:
            for joining in self._later:
                pool.advance()
                self._join(pool, joining)
            self._later.clear()
            self._publish(pool)
        return self._mean[index], self._variance[index]

    def _first_pool(self) -> Pool:
        places, room = self.places, self.posterior.room
        again = self._measured if self._revisits else NOWHERE
        more = PROMISING + AROUND_FINDS + len(again) + ((2 * REACH + 1) ** 2 + 1) * room
        pool = Pool(self.posterior, len(places.sample) + more * (not self.whole))
        pool.extend(places.sample_points)
        self._members = places.sample
        if self.whole:
            self._mean, self._variance = pool.mean, pool.variance
            return pool
        self._mean, self._variance = self._trend(pool), places.spread(pool.variance[: pool.size])
        self._within = np.zeros(places.size, bool)
        self._within[self._members] = True
        promise = self._mean + np.sqrt(self._variance.clip(0))
        promise[self._measured] = -np.inf
        self._join(pool, np.argpartition(promise, -PROMISING)[-PROMISING:])
        finds = self._measured[np.argsort(-self._hidden, kind="stable")][: (self._hidden > 0).sum()]
        around = np.concatenate([NOWHERE, *map(self._around, finds[:AROUND_FINDS].tolist())])
        around = around[~np.isin(around, self._measured)]
        self._join(pool, around[np.sort(np.unique(around, return_index=True)[1])][:AROUND_FINDS])
        self._join(pool, again)
        self._publish(pool)
        return pool

    def _trend(self, pool: Pool) -> Floats:
        """A curve in each of the chief features, plus what that leaves at the nearest sample."""
        places, mean = self.places, pool.mean[: pool.size]
        chief = np.argsort(-self.posterior.kernel.shares * places.features.sizes, kind="stable")[
            :TREND_FEATURES
        ]
        x = places.sample_points.features[:, chief].astype(np.float64)
        design = np.hstack([x, x**2]) - np.hstack([x, x**2]).mean(0)
        weights = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ mean)
        trend = np.zeros(places.size, np.float32)
        for number, (slope, bend) in zip(chief, weights.reshape(2, -1).T.tolist(), strict=True):
            column = places.features.columns[number]
            trend += (slope * column.table + bend * column.table**2).take(column.codes)
        return trend + places.spread(mean - trend[places.sample])

    def _around(self, place: int) -> Ints:
        return self.places.space.near(place, REACH)[: (2 * REACH + 1) ** 2]

    def _join(self, pool: Pool, places: Ints) -> None:
        if len(places) and len(new := places[~self._within[places]]):
            pool.extend(self.places.points(new))
            self._members, self._within[new] = np.concatenate([self._members, new]), True

    def _publish(self, pool: Pool) -> None:
        if not self.whole:
            self._mean[self._members] = pool.mean[: pool.size]
            self._variance[self._members] = pool.variance[: pool.size]
