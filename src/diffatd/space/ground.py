"""How far it is from one place to another, and by which way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from diffatd.base.arrays import Floats, Index, Ints, Mask
from diffatd.space.space import Space, Spot

MAX_TERRAIN, MAX_TABLE = 2**22, 4096  # Cells with barriers or prices, and sites in a table.
Way = tuple[list[int], float]
"""The ends of its straight legs, and its length, which is infinite if there is none."""


class Ground(Protocol):
    def lengths(self, origin: int, index: Index) -> Floats:
        """From one place to others. None is less than that of its `way`."""

    def between(self, index: Ints) -> Floats:
        """The same from each of some places to each. It may be rougher, and so longer."""

    def way(self, origin: int, end: int, within: float = np.inf) -> Way:
        """The shortest. It is found sooner if it is known to be `within` some length."""


@dataclass(frozen=True, eq=False)
class Open:
    """Every way is one straight leg."""

    space: Space
    axes: Sequence[float] = ()

    def lengths(self, origin: int, index: Index) -> Floats:
        return self.space.distances(origin, index, self.axes)

    def between(self, index: Ints) -> Floats:
        return np.array([self.lengths(origin, index) for origin in index.tolist()])

    def way(self, origin: int, end: int, within: float = np.inf) -> Way:
        return [origin, end], float(self.lengths(origin, np.array([end]))[0])


@dataclass(frozen=True, eq=False)
class Network:
    """Sites, with a table from row to column. A gap in it is bridged by way of other sites."""

    table: Floats

    def lengths(self, origin: int, index: Index) -> Floats:
        return self._from(np.array([origin]))[0, index]

    def between(self, index: Ints) -> Floats:
        return self._from(index)[:, index]

    def way(self, origin: int, end: int, within: float = np.inf) -> Way:
        if np.isfinite(direct := self.table[origin, end]):
            return [origin, end], float(direct)
        lengths, before = shortest_paths(self._graph, indices=origin, return_predecessors=True)
        return traced(before, origin, end), float(lengths[end])

    def cut_off(self, origins: Iterable[Spot]) -> Mask:
        """The sites that no way leads to from any of the origins, if there are any."""
        places = np.array([spot.index for spot in origins], np.intp)
        return np.asarray(np.isinf(self._from(places)).all(0) & bool(len(places)))

    def _from(self, origins: Ints) -> Floats:
        direct = self.table[origins]
        if np.isfinite(direct).all():
            return direct
        return np.where(np.isfinite(direct), direct, shortest_paths(self._graph, indices=origins))

    @cached_property
    def _graph(self) -> Any:
        return graph_of(self.table)


def graph_of(table: Floats) -> Any:
    """Infinity is no link, and 0 is a free one."""
    from scipy.sparse import csr_array  # Recording a measurement should not have to load SciPy.

    links = np.nonzero(np.isfinite(table))
    return csr_array((table[links], np.array(links, np.int32)), table.shape)


def shortest_paths(graph: Any, **options: Any) -> Any:
    from scipy.sparse.csgraph import dijkstra

    return dijkstra(graph, **options)


def traced(before: Ints, origin: int, end: int) -> list[int]:
    places = [end]
    while places[-1] != origin and before[places[-1]] >= 0:
        places.append(int(before[places[-1]]))
    return places[::-1]
