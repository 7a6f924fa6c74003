"""Simple policies with no model. Any result should be read beside theirs."""

from dataclasses import dataclass

import numpy as np

from diffatd.beliefs.nearby import Gaps, Neighbours
from diffatd.policies.base import Scores
from diffatd.state import SearchState


@dataclass(frozen=True)
class Random:
    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        return Scores(rng.random(state.free.shape, np.float32))


@dataclass(frozen=True)
class FloodFill:
    """The neighbours of hits, and otherwise the cell farthest from any measurement."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        neighbours = state.belief(Neighbours).mean.copy()
        # On a large grid a wide gap must not outbid the neighbour of a hit.
        distance = state.belief(Gaps).distance * (0.001 * min(1, 32 / max(neighbours.shape)))
        return Scores(neighbours + distance, {"neighbours": neighbours, "distance": distance})
