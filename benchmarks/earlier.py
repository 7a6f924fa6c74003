"""What four earlier searches add, and what they cost if they mislead.

OMP_NUM_THREADS=1 python benchmarks/earlier.py DATA out/earlier.csv

The earlier scenes are training scenes with the same class of object, each measured 100 times. For
fires, it is the year before, on the same ground.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import real
from trials import command
from worlds import begin, finish, image_world, search_of

POOL = 8  # Scenes of each class that the four are drawn from.
SEEDS = {"overhead 25": 60, "overhead 100": 60, "cells 25": 50, "cells 100": 50, "fires": 24}
METHODS = ["alone", "with earlier", "with reversed"]


@cache
def searched(path):
    world = image_world(path, path.parents[1] / "train_masks")
    return world, search_of(world, 0)


def retold(world, places, reverse):
    if reverse:
        world = replace(world, layers=255 - world.layers, scene=255 - world.scene)
    search = begin(world, 0)
    finish(search, replace(world, first=places))
    return search


def like(folder, name, seed, reverse):
    files = sorted((folder / "train").glob(f"*_{name.rpartition('_')[2]}.*"))
    pool = [files[n * len(files) // POOL] for n in range(POOL)]
    return [
        retold(*searched(path), reverse)
        for path in np.random.default_rng(seed).choice(pool, 4, False)
    ]


@cache
def fire_season(data, year, seed):
    world = real.field("clmfires", data, seed, f"counts_{year}")
    finish(search := begin(world, seed), world)
    return world, search


def score(data, row, method, seed):
    if row == "fires":
        year, turn = 2005 + seed % 3, seed // 3
        world, alone = fire_season(data, year, turn)
        if method == "alone":
            return world.rate([told.cell.index for told in alone.measurements])
        earlier = [fire_season(data, year - 1, turn)[1]]
    else:
        suite, budget = row.split()
        world, earlier = real.images(suite, int(budget), data, seed), []
        if method != "alone":
            name = sorted((data / suite / "dev/images").iterdir())[seed].stem
            earlier = like(data / suite, name, seed, method == "with reversed")
    return world.rate(search_of(world, seed, earlier=earlier))


def applies(row, method):
    return method in ("alone", "with reversed" if row.endswith("100") else "with earlier")


if __name__ == "__main__":
    command(score, SEEDS, METHODS, applies)
