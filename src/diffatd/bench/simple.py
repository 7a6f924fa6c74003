"""The simple methods that a search of a table should be read beside."""

from abc import ABC, abstractmethod

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.policies import Scores
from diffatd.policies.state import SearchState
from diffatd.space.space import Spot

OPENING, TREES, MOST_CLASSES = 10, 30, 24


class Table:
    """The features and positions, standardised, with a column for each common category."""

    def __init__(self, state: SearchState) -> None:
        columns: list[Floats] = []
        for layer in state.problem.layers.values():
            if layer.categorical:
                common = np.argsort(-layer.counts())[:MOST_CLASSES]
                columns += [(layer.codes == code).astype(np.float32) for code in common]
            else:
                columns.append(_standard(layer.values()))
        if (positions := state.space.coordinates(np.arange(state.space.size))) is not None:
            columns += list(map(_standard, positions.T))
        self.rows = np.array(columns or [np.zeros(state.space.size)], np.float32).T

    def update(self, measurement: object) -> None:
        pass


class Simple(ABC):
    """The first ten places are random. A batch is those that score highest."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        total, kind = 1e-9 * rng.random(state.space.size), state.problem.outcome
        index = np.array([told.cell.index for told in state.measurements], np.intp)
        merit = kind.sign * np.array([told.outcome for told in state.measurements])
        if isinstance(kind.goal, tuple):
            merit = -abs(merit - sum(kind.goal) / 2)
        if len(index) >= OPENING and np.ptp(merit):
            rows = state.belief(Table).rows
            total += self.rate(rows, rows[index], _standard(merit), rng)
        return Scores(total.reshape(state.free.shape))

    def batch(self, state: SearchState, count: int, rng: np.random.Generator) -> list[Spot]:
        free, total = np.flatnonzero(state.free), self.score(state, rng).total.ravel()
        return list(map(state.space.from_index, free[np.argsort(-total[free])[:count]].tolist()))

    @abstractmethod
    def rate(self, rows: Floats, seen: Floats, merit: Floats, rng: np.random.Generator) -> Floats:
        """All the rows, from those that were seen and how good they were."""


class Forest(Simple):
    """The best by a random forest."""

    def rate(self, rows: Floats, seen: Floats, merit: Floats, rng: np.random.Generator) -> Floats:
        from sklearn.ensemble import RandomForestRegressor

        trees = RandomForestRegressor(TREES, max_features=0.5, random_state=rng.integers(2**31))
        return trees.fit(seen, merit).predict(rows)


class Similar(Simple):
    """The most like any of the three best so far."""

    def rate(self, rows: Floats, seen: Floats, merit: Floats, rng: np.random.Generator) -> Floats:
        best = seen[[n for n in np.argsort(-merit)[:3] if merit[n] > merit.min()]]
        return -np.min([np.square(rows - one).sum(1) for one in best], axis=0)


def _standard(values: Floats) -> Floats:
    return np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1))
