"""The opening survey among pictures, which shows as many kinds of scene as it can."""

from collections.abc import Iterable

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.campaign.layers import Layer
from diffatd.models.known.features import Features
from diffatd.policies.state import SearchState, unclosed
from diffatd.space.sites import Sites


def unlike_picture(state: SearchState, features: Features, index: Ints) -> int | None:
    """Which of `index` is least like any that was handed out. None if they are no pictures.

    Odd pictures are drawn in to the usual distance from the centre, or they would all come first.
    """
    if not (isinstance(state.space, Sites) and state.space.pictures and features.layers):
        return None
    if not len(taken := np.flatnonzero(~state.free & unclosed(state))):
        return None
    rows = _standardised(features.layers.values(), np.concatenate([taken, index]))
    squares = np.square(rows).sum(1, keepdims=True)
    rows = rows / np.sqrt(np.maximum(squares, squares.mean() + 1e-9))
    squares, count = np.square(rows).sum(1), len(taken)
    apart = squares[count:, None] + squares[:count] - 2 * rows[count:] @ rows[:count].T
    return int(apart.min(1).argmax())


def _standardised(layers: Iterable[Layer], index: Ints) -> Floats:
    """Not the model's ranks, which spread a crowd of all but equal pictures wide apart."""
    rows = np.array([layer.levels.take(layer.codes[index], mode="clip") for layer in layers]).T
    return ((rows - rows.mean(0)) / (rows.std(0) + 1e-9)).astype(np.float32)
