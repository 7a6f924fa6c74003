"""Flights over the lost-person maps, small cases against enumeration, and a day on a large grid.

OMP_NUM_THREADS=1 python benchmarks/routes.py DATA [flight | far | drones | small | day ...]

A flight starts at the centre, and measuring is free. Its score is the probability that it covers,
over that of the best cells, one more than its length in cell widths. PyVRP joins in if installed.
"""

import resource
import sys
import time
from functools import partial
from importlib.util import find_spec
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from diffatd import Search
from diffatd.search.access import reading

CENTRE, CELL_KM = (30, 30), 0.06
FLIGHT, FAR = 400, round(100 / CELL_KM)  # In cell widths.
CASES, SIDE = 100, 1000  # How many are small, and the grid of the day.


def routed(chances, length, drones):
    budget = min(drones * (length + 1), chances.size)
    search = Search(
        shape=chances.shape,
        budget=budget,
        n_targets=1,
        hint=chances,
        cost=0,
        travel=1,
        start=CENTRE,
    )
    return [
        tuple(cell) for n in range(drones) for cell in search.ask_route(length, team=str(n)).cells
    ]


def spiral(chances, length, drones):
    """Each drone flies straight to where the last one stopped, and goes on from there."""
    offsets = np.argwhere(np.ones_like(chances)) - CENTRE
    ring, angle = abs(offsets).max(1), np.arctan2(*offsets.T)
    cells, taken = offsets[np.lexsort([angle, ring])], 0
    for _ in range(drones):
        legs = np.hypot(*np.diff(cells[taken:], axis=0, prepend=[[0, 0]]).T)
        taken += np.count_nonzero(legs.cumsum() <= length)
    return list(map(tuple, cells[:taken] + CENTRE))


def greedy(chances, length, drones):
    """The most probability for the distance, one cell at a time."""
    left, cells, every = chances.ravel().copy(), [], np.argwhere(np.ones_like(chances))
    for _ in range(drones):
        at, spare = CENTRE, length
        while (open_ := (left >= 0) & ((away := np.hypot(*(every - at).T)) <= spare)).any():
            best = np.where(open_, left / np.maximum(away, 1e-9), -1).argmax()
            at, spare, left[best] = every[best], spare - away[best], -1
            cells.append(tuple(at))
    return cells


def by_pyvrp(chances, length, drones):
    """Among the 1,200 best cells, for 9 seconds."""
    import pyvrp

    best = np.column_stack(np.unravel_index(np.argsort(-chances, None)[:1200], chances.shape))
    points = np.vstack([CENTRE, CENTRE, best])
    legs = np.ceil(1000 * cdist(points, points)).astype(np.int64)
    legs[1] = legs[:, 1] = 0
    prizes = (50_000 * chances[tuple(best.T)] / chances.max()).astype(int)
    data = pyvrp.ProblemData(
        [pyvrp.Location(*map(float, point)) for point in points],
        [pyvrp.Client(location=n, prize=int(p), required=False) for n, p in enumerate(prizes, 2)],
        [pyvrp.Depot(location=0), pyvrp.Depot(location=1)],
        [pyvrp.VehicleType(drones, start_depot=0, end_depot=1, max_distance=1000 * length)],
        [legs],
        [0 * legs],
    )
    started = time.process_time()
    found = pyvrp.solve(data, lambda _: time.process_time() - started > 9).best
    return [tuple(best[stop.idx]) for route in found.routes() for stop in route if stop.is_client()]


def flights(length, drones, data):
    peer = [by_pyvrp] if find_spec("pyvrp") and (length, drones) == (FLIGHT, 1) else []
    for method in (routed, spiral, greedy, *peer):
        scores, seconds = [], []
        for chances in np.load(data / "lost-person/maps.npz")["maps"].astype(float):
            started = time.process_time()
            cells = set(method(chances, length, drones))
            seconds.append(time.process_time() - started)
            bound = np.sort(chances, None)[-drones * (length + 1) :].sum()
            scores.append(sum(chances[cell] for cell in cells) / bound)
        print(
            f"{drones} x {length} cells, {method.__name__:9} mean {np.mean(scores):.3f}, least "
            f"{min(scores):.3f}; median {np.median(seconds):.1f} s, most {max(seconds):.1f}",
            flush=True,
        )


def small(data):
    """Seven open cells among barriers. Enumeration takes the search's own cost of each leg."""
    ratios = []
    for seed in range(CASES):
        rng, home = np.random.default_rng(seed), seed % 2
        places = rng.choice(np.arange(1, 225), 7, replace=False).tolist()
        barriers, hint = rng.random(225) < 0.15 * (seed % 4 > 1), np.zeros(225)
        barriers[[0, 1, 15, 16, *places]], hint[places] = False, rng.random(7)
        maps = {"hint": hint, "exclude": hint == 0, "barriers": barriers}
        maps = {name: values.reshape(15, 15) for name, values in maps.items()}
        search = Search(shape=(15, 15), budget=7, n_targets=1, travel=1, start=(0, 0), **maps)
        with reading(search) as now:
            way, limit = now.costs.way, rng.uniform(25, 50)
        legs = {pair: way(*pair)[1] for pair in permutations([0, *places], 2)}
        orders = (order for count in range(1, 8) for order in permutations(places, count))
        fitting = (
            hint[list(order)].sum()
            for order in orders
            if len(order) + sum(map(legs.get, pairwise([0, *order, *[0] * home]))) <= limit
        )
        if best := max(fitting, default=0):
            ratios.append(
                sum(hint[c.index] for c in search.ask_route(limit, home=home).cells) / best
            )
    print(f"{len(ratios)} small: mean {np.mean(ratios):.4f} of the best, least {min(ratios):.4f}")


def day(data):
    lakes, hint = (
        gaussian_filter(np.random.default_rng(n).normal(size=(SIDE, SIDE)), 12) for n in (0, 1)
    )
    edge = SIDE * 2 // 5
    start, hint = divmod(int(lakes[edge:-edge].argmin()), SIDE), np.exp(hint / hint.std())
    search = Search(
        shape=(SIDE, SIDE), budget=30, hint=hint, barriers=lakes > 0.8 * lakes.std(),
        cost=10, travel=0.2, start=(start[0] + edge, start[1]),
    )  # fmt: skip
    started = time.process_time()
    route = search.ask_route(480, home=True)
    print(
        f"A day: {len(route.cells)} stops, {len(route.path) - 1} legs, cost {route.cost:.0f}, in "
        f"{time.process_time() - started:.1f} s, {resource.getrusage(0).ru_maxrss / 2**20:.2f} GB"
    )


JOBS = {
    "day": day,  # First, as the peak of memory is that of the whole process.
    "flight": partial(flights, FLIGHT, 1),
    "far": partial(flights, FAR, 1),
    "drones": partial(flights, FLIGHT, 5),
    "small": small,
}

if __name__ == "__main__":
    for job in sys.argv[2:] or JOBS:
        JOBS[job](Path(sys.argv[1]))
