"""The same stops in a shorter order, compiled."""

from diffatd.base.arrays import Floats, Ints
from diffatd.base.compiled import compiled


def shortened(legs: Floats, route: Ints, tiny: float) -> Ints:
    """Until no stretch gains more than `tiny` by being reversed, and no stop by being moved.

    A route that passes over a stop and comes back for it would gain so. The ends stay.
    """
    route = route.copy()
    while _reverse_stretches(legs, route, tiny) + _move_stops(legs, route, tiny):
        pass
    return route


@compiled()
def _reverse_stretches(legs: Floats, route: Ints, tiny: float) -> int:
    n, changes = len(route), 0
    # The leg from each stop, and what those up to it would cost more if taken backwards.
    onward, turned, stale = [0.0] * n, [0.0] * n, True
    for i in range(n - 2):
        for k in range(1, n - 1 if stale else 0):
            onward[k] = legs[route[k], route[k + 1]]
            turned[k + 1] = turned[k] + legs[route[k + 1], route[k]] - onward[k]
        before, first, stale = route[i], route[i + 1], False
        for j in range(i + 2, n - 1):
            change = legs[before, route[j]] + legs[first, route[j + 1]] - legs[before, first]
            if change + turned[j] - turned[i + 1] - onward[j] < -tiny:
                for k in range((j - i) // 2):
                    route[i + 1 + k], route[j - k] = route[j - k], route[i + 1 + k]
                changes, stale = changes + 1, True
                break
    return changes


@compiled()
def _move_stops(legs: Floats, route: Ints, tiny: float) -> int:
    n, changes = len(route), 0
    onward, stale = [0.0] * n, True
    for i in range(1, n - 1):
        for k in range(n - 1 if stale else 0):
            onward[k] = legs[route[k], route[k + 1]]
        stop, to = route[i], i
        least = onward[i - 1] + onward[i] - legs[route[i - 1], route[i + 1]] - tiny
        for j in range(n - 1):
            added = legs[stop, route[j + 1]] - onward[j]
            # A column of the table is slow to read, and most places are too far without it.
            if added < least and j != i - 1 and j != i and added + legs[route[j], stop] < least:
                least, to = added + legs[route[j], stop], j + (j < i)
        step, stale = 1 if to > i else -1, to != i
        for k in range(i, to, step):
            route[k] = route[k + step]
        route[to], changes = stop, changes + stale
    return changes
