"""The cost of straight legs over a map of prices, compiled."""

import math

from diffatd.base.arrays import Floats, Ints
from diffatd.base.compiled import compiled


@compiled()
def leg_cost(prices: Floats, tall: float, wide: float, origin: int, end: int) -> float:
    """Each cell's price times the length in it. It is infinite if it even touches a barrier."""
    cols = prices.shape[1]
    row, col = origin // cols, origin % cols
    down, across = end // cols - row, end % cols - col
    south, east = 1 if down > 0 else -1, 1 if across > 0 else -1
    down, across = down * south, across * east
    total = done = 0.0
    i = j = 0
    while (i < down or j < across) and total < math.inf:
        # In whole numbers, so that a leg through a corner is known to be so.
        order = (2 * i + 1) * across - (2 * j + 1) * down
        share = (i + 0.5) / down if order <= 0 else (j + 0.5) / across
        total, done = total + (share - done) * prices[row, col], share
        if order == 0 and prices[row + south, col] + prices[row, col + east] == math.inf:
            return math.inf
        if order <= 0:
            row, i = row + south, i + 1
        if order >= 0:
            col, j = col + east, j + 1
    total += (1 - done) * prices[row, col]
    return (
        total * math.sqrt((tall * down) ** 2 + (wide * across) ** 2) if total < math.inf else total
    )


@compiled()
def shorten(
    table: Floats, prices: Floats, tall: float, wide: float, index: Ints, reach: int
) -> None:
    """Lower each entry to its straight leg's cost, for places within `reach` rows and columns."""
    cols = prices.shape[1]
    for a in range(len(index)):
        for b in range(a):
            down, across = index[a] // cols - index[b] // cols, index[a] % cols - index[b] % cols
            if down * down + across * across <= reach * reach:
                cost = leg_cost(prices, tall, wide, index[a], index[b])
                if cost < table[a, b]:
                    table[a, b] = table[b, a] = cost
