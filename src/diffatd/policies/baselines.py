"""Simple policies with no model. Any result should be read beside theirs."""

from dataclasses import dataclass

import numpy as np

from diffatd.beliefs.nearby import Neighbours, gaps
from diffatd.policies.base import Scores
from diffatd.state import SearchState


@dataclass(frozen=True)
class Random:
    """Any free cell."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        return Scores(rng.random(state.free.shape, np.float32))


@dataclass(frozen=True)
class FloodFill:
    """The neighbours of hits, and otherwise the cell farthest from any measurement."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        neighbours = state.belief(Neighbours).mean.copy()
        # On a large grid a wide gap must not outbid the neighbour of a hit.
        distance = gaps(state) * (0.001 * min(1, 32 / max(neighbours.shape)))
        return Scores(neighbours + distance, {"neighbours": neighbours, "distance": distance})


@dataclass(frozen=True)
class CentreOut:
    """From the middle of the grid outwards."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        rows, cols = state.free.shape
        down, across = np.ogrid[:rows, :cols]
        return Scores(-np.square(down - (rows - 1) / 2) - np.square(across - (cols - 1) / 2))


@dataclass(frozen=True)
class Raster:
    """Row by row, from the top left."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        return Scores(-np.arange(state.grid.size, dtype=float).reshape(state.free.shape))


@dataclass(frozen=True)
class SpaceFilling:
    """The cell farthest from any that is measured or pending."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        return Scores(gaps(state))
