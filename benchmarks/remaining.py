"""How well `explain` knows what is left, at the end of a search.

OMP_NUM_THREADS=1 python benchmarks/remaining.py DATA out/remaining.csv [ROW ...]

Results that the file already has are kept, so it resumes.
"""

import csv
import sys
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import real
from drawn import begin, finish

COLUMNS = "row", "seed", "left", "estimate", "low", "high", "squared_error", "variance"


def image(suite, overview, data, seed):
    world = real.images(suite, 100, data, seed)
    return world if overview else replace(world, layers=None)


ROWS = {
    f"{name}{', audit' * audit}": (partial(real.field, name), 40, audit)
    for audit in (False, True)
    for name in real.FIELD
} | {
    f"{suite}{', overview' * overview}": (partial(image, suite, overview), 20, False)
    for suite, overview in [(s, False) for s in ("overhead", "cells", "skin", "chest")]
    + [(s, True) for s in ("overhead", "cells")]
}


def run(data, row, seed):
    make, _, audit = ROWS[row]
    search = begin(world := make(data, seed), seed, audit=audit)
    free = ~np.isnan(world.truth)
    free.flat[finish(search, world)] = False
    why, truth = search.explain(), world.truth[free]
    errors = np.square(truth - why.expected[free]).sum(), np.square(why.uncertainty[free]).sum()
    return truth.sum(), why.unfound, *why.unfound_interval, *errors


def read(path):
    results = defaultdict(dict)
    with path.open(newline="") as file:
        for row, seed, *figures in list(csv.reader(file))[1:]:
            results[row][int(seed)] = list(map(float, figures))
    return results


def line(row, runs):
    """Medians, but for the share of runs and the errors, which are pooled."""
    left, estimate, low, high, error, variance = np.transpose(list(runs))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio, width = np.nanmedian(estimate / left), np.nanmedian(high / low)
    inside, spread = np.mean((low <= left) & (left <= high)), (error.sum() / variance.sum()) ** 0.5
    width = f"{width:.1f}" if width < np.inf else "from 0"
    return [
        row,
        len(left),
        f"{np.median(left):,.0f}",
        f"{ratio:.2f}",
        f"{inside:.0%}",
        width,
        "" if ROWS[row][2] else f"{spread:.2f}",
    ]


def main(data, path, *rows):
    if not (path := Path(path)).exists():
        path.write_text(",".join(COLUMNS) + "\n")
    for row in rows or ROWS:
        for seed in sorted(set(range(ROWS[row][1])) - read(path)[row].keys()):
            figures = [f"{figure:.5g}" for figure in run(Path(data), row, seed)]
            with path.open("a", newline="") as file:
                csv.writer(file, lineterminator="\n").writerow([row, seed, *figures])
        print(*line(row, read(path)[row].values()), sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
