"""Time, memory and target found on a million cells, with discs of many sizes as the target.

OMP_NUM_THREADS=1 python benchmarks/scale.py   # On Linux, whose peak memory it reads.
"""

import resource
import time

import numpy as np

import diffatd
from diffatd.episode import episode

SIDE, BUDGET = 1000, 5000


def discs(rng: np.random.Generator, count: int, largest: float) -> np.ndarray:
    target = np.zeros((SIDE, SIDE), bool)
    down, across = np.ogrid[:SIDE, :SIDE]
    for row, col, radius in rng.uniform([0, 0, 2], [SIDE, SIDE, largest], (count, 3)):
        target |= (down - row) ** 2 + (across - col) ** 2 < radius**2
    return target


def main() -> None:
    rng = np.random.default_rng(0)
    for count, largest in ((40, 20), (300, 6)):
        target = discs(rng, count, largest)
        scene = target + rng.normal(0, 0.2, target.shape)
        print(f"{count} discs of radius 2 to {largest}, {target.mean():.1%} of the cells")
        for policy in ("flood-fill", "auto"):
            search = diffatd.Search(shape=scene.shape, budget=BUDGET, policy=policy)
            ms = 1000 * np.diff([time.perf_counter() for _ in episode(search, scene, target)])
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts KiB.
            print(
                f"{policy:>12}: found {search.found:.0f}; ms a cell: {ms.mean():.1f} overall, "
                f"{ms[:500].mean():.1f} first 500, {ms[-500:].mean():.1f} last 500, "
                f"{ms.max():.0f} at worst; peak {peak:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main()
