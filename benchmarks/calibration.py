"""How well `explain` is calibrated, at a quarter, a half and the end of each search.

OMP_NUM_THREADS=1 python benchmarks/calibration.py out/suites --scenes 20
"""

import argparse
from pathlib import Path

import numpy as np

import diffatd
from diffatd.bench.cases import Case
from diffatd.bench.experiments import BUDGETS
from diffatd.bench.suite import Suite
from diffatd.search.simulation import episode

BUDGET = 200
BINS = [0, 0.03, 0.1, 0.3, 0.6, 0.9, 1.001]


def stages(case: Case, seed: int):
    """The explanation at each stage, with the true outcomes and which cells are unmeasured."""
    search = diffatd.Search(grid=case.space, budget=BUDGET, seed=seed)
    truth = search.grid.means(case.target)
    free = np.ones(truth.shape, bool)
    for told, cell in enumerate(episode(search, case.pixels, case.target), start=1):
        free[cell.row, cell.col] = False
        if told in (BUDGET // 4, BUDGET // 2, BUDGET):
            yield search.explain(), truth, free.copy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", type=Path)
    parser.add_argument("--scenes", type=int)
    args = parser.parse_args()
    said, true = [], []
    for suite in BUDGETS:
        rows = []
        for seed, case in enumerate(
            e.read() for e in Suite.read(args.suites / suite).entries()[: args.scenes]
        ):
            for why, truth, free in stages(case, seed):
                rows.append((*why.unfound_interval, why.unfound, truth[free].sum()))
                said.append(why.expected[free])
                true.append(truth[free])
        low, high, estimate, left = np.transpose(rows)
        print(
            f"{suite:9} inside the 90% interval {np.mean((low <= left) & (left <= high)):.2f}, "
            f"below {np.mean(left < low):.2f}, above {np.mean(left > high):.2f}; "
            f"mean unfound {left.mean():.1f}, estimated {estimate.mean():.1f}, "
            f"mean width {np.mean(high - low):.1f}",
            flush=True,
        )
    said, true = np.concatenate(said), np.concatenate(true)
    bins = np.digitize(said, BINS)
    for chosen in (bins == number for number in np.unique(bins)):
        print(
            f"expected {said[chosen].mean():.3f}, true {true[chosen].mean():.3f}, n={chosen.sum()}"
        )


if __name__ == "__main__":
    main()
