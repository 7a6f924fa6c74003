"""Every place's features and position, as the Gaussian process takes them."""

from functools import cached_property

import numpy as np

from diffatd.base.arrays import Floats, Index, Ints, distinct, indices
from diffatd.models.features import Features
from diffatd.models.kernel import Points
from diffatd.models.problem import Problem
from diffatd.models.tuning import Tuning
from diffatd.space.grid import Grid
from diffatd.space.space import Space

WHOLE_GRID, WHOLE_SITES = 12_288, 2**16  # Up to so many, the process is exact at every place.
WHOLE_VALUES, SAMPLE = 2**27, 4096


class Places:
    def __init__(self, problem: Problem, tuning: Tuning) -> None:
        space = self.space = problem.space
        self.size, self.features = (
            space.size,
            Features(problem.all_layers(), space.map_shape, tuning),
        )
        most = WHOLE_GRID if isinstance(space, Grid) else WHOLE_SITES
        self.whole = self.size <= min(most, WHOLE_VALUES // (len(self.features.columns) + 1))
        self.sample = np.arange(self.size) if self.whole else even_spread(space, SAMPLE)
        """The places that stand for all."""
        self.earlier_names = list(problem.earlier)
        maps = [layer.values() for layer in problem.earlier.values()]
        self.earlier = np.array([one - one.mean() for one in maps], np.float32).reshape(
            -1, self.size
        )
        """(maps, places): what earlier searches expect, less its mean."""
        hints = [problem.hint] if problem.hint is not None and problem.hinted else []
        if problem.detection is not None and np.ptp(problem.detection):
            hints += [problem.detection, *(hint * problem.detection for hint in hints)]
        self.beforehand: list[Floats] = [*hints, *self.earlier]
        """The maps that say where to look before any measurement."""
        some = space.coordinates(self.sample)
        self.placed = some is not None
        self._centre = np.zeros(0) if some is None else some.mean(0)
        self._unit = space.spacing if self.placed else 1
        self.side = float(np.ptp(self._positions(self.sample), axis=0).max(initial=0))
        """How many gaps between neighbours they span."""

    def points(self, index: Ints) -> Points:
        return Points(self.features.rows(index).astype(np.float64), self._positions(index))

    @cached_property
    def sample_points(self) -> Points:
        return Points(self.features.rows(self.sample), self._positions(self.sample))

    def spread(self, values: Floats, index: Index) -> Floats:
        """From the sample to other places: the nearest one's value, or else the mean."""
        if self.placed:
            return values.take(self._anchors[index])
        return np.full(len(indices(index, self.size)), values.mean())

    @cached_property
    def _anchors(self) -> Ints:
        from scipy.spatial import KDTree

        tree, starts = KDTree(self.sample_points.positions), range(0, self.size, 2**16)
        parts = (
            self._positions(np.arange(start, min(start + 2**16, self.size))) for start in starts
        )
        return np.concatenate([tree.query(part, eps=0.2)[1].astype(np.int16) for part in parts])

    def _positions(self, index: Ints) -> Floats:
        given = self.space.coordinates(index)
        return np.zeros((len(index), 0)) if given is None else (given - self._centre) / self._unit


def even_spread(space: Space, count: int) -> Ints:
    """About `count` places, by steps of the golden ratio, or on a grid of the plastic number."""
    steps = [0.6180339887] if len(space.map_shape) == 1 else [0.7548776662, 0.5698402910]
    shares = (0.5 + np.outer(steps, np.arange(count))) % 1
    places = (shares * np.array(space.map_shape)[:, None]).astype(np.intp)
    return distinct(np.ravel_multi_index(tuple(places), space.map_shape))
