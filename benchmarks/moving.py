"""One target that moves: python benchmarks/moving.py DATA [boat] [walker] [speed]

Each plan's true chance of success comes from 100,000 simulated targets, which know nothing of the
search's own arithmetic.
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter, shift

from diffatd import Motion, Search

TARGETS, PERIODS, LOOKS, DETECTION = 100_000, 6, 60, 0.6
SHAPE, START, DEVIATION, DRIFT, SPREAD = (60, 60), (30, 12), 5, (0, 5), 1
WALK = 2  # Cells in a period.
SIDE, FIXES = 1000, 20_000  # Of the grid and the track that are timed.


def planned(chances, motion):
    """How often each cell is visited in each period, and the chance that the search reports."""
    settings = {"n_targets": 1, "hint": chances, "detection": DETECTION, "motion": motion}
    search = Search(shape=chances.shape, budget=PERIODS * LOOKS, **settings)
    plan = np.zeros((PERIODS, *chances.shape))
    for period in range(PERIODS):
        if period and motion:
            search.advance(1)
        for _ in range(LOOKS):
            search.tell(cell := search.ask(), outcome=0)
            plan[period][tuple(cell)] += 1
    return plan, search.status()["success"]


def simulated(plan, paths):
    """`paths` has each target's row and column in each period."""
    missed = np.ones(paths.shape[1])
    for visits, cells in zip(plan, paths, strict=True):
        inside = ((cells >= 0) & (cells < visits.shape)).all(1)
        missed[inside] *= (1 - DETECTION) ** visits[tuple(cells[inside].T)]
    return 1 - missed.mean()


def best_looks(worth):
    """The visits of one period that find the most of a map."""
    gains = np.multiply.outer(worth.ravel(), (1 - DETECTION) ** np.arange(8))
    best = np.argsort(-gains, None)[:LOOKS] // 8
    return np.bincount(best, minlength=worth.size).reshape(worth.shape)


def by_hand(chances, rounds):
    """One round is greedy on the moved map. More plan all periods together (Brown, 1980)."""

    def move(values, sign):
        return gaussian_filter(
            shift(values, sign * np.array(DRIFT), order=1), SPREAD, mode="constant"
        )

    plan = np.zeros((PERIODS, *SHAPE))
    for _ in range(rounds):
        later = [np.zeros(SHAPE)]  # The chance that a later period finds a target that is here.
        for visits in plan[:0:-1]:
            later.append(move(1 - (1 - DETECTION) ** visits * (1 - later[-1]), -1))
        unseen = chances
        for period in range(PERIODS):
            plan[period] = best_looks(unseen * (1 - later.pop()))
            unseen = move(unseen * (1 - DETECTION) ** plan[period], 1)
    return plan


def boat():
    """By method, the true chance and the one that is reported."""
    rng = np.random.default_rng(0)
    offsets = np.indices(SHAPE) - np.reshape(START, (2, 1, 1))
    chances = np.exp(-np.square(offsets / DEVIATION).sum(0) / 2)
    chances /= chances.sum()
    first = np.column_stack(np.divmod(rng.choice(chances.size, TARGETS, p=chances.ravel()), 60))
    steps = rng.normal(DRIFT, SPREAD, (PERIODS, TARGETS, 2))
    steps[0] = first + rng.random((TARGETS, 2))
    paths = np.floor(steps.cumsum(0)).astype(int)
    plans = {
        "auto, with the motion": planned(chances, Motion(DRIFT, SPREAD)),
        "auto, without it": planned(chances, None),
        "greedy on the moved map": (by_hand(chances, 1), np.nan),
        "all six periods together": (by_hand(chances, 10), np.nan),
    }
    return {name: (simulated(plan, paths), said) for name, (plan, said) in plans.items()}


def walked(chances, rng):
    """Many short steps, each taken with the chance min(1, the map there / here)."""
    cells = np.column_stack(np.divmod(rng.choice(chances.size, TARGETS, p=chances.ravel()), 60))
    around, paths = np.pad(chances, 1), [cells]
    for _ in range(PERIODS - 1):
        tries = rng.poisson(2 * WALK**2, TARGETS)
        for number in range(tries.max()):
            ahead = (
                cells + np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])[rng.integers(4, size=TARGETS)]
            )
            goes = rng.random(TARGETS) * chances[tuple(cells.T)] < around[tuple(ahead.T + 1)]
            cells = np.where((goes & (number < tries))[:, None], ahead, cells)
        paths.append(cells)
    return np.array(paths)


def walker_on(chances, seed):
    paths = walked(chances, np.random.default_rng(seed))
    plans = {
        "auto, with the motion": planned(chances, Motion(spread=WALK, walker=True)),
        "auto, without it": planned(chances, None),
    }
    return {name: (simulated(plan, paths), said) for name, (plan, said) in plans.items()}


def show(target, runs):
    for name in runs[0]:
        pairs = np.array([run[name] for run in runs])
        (true, said), gap = pairs.mean(0), abs(np.diff(pairs)).max()
        claim = "" if np.isnan(said) else f"; it reports {said:.3f}, at worst {gap:.3f} off"
        print(f"{target}, {name}: {true:.3f}{claim}")


def speed():
    """Each call is timed with the status that follows it, which does the work."""
    rng, shape = np.random.default_rng(0), (SIDE, SIDE)
    hint, wall = gaussian_filter(rng.random(shape), 20), np.zeros(shape, bool)
    wall[SIDE // 5 : -SIDE // 5, SIDE * 3 // 5] = True
    currents = np.dstack(np.indices(shape)[::-1] - SIDE // 2) * (0.01, -0.01)
    track = SIDE // 2 + rng.normal(0, 2, (FIXES, 2)).cumsum(0)
    for name, (motion, barriers) in {
        "drift": (Motion(DRIFT, SPREAD), None),
        "drift and a barrier": (Motion(DRIFT, SPREAD), wall),
        "currents": (Motion(currents, SPREAD), None),
        "drift, a spread of 30": (Motion(DRIFT, 30), None),
        "a walker, a spread of 5": (Motion(spread=5, walker=True), wall),
        "a walker, a spread of 30": (Motion(spread=30, walker=True), wall),
    }.items():
        settings = {"n_targets": 1, "hint": hint, "motion": motion, "barriers": barriers}
        search, seconds = Search(shape=shape, budget=9, **settings), []
        for call, given, more in (
            (search.advance, 1, {}),
            (search.tell_track, track, {"width": 1}),
        ):
            started = time.process_time()
            call(given, **more)
            search.status()
            seconds.append(time.process_time() - started)
        print(
            f"{hint.size:,} cells, {name}: advance {seconds[0]:.2f} s, a track {seconds[1]:.2f} s"
        )


if __name__ == "__main__":
    jobs = sys.argv[2:] or ["boat", "walker", "speed"]
    if "boat" in jobs:
        show("Boat", [boat()])
    if "walker" in jobs:
        maps = np.load(Path(sys.argv[1], "lost-person/maps.npz"))["maps"].astype(float)
        show("Walker", [walker_on(one / one.sum(), seed) for seed, one in enumerate(maps)])
    if "speed" in jobs:
        speed()
