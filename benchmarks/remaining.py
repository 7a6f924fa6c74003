"""How well `explain` knows what is left, at the end of a search.

OMP_NUM_THREADS=1 python benchmarks/remaining.py DATA out/remaining.csv [ROW ...]

Results that the file already has are kept, so it resumes. tables.py sums them up.
"""

import csv
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import real
from worlds import begin, finish

COLUMNS = "row", "seed", "left", "estimate", "low", "high", "squared_error", "variance"
SEEDS = 20


def image(suite, overview, data, seed):
    world = real.images(suite, 100, data, seed)
    return world if overview else replace(world, layers=None)


ROWS = {f"{name}, audit": (partial(real.field, name), True) for name in real.FIELD} | {
    f"{suite}{', overview' * overview}": (partial(image, suite, overview), False)
    for overview in (False, True)
    for suite in ("overhead", "cells", "skin", "chest")
}


def run(data, row, seed):
    make, audit = ROWS[row]
    search = begin(world := make(data, seed), seed, audit=audit)
    free = ~np.isnan(world.truth)
    free.flat[finish(search, world)] = False
    why, truth = search.explain(), world.truth[free]
    errors = np.square(truth - why.expected[free]).sum(), np.square(why.uncertainty[free]).sum()
    return truth.sum(), why.unfound, *why.unfound_interval, *errors


def main(data, path, *rows):
    if not (path := Path(path)).exists():
        path.write_text(",".join(COLUMNS) + "\n")
    done = {(row, seed) for row, seed, *_ in csv.reader(path.read_text().splitlines())}
    for row in rows or ROWS:
        for seed in (seed for seed in range(SEEDS) if (row, str(seed)) not in done):
            figures = [f"{figure:.5g}" for figure in run(Path(data), row, seed)]
            with path.open("a", newline="") as file:
                csv.writer(file, lineterminator="\n").writerow([row, seed, *figures])


if __name__ == "__main__":
    main(*sys.argv[1:])
