"""The orienteering problem: which stops, in what order, win the most within a limit.

Simulated annealing, compiled. Stop 0 is the start and stop 1 the end. It counts moves and never
looks at the clock, so a seed gives one answer.
"""

import math
from typing import NamedTuple

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.base.compiled import compiled
from diffatd.search.shortening import shortened

NEIGHBOURS = 12
SCOUTS, MOVES_A_STOP, LEAST_MOVES, MOST_MOVES = 8, 12_000, 600_000, 8_000_000
HOT, WARM, COLD = 0.6, 0.15, 0.01  # Temperatures, in typical prizes.
PERIOD = 256  # Moves between changes of the temperature, and of the price of length.
LONG = (
    128  # A stretch of more stops is slow to add up, so it is tried only rarely or if it promises.
)


class Outing(NamedTuple):
    legs: Floats
    """(stops, stops): the cost of going from one to the other, and measuring there."""
    prizes: Floats
    limit: float
    most: int
    """Stops, not counting the start and the end."""
    kept: int
    """The first so many stops, which must all be in the route."""


def best_route(outing: Outing, rng: np.random.Generator, start: Ints | None = None) -> Ints:
    """From 0 to 1. Short runs look for the best region, unless a `start` is to be refined."""
    legs, prizes = outing.legs, outing.prizes
    both = np.minimum(legs, legs.T)[:, 2:]
    np.fill_diagonal(both[2:], outing.limit)
    count = min(NEIGHBOURS, both.shape[1])
    near = np.argpartition(both, count - 1)[:, :count] + 2
    usual = float(np.median(np.take_along_axis(both, near - 2, 1)[2:])) or 1e-9
    stops = int(np.clip(outing.limit / usual, 1, min(outing.most, len(prizes))))
    typical = float(np.sort(prizes)[-stops:].mean()) or 1.0
    moves = min(max(stops * MOVES_A_STOP, LEAST_MOVES), MOST_MOVES)
    travel = legs[2:, 2:] - legs[2:, 2:].diagonal()
    even = bool(abs(travel - travel.T).max() <= 1e-14 * outing.limit)

    def run(route: Ints, moves: int, heat: float, price: float, strict: bool = False) -> Ints:
        scales = heat * typical, COLD * typical, price * typical / usual
        room, luck = np.zeros((3, len(prizes)), np.int64), rng.integers(2**62, size=1)
        return room[0, : _anneal(*outing, near, route, moves, *scales, strict, even, luck, *room)]

    if start is None:
        first, alone = np.array([0, *range(2, outing.kept), 1]), (legs[0] + legs[:, 1])[2:]
        if outing.kept == 2 and alone.min() <= outing.limit:
            first = np.array([0, 2 + alone.argmin(), 1])
        # A low price of length lets a route reach far at first, and a high one keeps it close.
        prices = np.geomspace(0.02, 2, SCOUTS)
        routes = [run(first, moves // (2 * SCOUTS), HOT, price) for price in prices]
        if outing.kept == 2 and (reached := alone <= outing.limit).any():
            # A route that is full of near stops would never set out for a far, rich patch.
            richest = 2 + np.argmax(np.where(reached, prizes[2:], -1))
            routes.append(run(np.array([0, richest, 1]), moves // (2 * SCOUTS), WARM, 0.01, True))
        start = run(max(routes, key=lambda route: prizes[route].sum()), moves // 2, HOT / 2, 0.7)
    return shortened(legs, run(start, moves // 8, WARM, 0.01, strict=True), 1e-9 * outing.limit)


@compiled()
def _anneal(
    legs: Floats,
    prizes: Floats,
    limit: float,
    most: int,
    kept: int,
    near: Ints,
    start: Ints,
    moves: int,
    hot: float,
    cold: float,
    price: float,
    strict: bool,
    even: bool,
    luck: Ints,
    best: Ints,
    route: Ints,
    at: Ints,
) -> int:
    """Fills `best` with the best route within the limit that it meets, and returns its count.

    It seeks prize less `price` times length. Unless it is `strict` it may pass the limit, and the
    price follows the length, to bring that back. Legs that are `even` cost the same both ways.
    """
    size, n = len(prizes), len(start)
    length = prize = 0.0
    for i in range(n):
        route[i] = best[i] = start[i]
        at[start[i]] = i
        prize += prizes[start[i]]
        length += legs[start[i - 1], start[i]] if i else 0.0
    best_n, best_prize, best_length, heat, least_price = n, prize, length, hot, price * 1e-3
    for move in range(moves):
        if move % PERIOD == 0:
            heat = hot * (cold / hot) ** (move / moves)
            if not strict:
                price *= 1.01 if length > limit else 0.99 if price > least_price else 1.0
        # Every move puts `new` in the place of route[i:j], or reverses that stretch.
        kind, i = _below(luck, 16), 1 + _below(luck, n - 1)
        anchor = route[i - _below(luck, 2)]
        new = (
            near[anchor, _below(luck, near.shape[1])]
            if _below(luck, 8)
            else 2 + _below(luck, size - 2)
        )
        j, old, gain, change, turn = i, 0, 0.0, 0.0, False
        if kind < 3:  # Take out one stop, or now and then a stretch.
            span = n if kind or n <= LONG or _below(luck, n) < LONG // 4 else LONG
            j, new = i + 1 + (0 if kind else _below(luck, 1 + _below(luck, span))), 0
        elif not at[new]:  # Put one in, or exchange it for this one, or for one elsewhere.
            j = i + (kind < 7)
            old = 1 + _below(luck, n - 2) if kind > 12 and n > 2 else 0
        elif kind < 8:  # Move one here.
            old = at[new]
        else:
            turn, other = True, at[new] + 1
            i, j = (i, other) if i < other else (other, i)
            if kind % 2 and i > 1:
                i, j = i - 1, j - 1
        j = j if j < n else n - 1
        if (old and i - 1 <= old <= j) or (j == i and (turn or not new)):
            continue
        before, after = route[i - 1], route[j]
        change -= legs[before, route[i]]
        if turn:
            change += legs[before, route[j - 1]] + legs[route[i], after] - legs[route[j - 1], after]
            if even:  # Only the measuring moves, from the stretch's last stop to its first.
                change += legs[route[i], route[i]] - legs[route[j - 1], route[j - 1]]
            elif j - i > LONG and price * change > 4 * heat:
                continue
            for k in range(i, i if even else j - 1):
                change += legs[route[k + 1], route[k]] - legs[route[k], route[k + 1]]
        else:
            for k in range(i, j):
                change -= legs[route[k], route[k + 1]]
                gain -= prizes[route[k]] if route[k] >= kept else math.inf
            change += legs[before, new] + legs[new, after] if new else legs[before, after]
            gain += prizes[new]
            if old:
                last, gone, following = route[old - 1], route[old], route[old + 1]
                change += legs[last, following] - legs[last, gone] - legs[gone, following]
                gain -= prizes[gone] if gone >= kept or gone == new else math.inf
        grown = 0 if turn else (new > 0) - (old > 0) - (j - i)
        if n + grown - 2 > most or (strict and length + change > limit):
            continue
        worth = gain - price * change
        if worth < 0 and (
            worth < -12 * heat or _below(luck, 2**20) > 2**20 * math.exp(worth / heat)
        ):
            continue
        if turn:
            for k in range((j - i) // 2):
                route[i + k], route[j - 1 - k] = route[j - 1 - k], route[i + k]
                at[route[i + k]], at[route[j - 1 - k]] = i + k, j - 1 - k
        elif old:  # One goes and one comes, so only the stops between the two shift.
            at[route[old]], to = 0, i - (old < i)
            _shift(route, at, min(old + 1, i), max(old, i), -1 if old < i else 1)
            route[to], at[new] = new, to
        else:
            for k in range(i, j):
                at[route[k]] = 0
            _shift(route, at, j, n, grown)
            if new:
                route[i], at[new] = new, i
            n += grown
        length, prize = length + change, prize + gain
        better = prize - best_prize
        if length <= limit and (
            better > 1e-9 * hot or (better > -1e-9 * hot and length < best_length - 1e-9 * limit)
        ):
            best_n, best_prize, best_length = n, prize, length
            for k in range(n):
                best[k] = route[k]
    return best_n


# With signatures, or they are compiled anew for each constant that they are called with.
@compiled("void(i8[::1], i8[::1], i8, i8, i8)")
def _shift(route: Ints, at: Ints, i: int, j: int, by: int) -> None:
    """Move route[i:j] along. Unsigned indices spare each step a check for negative ones."""
    step, first = (-1, j - 1) if by > 0 else (1, i)
    for count in range(j - i if by else 0):
        k = first + step * count
        route[np.uint64(k + by)] = stop = route[np.uint64(k)]
        at[np.uint64(stop)] = k + by


@compiled("i8(i8[::1], i8)")
def _below(luck: Ints, count: int) -> int:
    """By Knuth's congruential generator, which compiles in a fraction of the time of NumPy's."""
    luck[0] = luck[0] * 6364136223846793005 + 1442695040888963407
    return ((luck[0] >> 33) & 0x7FFFFFFF) * count >> 31
