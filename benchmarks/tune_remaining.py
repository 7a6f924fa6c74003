"""Fit the numbers behind `unfound`, on training images and on drawn searches alone.

OMP_NUM_THREADS=1 python benchmarks/tune_remaining.py DATA KIND SEARCHES STEPS

KIND is census_of_counts, recalibration or recalibration_beside_process. The searches are run once,
and the steps are those of tune.py.
"""

import sys
from dataclasses import fields, replace
from pathlib import Path

import drawn
import numpy as np
from tune import PROCESS, climb, image

from diffatd.models.remaining import remainder
from diffatd.models.tuning import TUNING, Recalibration
from diffatd.policies.auto import forecaster_of

FIELDS = [drawn.field_world, drawn.lines_world] * 2 + [drawn.blind_world, drawn.patch_world]


def shares(data, rng):
    """Mostly images, some of them with an overview that shows nothing."""
    if rng.random() < 0.2:
        world = drawn.field_world(rng)
        return replace(world, truth=(world.truth / rng.integers(1, 5)).clip(0, 1), outcomes="share")
    world = image(data, rng, {"overhead": 0.35, "cells": 0.35, "skin": 0.15, "chest": 0.15})
    if rng.random() < 0.25:
        return replace(world, layers=drawn.terrain(rng, world.truth.shape))
    return world


def searched(data, kind, number):
    rng = np.random.default_rng([7, number])
    if kind == "census_of_counts":
        world = FIELDS[number % len(FIELDS)](rng)
        world = replace(world, budget=world.budget // rng.choice([1, 1, 3]))
    else:
        world = replace(shares(data, rng), budget=rng.choice([25, 50, 100, 200]))
        if kind == "recalibration":
            world = replace(world, layers=None, categorical=[])
    search = drawn.begin(world, number)
    drawn.finish(search, world)
    return case_of(search, world)


def case_of(search, world):
    free = search._record.ledger().free
    return forecaster_of(search._record.state(), 0), free, world.truth.ravel()[free].sum()


def fit(kind, case, own):
    """Minus the error and the interval score (Gneiting and Raftery, 2007), in logarithms."""
    forecaster, free, left = case
    forecaster.tuning = replace(TUNING, **{kind: own})
    slack = 1 + 0.05 * forecaster.models.stack.found * forecaster.units.rate
    left, estimate, low, high = np.log(np.array([left, *remainder(forecaster, free).total]) + slack)
    outside = max(low - left, left - high, 0)
    return -abs(estimate - left) - 0.1 * (high - low + 20 * outside)


def main(cases, kind, steps):
    names = [name for name in PROCESS if "optimism" not in name]
    if kind != "census_of_counts":
        names = [each.name for each in fields(Recalibration)]

    def trial(number):
        return lambda own: fit(kind, cases[number % len(cases)], own)

    climb(getattr(TUNING, kind), names, trial, steps)


if __name__ == "__main__":
    folder, kind, searches, steps = sys.argv[1:]
    main([searched(Path(folder), kind, n) for n in range(int(searches))], kind, int(steps))
