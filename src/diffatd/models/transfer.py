"""What earlier searches say of each place of a new one. Only the map's shape is meant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.campaign.events import Measurement
from diffatd.campaign.layers import GAP, Layer
from diffatd.models.known.features import Column, Features
from diffatd.models.model import Model
from diffatd.models.problem import Problem
from diffatd.models.results.links import link_for
from diffatd.models.tuning import TUNING

TREES, MOST_ROWS, CHUNK = 100, 5000, 2**22


@dataclass(frozen=True, eq=False)
class Earlier:
    problem: Problem
    measurements: Sequence[Measurement]


def by_likeness(problem: Problem, searches: Sequence[Earlier]) -> Floats:
    """From what target looked like. Trees take all the searches as one table."""
    from sklearn.ensemble import ExtraTreesRegressor

    own, tables, latents = _derived(problem), [], []
    for search in searches:
        told = search.measurements[-MOST_ROWS:]
        index, outcomes = (
            np.array([m.cell.index for m in told]),
            np.array([m.outcome for m in told]),
        )
        tables.append(_table(search.problem, _derived(search.problem), own, index))
        # Each search has its own link, as like samples may differ in level.
        latents.append(link_for(problem.outcome, outcomes).latent(outcomes))
    trees = ExtraTreesRegressor(TREES, min_samples_leaf=2, max_features=0.3, random_state=0)
    trees.fit(np.vstack(tables), np.concatenate(latents))
    size = problem.space.size
    parts = np.array_split(np.arange(size), size * tables[0].shape[1] // CHUNK + 1)
    return np.concatenate([trees.predict(_table(problem, own, own, part)) for part in parts])


def by_place(problem: Problem, searches: Sequence[Earlier]) -> Floats:
    """From where target was, for searches of the same ground."""
    means = []
    for search in searches:
        model = Model(Problem(problem.space, problem.outcome, layers=problem.layers))
        for told in search.measurements:
            model.update(replace(told, content=None))
        means.append(model.predict(np.arange(problem.space.size)).mean)
    return np.mean(means, axis=0)


def _derived(problem: Problem) -> dict[tuple[str, int], Column]:
    """The features of the layers that hold measures, which are relative to their own scene."""
    smooth = {n: one for n, one in problem.layers.items() if not one.categorical}
    features = Features(smooth, problem.space, TUNING)
    names = list(features.layers)
    return {} if features.alike else {(names[c.layer], c.kind): c for c in features.columns}


def _table(
    problem: Problem,
    derived: dict[tuple[str, int], Column],
    like: dict[tuple[str, int], Column],
    index: Ints,
) -> Floats:
    """Each layer in its own units, and then the features that the new search has."""
    columns = [_raw(problem.layers[name], index) for name in sorted(problem.layers)]
    for column in map(derived.get, like):
        columns.append(column.table[column.codes[index]] if column else np.zeros(len(index)))
    return np.array(columns, np.float32).T


def _raw(layer: Layer, index: Ints) -> Floats:
    """A category's text becomes a number that is the same in every search."""
    levels = (
        [crc32(str(layer.level(code)).encode()) % 2**20 for code in range(len(layer.levels))]
        if layer.labels
        else layer.levels
    )
    table = np.pad(np.clip(levels, -1e30, 1e30), (0, GAP + 1 - len(levels)), constant_values=-1e31)
    return table[layer.codes[index]]
