"""Time, memory and target found on a million cells, with discs of many sizes as the target.

OMP_NUM_THREADS=1 python benchmarks/scale.py [POLICY ...]   # On Linux, whose peak memory it reads.
"""

import resource
import sys
import time

import numpy as np
from trials import mean_of

import diffatd
from diffatd.search.simulation import episode

SIDE, BUDGET = 1000, 5000


def discs(rng: np.random.Generator, count: int, largest: float) -> np.ndarray:
    target = np.zeros((SIDE, SIDE), bool)
    down, across = np.ogrid[:SIDE, :SIDE]
    for row, col, radius in rng.uniform([0, 0, 2], [SIDE, SIDE, largest], (count, 3)):
        target |= (down - row) ** 2 + (across - col) ** 2 < radius**2
    return target


def timed(policy: str, count: int, largest: float, seed: int) -> tuple[float, ...]:
    rng = np.random.default_rng(seed)
    target = discs(rng, count, largest)
    scene = target + rng.normal(0, 0.2, target.shape)
    search = diffatd.Search(shape=scene.shape, budget=BUDGET, policy=policy, seed=seed)
    ms = 1000 * np.diff([time.perf_counter() for _ in episode(search, scene, target)])
    return search.found, ms.mean(), ms[:500].mean(), ms[-500:].mean()


def main() -> None:
    # How many small discs the blind probes meet is largely luck, so those take more seeds.
    for count, largest, seeds in ((40, 20, 2), (300, 6, 8)):
        print(f"{count} discs of radius 2 to {largest}")
        for policy in sys.argv[1:] or ("flood-fill", "auto"):
            found, *ms = np.transpose([timed(policy, count, largest, n) for n in range(seeds)])
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts KiB.
            print(
                f"{policy:>12}: found {mean_of(found)}; ms a cell overall, in the first 500 and "
                f"in the last: {np.mean(ms, axis=1).round(1)}; peak {peak:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main()
