"""Searches in which a visit can miss the target, and searches for one target.

OMP_NUM_THREADS=1 python benchmarks/missed.py DATA out/missed.csv [--row ROW] [--method METHOD]
"""

from dataclasses import replace
from functools import cache

import numpy as np
import real
from trials import command
from worlds import sightings_of

from diffatd import Search, Sites

PASSES, SWEEP = 100, 0.3


@cache
def birds(data):
    """The squares with three visits, and (squares, visits) for each elusive species."""
    columns = real.table(data / "visits/swiss-birds.csv")
    names = [name[:-2] for name in columns if name.startswith("sp_") and name.endswith("_1")]
    texts = np.array([[columns[f"{name}_{visit}"] for visit in "123"] for name in names])
    full = columns["nsurvey"] == "3"
    seen = ~np.isin(texts[..., full], ["", "0"]).transpose(0, 2, 1)
    species = [
        one for one in seen if 20 <= one.any(1).sum() <= 90 and one[one.any(1)].mean() < 0.65
    ]
    numbers = {
        name: columns[name][full].astype(float) for name in ("elev", "forest", "rlength", *"xy")
    }
    positions = np.column_stack([numbers.pop(axis) for axis in "xy"])
    return Sites(features=numbers, coordinates=positions), species


def bird_survey(data, method, seed):
    """A square's visits come in a random order, and it is closed after the third."""
    sites, species = birds(data)
    visits = np.random.default_rng(seed).permuted(species[seed % len(species)], axis=1)
    if method == "no revisits":
        return visits[:, 0].sum() / visits.any(1).sum()
    detection = "unknown" if method == "auto, detection unknown" else 0.5
    search, made = Search(sites=sites, budget=len(visits), detection=detection, seed=seed), {}
    while not search.done:
        site = search.ask()
        made[site] = made.get(site, 0) + 1
        search.tell(site, outcome=int(visits[site.index, made[site] - 1]))
        if made[site] == 3:
            search.exclude(site)
    return search.found / visits.any(1).sum()


def overhead(data, method, seed):
    """A cell that is over half target is seen on 40% of visits."""
    world = real.images("overhead", 400, data, seed)
    world = replace(world, truth=1.0 * (world.truth > 0.5), layers=None, scene=None)
    detection = {"auto": 0.4, "auto, detection unknown": "unknown"}.get(method)
    found = sightings_of(world, seed, 0.4, detection=detection).found
    return found / world.truth.sum() if world.truth.any() else np.nan


def lost_person(data, method, seed):
    """The chance of success after 100 passes, with each map scaled to sum to 1."""
    chances = np.load(data / "lost-person/maps.npz")["maps"][seed].astype(float)
    chances /= chances.sum()
    if method == "no revisits":
        return SWEEP * np.sort(chances, None)[-PASSES:].sum()
    if method == "optimum":
        passes = np.outer(chances, SWEEP * (1 - SWEEP) ** np.arange(PASSES))
        return np.sort(passes, None)[-PASSES:].sum()
    search = Search(shape=chances.shape, budget=PASSES, n_targets=1, hint=chances, detection=SWEEP)
    unseen = chances.copy()
    while not search.done:
        search.tell(cell := search.ask(), outcome=0)
        unseen[tuple(cell)] *= 1 - SWEEP
    return 1 - unseen.sum()


ROWS = {
    "swiss-birds": (bird_survey, 84),
    "overhead": (overhead, 60),
    "lost-person": (lost_person, 10),
}
METHODS = ["auto", "auto, detection unknown", "no revisits", "optimum"]


def applies(row, method):
    return method != ("auto, detection unknown" if row == "lost-person" else "optimum")


if __name__ == "__main__":
    seeds = {row: count for row, (_, count) in ROWS.items()}
    command(lambda data, row, *rest: ROWS[row][0](data, *rest), seeds, METHODS, applies)
