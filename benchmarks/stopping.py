"""Stopping once `share_found` shows 90% with 95% confidence.

OMP_NUM_THREADS=1 python benchmarks/stopping.py DATA out/stopping.csv [--row ROW]

A cell that is over half target counts as 1. A run gives the share of cells that it measured, which
is negative if it stopped too soon; tables.py counts those.
"""

from dataclasses import replace

import numpy as np
import real
from scipy.ndimage import gaussian_filter
from scipy.stats import hypergeom, rankdata
from trials import command
from worlds import begin

SHARE, CONFIDENCE, MISSES = 0.9, 0.95, 40


def world_of(data, row, seed):
    """With the settings of its search."""
    suite = row if row in ("overhead", "cells") else ("overhead", "cells")[seed % 2]
    world, settings = real.images(suite, 1024, data, seed if row == suite else seed // 2), {}
    truth, rng = 1.0 * (world.truth > 0.5), np.random.default_rng([5, seed])
    if row == "reversed hint":
        hint = rankdata(-gaussian_filter(truth, 2)).reshape(truth.shape) ** 3
        world, settings = replace(world, layers=None), {"hint": hint}
    if row == "target that no layer shows":  # Just too much to be left, which is the hardest case.
        count = int(truth.sum() / 9) + 1
        truth.flat[rng.choice(np.flatnonzero(truth == 0), count, replace=False)] = 1
    return replace(world, truth=truth), settings


def measure(search, world):
    cell = search.ask()
    search.tell(cell, outcome=world.truth[tuple(cell)], content=world.scene[cell.window])
    return world.truth[tuple(cell)]


def audited(world, seed, settings):
    search = begin(world, seed, audit=True, **settings)
    while not search.done and search.share_found(CONFIDENCE) < SHARE:
        measure(search, world)
    return len(search.measurements), search.found


def tested(world, seed, settings):
    """Search until 40 misses, and then sample until a hypergeometric test, made anew after each
    cell, is passed."""
    search, misses = begin(world, seed, **settings), 0
    while not search.done and misses < MISSES:
        misses = 0 if measure(search, world) else misses + 1
    rest = np.delete(world.truth.ravel(), [told.cell.index for told in search.measurements])
    hits = np.append(0, np.cumsum(np.random.default_rng(seed).permutation(rest)))
    too_many = np.floor((search.found + hits) / SHARE + 1e-9) + 1 - search.found
    chances = hypergeom.cdf(hits, len(rest), too_many.clip(max=len(rest)), np.arange(len(hits)))
    count = np.append(np.flatnonzero(chances < 1 - CONFIDENCE), len(rest))[0]
    return len(search.measurements) + count, search.found + hits[count]


def score(data, row, method, seed):
    world, settings = world_of(data, row, seed)
    if not world.truth.any():
        return np.nan
    count, found = METHODS[method](world, seed, settings)
    return count / world.truth.size * (1 if found >= SHARE * world.truth.sum() else -1)


def applies(row, method):
    return method == "audit" or row in ("overhead", "cells")


METHODS = {"audit": audited, "hypergeometric test": tested}
SEEDS = {"overhead": 60, "cells": 50, "reversed hint": 100, "target that no layer shows": 200}

if __name__ == "__main__":
    command(score, SEEDS, list(METHODS), applies)
