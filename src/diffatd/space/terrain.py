"""Shortest paths on a grid with barriers, or with slow and fast ground."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from diffatd.base.arrays import Floats, Index, Ints, Mask
from diffatd.space.grid import Grid
from diffatd.space.ground import Way, graph_of, shortest_paths, traced
from diffatd.space.legs import leg_cost, shorten

# Each step between cells: the cells that it crosses in equal parts, and those that it only touches.
STEPS = {
    (0, 1): ([(0, 0), (0, 1)], []),
    (1, 1): ([(0, 0), (1, 1)], [(0, 1), (1, 0)]),
    (1, 2): ([(0, 0), (0, 1), (1, 1), (1, 2)], []),
}
FINE_CELLS = 2**18  # A larger grid does without knight's steps, which double the time and memory.
LEG_WORK = 10**8  # Cells that the straight legs of one table may cross in all.


class Terrain:
    """A path is found from cell to cell, and then pulled straight wherever that costs no more."""

    def __init__(
        self, grid: Grid, prices: Floats | None, barriers: Mask, axes: Sequence[float]
    ) -> None:
        self.even = prices is None
        self.prices = np.where(
            barriers.reshape(grid.map_shape), np.inf, 1.0 if prices is None else prices
        )
        tall, wide = grid.distances(0, np.array([grid.cols, 1]), axes)
        self.sides = float(tall), float(wide)
        self._ways: dict[tuple[int, int], Way] = {}
        self._from = lru_cache(4)(lambda origin: shortest_paths(self._graph, indices=origin))

    def lengths(self, origin: int, index: Index) -> Floats:
        return self._from(origin)[index]

    def between(self, index: Ints) -> Floats:
        """By way of the nearest of them to each cell (Mehlhorn, 1988): one search does for all."""
        places, order = np.unique(index, return_inverse=True)
        graph, count = self._graph, len(places)
        away, _, nearest = shortest_paths(
            graph, indices=places, min_only=True, return_predecessors=True
        )
        nearest, table = np.searchsorted(places, nearest), np.full((count, count), np.inf)
        for ends, costs in zip(
            *(part.reshape(len(away), -1).T for part in (graph.indices, graph.data)), strict=True
        ):
            border = np.flatnonzero(nearest != nearest[ends])
            across = away[border] + costs[border] + away[ends[border]]
            np.minimum.at(table, (nearest[border], nearest[ends[border]]), across)
        table = shortest_paths(graph_of(table))
        # The cost of a leg grows with its length, and the number of legs with its square.
        reach = max((LEG_WORK * len(away) / count**2) ** (1 / 3), LEG_WORK / count**2)
        shorten(table, self.prices, *self.sides, places, int(reach))
        return table[np.ix_(order, order)]

    def way(self, origin: int, end: int, within: float = np.inf) -> Way:
        if (origin, end) not in self._ways or self._ways[origin, end][1] == np.inf:
            self._ways[origin, end] = self._way(origin, end, within)
        return self._ways[origin, end]

    def _way(self, origin: int, end: int, within: float) -> Way:
        straight = self._leg(origin, end)
        if origin == end or (self.even and straight < np.inf):
            return [origin, end], straight
        limit = min(straight, within) * (1 + 1e-9)
        lengths, before = shortest_paths(
            self._graph, indices=origin, limit=limit, return_predecessors=True
        )
        if lengths[end] == np.inf:
            return [origin, end], straight
        return self._pulled(traced(before, origin, end))

    def _pulled(self, places: list[int]) -> Way:
        """The cheapest chain of straight legs through some of a path's cells."""
        points = np.array(divmod(np.array(places), self.prices.shape[1])).T
        turns = np.flatnonzero(np.diff(points, 2, axis=0).any(1)) + 1
        places = [places[0], *(places[turn] for turn in turns), places[-1]]
        costs, before = [0.0], [0]
        for last, place in enumerate(places[1:], 1):
            # Every turn near by, ever fewer further back, and where the last leg began.
            tried = {0, before[-1], *(max(last - int(1.4**k), 0) for k in range(24))}
            cost, first = min(
                (costs[n] + self._leg(places[n], place) * (1 + 1e-12), n) for n in tried
            )
            costs.append(cost)
            before.append(first)
        kept = [places[n] for n in traced(np.array(before), 0, len(places) - 1)]
        return kept, sum(map(self._leg, kept, kept[1:]))

    def _leg(self, origin: int, end: int) -> float:
        return leg_cost(self.prices, *self.sides, origin, end)

    @cached_property
    def _graph(self) -> Any:
        """Every cell has every step, at an infinite cost if it cannot be taken."""
        (rows, cols), size = self.prices.shape, self.prices.size
        padded, steps = np.pad(self.prices, 2, constant_values=np.inf), {}
        for step, (crossed, touched) in list(STEPS.items())[: 3 if size <= FINE_CELLS else 2]:
            for turn in (np.diag([a, b])[::c] for a in (1, -1) for b in (1, -1) for c in (1, -1)):
                moved = (
                    np.reshape(cells, (-1, 2)).astype(int) @ turn + 2
                    for cells in (crossed, touched)
                )
                steps[tuple(step @ turn)] = [
                    [padded[r : r + rows, c : c + cols] for r, c in part] for part in moved
                ]
        costs, ends = np.empty((size, len(steps))), np.empty((size, len(steps)), np.int32)
        for number, ((down, across), (inside, beside)) in enumerate(steps.items()):
            cost = sum(inside) * (
                np.hypot(self.sides[0] * down, self.sides[1] * across) / len(inside) or 1e-300
            )
            costs[:, number] = np.where(sum(beside) == np.inf, np.inf, cost).ravel()
            ends[:, number] = (np.arange(size) + down * cols + across) % size
        starts = np.arange(0, costs.size + 1, len(steps), dtype=np.int32)
        return csr_array((costs.ravel(), ends.ravel(), starts), (size, size))
