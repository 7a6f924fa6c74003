"""Searches that know something of every place beforehand, beside what users write themselves.

OMP_NUM_THREADS=1 python benchmarks/known.py DATA out/known.csv [--row ROW] [--method METHOD]

Every method gets the same seeds. Results that the file already has are kept, so it resumes.
"""

from dataclasses import replace
from functools import partial

import baselines
import numpy as np
import real
from scipy.ndimage import gaussian_filter
from scipy.stats import rankdata
from trials import command
from worlds import search_of


def simple(method, row, world, seed):
    if row == "molecules" and method is baselines.processes:
        method = baselines.tanimoto
    return baselines.places_of(method, world, seed, row != "materials" and world.scene is None)


def blind(policy, row, world, seed):
    return search_of(replace(world, layers=None, categorical=[]), seed, policy)


def reversed_hint(row, world, seed):
    """With no layers, and a hint made from the truth, the wrong way round."""
    hint = rankdata(-gaussian_filter(np.nan_to_num(world.truth), 2)).reshape(world.truth.shape)
    return search_of(replace(world, layers=None, categorical=[]), seed, hint=hint**3)


def layer_as_hint(row, world, seed):
    """The first layer, given by mistake as the hint."""
    layer = np.atleast_3d(world.layers)[..., 0].astype(float)
    return search_of(
        replace(world, layers=None, categorical=[]), seed, hint=layer - np.nanmin(layer)
    )


def noisy(row, world, seed):
    noise = np.random.default_rng([3, seed]).normal(size=(*world.truth.shape, 20))
    return search_of(replace(world, layers=np.dstack([world.layers, noise])), seed)


METHODS = {
    "auto": lambda row, world, seed: search_of(world, seed),
    "processes": partial(simple, baselines.processes),
    "forest": partial(simple, baselines.forest),
    "regression": partial(simple, baselines.regression),
    "auto, no layers": partial(blind, "auto"),
    "flood fill": partial(blind, "flood-fill"),
    "reversed hint": reversed_hint,
    "layer as hint": layer_as_hint,
    "with noise": noisy,
}


def applies(row, method):
    on_grid = row in (*real.FIELD, *real.MICROSCOPY) or row[-1].isdigit()
    if method == "regression":
        return row in (*real.FIELD, "switzerland")
    if method == "layer as hint":
        return row in ("murchison", "bepfm_resonance")
    if method in ("reversed hint", "with noise"):
        return row in (*real.FIELD, "overhead 100", "eels_cuzn", "bepfm_resonance")
    return on_grid or method in ("auto", "processes", "forest")


def score(data, row, method, seed):
    world = real.ROWS[row][0](data, seed)
    places = np.array(METHODS[method](row, world, seed))
    if row == "citations":  # The one that was known does not count.
        return world.truth[places].sum() - 1
    if (
        row == "molecules"
    ):  # Scores tie, and any that ties with the hundredth best may stand for it.
        best = np.sort(world.truth)[-100:]
        counts = ((np.sum(world.truth[places] == v), np.sum(best == v)) for v in np.unique(best))
        return sum(map(min, counts)) / 100
    return world.rate(places)


if __name__ == "__main__":
    seeds = {row: count for row, (_, count) in real.ROWS.items()}
    command(score, seeds, list(METHODS), applies)
