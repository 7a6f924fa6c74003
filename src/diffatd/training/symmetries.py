"""Which flips and turns leave a set of scenes looking the same, so that training may use them."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from diffatd.training.scenes import Scenes

Pixels = NDArray[np.float32]


class Move(NamedTuple):
    """One of the eight flips and turns of scenes (..., height, width, channels)."""

    transpose: bool
    flip_rows: bool
    flip_cols: bool

    def __call__(self, scenes: Pixels) -> Pixels:
        if self.transpose:
            scenes = scenes.swapaxes(-3, -2)
        return scenes[..., :: -1 if self.flip_rows else 1, :: -1 if self.flip_cols else 1, :]


def symmetries(scenes: Scenes) -> list[Move]:
    """The moves that keep both where things lie in the frame and the grain of the texture."""
    height, width, _ = scenes.shape
    sample = scenes.scaled(scenes.spread(max(2**23, 16 * scenes.pixels[0].size)))
    sample -= sample.mean((1, 2), keepdims=True)

    def keeps_layout(move: Move) -> bool:
        if not scenes.aligned:
            return True
        change = move(sample) - sample
        # The product of two independent means is free of the noise in either.
        return bool((change[::2].mean(0) * change[1::2].mean(0)).mean() < 0.1 * sample.var())

    def keeps_grain(move: Move) -> bool:
        before, after = _roughness(sample), _roughness(move(sample))
        return bool((np.maximum(before, after) <= 1.5 * np.minimum(before, after)).all())

    moves = (Move(*choice) for choice in product((False, True), repeat=3))
    fitting = (move for move in moves if height == width or not move.transpose)
    return [move for move in fitting if keeps_layout(move) and keeps_grain(move)]


def _roughness(scenes: Pixels) -> NDArray[np.float64]:
    """Summed squared steps between neighbours: down, across, and along both diagonals."""
    pairs = (
        (scenes[:, 1:], scenes[:, :-1]),
        (scenes[:, :, 1:], scenes[:, :, :-1]),
        (scenes[:, 1:, 1:], scenes[:, :-1, :-1]),
        (scenes[:, 1:, :-1], scenes[:, :-1, 1:]),
    )
    return np.array([np.square(a - b).sum(dtype=float) for a, b in pairs])
