"""Every place's features and position, as the Gaussian process takes them."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from diffatd.base.arrays import Floats, Ints
from diffatd.models.features import Features
from diffatd.models.kernel import Points
from diffatd.models.problem import Problem
from diffatd.models.tuning import Tuning
from diffatd.space.grid import Grid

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
        self.sample = np.arange(self.size) if self.whole else _spread_sample(self.size)
        """The places that stand for all."""
        self.earlier_names = list(problem.earlier)
        maps = [layer.values() for layer in problem.earlier.values()]
        self.earlier = np.array([one - one.mean() for one in maps], np.float32).reshape(
            -1, self.size
        )
        """(maps, places): what earlier searches expect, less its mean."""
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

    def spread(self, values: Floats) -> Floats:
        """From the sample to every place: the nearest one's value, or else the mean."""
        return values[self._anchors] if self.placed else np.full(self.size, values.mean())

    @cached_property
    def _anchors(self) -> Ints:
        tree, starts = KDTree(self.sample_points.positions), range(0, self.size, 2**16)
        parts = (
            self._positions(np.arange(start, min(start + 2**16, self.size))) for start in starts
        )
        return np.concatenate([tree.query(part, eps=0.2)[1].astype(np.int16) for part in parts])

    def _positions(self, index: Ints) -> Floats:
        given = self.space.coordinates(index)
        return np.zeros((len(index), 0)) if given is None else (given - self._centre) / self._unit


def _spread_sample(size: int) -> Ints:
    """Steps of the golden ratio spread evenly, whatever the length of a row."""
    return np.unique((np.arange(SAMPLE) * 0.6180339887 % 1 * size).astype(np.intp))
