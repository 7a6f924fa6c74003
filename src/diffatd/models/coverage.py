"""The process's posterior at every place: exact at those that matter, and a trend at the rest."""

import numpy as np

from diffatd.base.arrays import NOWHERE, Floats, Index, Ints, highest, indices
from diffatd.models.places import Places
from diffatd.models.posterior import Pool, Posterior

PROMISING, AROUND_FINDS = 2048, 4096  # Places beside the sample, in a large search.
TREND_FEATURES, LEAST_TREND, REACH = 16, 0.1, 2
STRIP = 2**15  # Places that are worked out at once, so that they stay in the cache.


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

    def followed(self) -> Ints:
        """The places at which it is exact."""
        self._caught_up()
        return self._members

    def moments(self, index: Index) -> tuple[Floats, Floats]:
        pool = self._caught_up()
        if self.whole:
            return pool.mean[index], pool.variance[index]
        slots = self._slots[index].astype(np.intp) - 1
        mean, variance = pool.mean[slots], pool.variance[slots]
        if len(outside := np.flatnonzero(slots < 0)):
            rest = indices(index, self.places.size)[outside]
            variance[outside] = self.places.spread(self._doubt, rest)
            mean[outside] = self.promise[rest] - np.sqrt(variance[outside])
        return mean, variance

    def _caught_up(self) -> Pool:
        pool = self._pool = self._pool or self._first_pool()
        for joining in self._later:
            pool.advance()
            self._join(pool, joining)
        self._later.clear()
        return pool

    def _first_pool(self) -> Pool:
        places, room = self.places, self.posterior.room
        again = self._measured if self._revisits else NOWHERE
        more = PROMISING + AROUND_FINDS + len(again) + ((2 * REACH + 1) ** 2 + 1) * room
        pool = Pool(self.posterior, len(places.sample) + more * (not self.whole))
        pool.extend(places.sample_points)
        self._members = places.sample
        if self.whole:
            return pool
        self._slots = np.zeros(places.size, np.uint16)  # In the pool, from 1.
        self._slots[self._members] = 1 + np.arange(pool.size)
        self._doubt = pool.variance[: pool.size].clip(0)
        self.promise = self._trend(pool)
        """The mean plus its standard deviation, roughly, at every place."""
        best = highest(self.promise, PROMISING + len(self._measured))
        best = best[np.argsort(-self.promise[best], kind="stable")]
        self._join(pool, best[~np.isin(best, self._measured)][:PROMISING])
        finds = self._measured[np.argsort(-self._hidden, kind="stable")][: (self._hidden > 0).sum()]
        around = np.concatenate([NOWHERE, *map(self._around, finds[:AROUND_FINDS].tolist())])
        around = around[~np.isin(around, self._measured)]
        self._join(pool, around[np.sort(np.unique(around, return_index=True)[1])][:AROUND_FINDS])
        self._join(pool, again)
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
        slopes, bends = weights.reshape(2, -1).astype(np.float32)
        terms = slopes * x + bends * x**2
        sizes = terms.std(0)
        kept = np.flatnonzero(sizes > LEAST_TREND * sizes.max(initial=0))
        columns = [places.features.columns[number] for number in chief[kept]]
        tables = [
            slopes[n] * one.table + bends[n] * one.table**2
            for n, one in zip(kept, columns, strict=True)
        ]
        rest = (mean + np.sqrt(self._doubt) - terms[:, kept].sum(1)).astype(np.float32)
        trend = np.empty(places.size, np.float32)
        for start in range(0, places.size, STRIP):
            strip = slice(start, start + STRIP)
            trend[strip] = places.spread(rest, strip)
            for column, table in zip(columns, tables, strict=True):
                trend[strip] += table.take(column.codes[strip])
        return trend

    def _around(self, place: int) -> Ints:
        return self.places.space.near(place, REACH)[: (2 * REACH + 1) ** 2]

    def _join(self, pool: Pool, places: Ints) -> None:
        if len(places) and len(new := places[self._slots[places] == 0]):
            self._slots[new] = 1 + pool.size + np.arange(len(new))
            pool.extend(self.places.points(new))
            self._members = np.concatenate([self._members, new])
