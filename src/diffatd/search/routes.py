"""A short order in which to visit some cells."""

import numpy as np
from numpy.typing import NDArray

from diffatd.campaign.costs import Costs
from diffatd.space.ground import Open
from diffatd.space.space import Space, Spot, placed


def short_route(
    space: Space, cells: list[Spot], origin: Spot | None, costs: Costs | None = None
) -> list[Spot]:
    """An open path from `origin`, or from anywhere. It is never longer than the given order."""
    ground = costs.ground if costs else Open(space)
    if len(cells) < 2 or (isinstance(ground, Open) and not placed(space)):
        return cells
    places = np.array([spot.index for spot in (*cells, origin) if spot])
    # The last two stops are the origin, and an end that is no distance from anywhere.
    count, lengths = len(cells), ground.between(places)
    legs = np.zeros((count + 2, count + 2))
    lengths = np.minimum(lengths, count * (1 + lengths.max(where=lengths < np.inf, initial=0)))
    legs[: len(places), : len(places)] = (lengths + lengths.T) / 2
    given = np.array([count, *range(count), count + 1])
    path = min(given, _nearest_first(legs), key=lambda path: legs[path[:-1], path[1:]].sum())
    route = [cells[stop] for stop in _uncross(legs, path)[1:-1]]
    if costs is None or isinstance(ground, Open):
        return route
    # Those lengths were rough, and took no account of direction.
    return min(route, cells, key=lambda order: sum(map(costs.of, order, [origin, *order])))


def _nearest_first(legs: NDArray[np.float64]) -> NDArray[np.integer]:
    count = len(legs) - 2
    path, left = [count], np.ones(count, bool)
    while left.any():
        path.append(int(np.where(left, legs[path[-1], :count], np.inf).argmin()))
        left[path[-1]] = False
    return np.array([*path, count + 1])


def _uncross(legs: NDArray[np.float64], path: NDArray[np.integer]) -> NDArray[np.integer]:
    """2-opt: reverse any stretch whose reversal shortens the path, until none does."""
    improved, tiny = True, 1e-9 * legs.max()
    while improved:
        improved = False
        for i in range(1, len(path) - 2):
            before, first, last, after = path[i - 1], path[i], path[i + 1 : -1], path[i + 2 :]
            saved = (
                legs[before, first] + legs[last, after] - legs[before, last] - legs[first, after]
            )
            if saved.max() > tiny:
                end = i + 2 + saved.argmax()
                path[i:end] = path[i:end][::-1].copy()
                improved = True
    return path
