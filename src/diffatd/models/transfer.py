"""What earlier searches say of each place of a new one, as a hidden value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from diffatd.base.arrays import EVERYWHERE, Floats
from diffatd.campaign.events import Measurement
from diffatd.campaign.layers import GAP, Layer
from diffatd.campaign.outcome import Outcome
from diffatd.models.default import process_tuning
from diffatd.models.features import Features
from diffatd.models.places import Places
from diffatd.models.problem import Problem
from diffatd.models.process import Process
from diffatd.models.scaling import Scaled, Scaler
from diffatd.models.tuning import TUNING

TREES, MOST_ROWS, CHUNK = 100, 5000, 2**22


@dataclass(frozen=True, eq=False)
class Earlier:
    problem: Problem
    measurements: Sequence[Measurement]

    def scaled(self, outcome: Outcome) -> tuple[Scaler, list[Scaled]]:
        """Each search has its own scale, as like samples may differ in level."""
        scaler = Scaler(outcome)
        for measurement in self.measurements:
            scaler.update(measurement)
        return scaler, scaler.since(0)


def by_likeness(problem: Problem, searches: Sequence[Earlier]) -> Floats:
    """From what target looked like. Trees take all the searches as one table."""
    from sklearn.ensemble import ExtraTreesRegressor

    own, tables, hidden = _features(problem, problem), [], []
    for search in searches:
        told = search.scaled(problem.outcome)[1][-MOST_ROWS:]
        index = np.array([one.cell.index for one in told])
        tables.append(_table(search.problem, _features(search.problem, problem), own, index))
        hidden += [one.hidden for one in told]
    trees = ExtraTreesRegressor(TREES, min_samples_leaf=2, max_features=0.3, random_state=0)
    trees.fit(np.vstack(tables), hidden)
    size = problem.space.size
    parts = np.array_split(np.arange(size), size * tables[0].shape[1] // CHUNK + 1)
    return np.concatenate([trees.predict(_table(problem, own, own, part)) for part in parts])


def by_place(problem: Problem, searches: Sequence[Earlier]) -> Floats:
    """From where target was, for searches of the same ground."""
    means, places = [], Places(replace(problem, hint=None), TUNING)
    for search in searches:
        scaler, told = search.scaled(problem.outcome)
        process = Process(places, scaler.scale, process_tuning(problem, TUNING))
        for one in told:
            process.update(one)
        means.append(process.hidden(EVERYWHERE)[0])
    return np.mean(means, axis=0)


def _features(problem: Problem, like: Problem) -> Features:
    smooth = {n: problem.layers[n] for n, one in like.layers.items() if not one.categorical}
    return Features(smooth, problem.space.map_shape, TUNING)


def _table(problem: Problem, features: Features, like: Features, index: np.ndarray) -> Floats:
    """Each layer in its own units, and then the features, which are relative to their own scene."""
    columns = [_raw(problem.layers[name], index) for name in sorted(problem.layers)]
    if not like.alike:
        found = features.by_name()
        for key in like.by_name():
            column = found.get(key)
            columns.append(column.table[column.codes[index]] if column else np.zeros(len(index)))
    return np.array(columns, np.float32).T


def _raw(layer: Layer, index: np.ndarray) -> Floats:
    """A category's text becomes a number that is the same in every search."""
    levels = (
        [crc32(str(layer.level(code)).encode()) % 2**20 for code in range(len(layer.levels))]
        if layer.labels
        else layer.levels
    )
    table = np.pad(np.clip(levels, -1e30, 1e30), (0, GAP + 1 - len(levels)), constant_values=-1e31)
    return table[layer.codes[index]]
