"""Simple policies with no model. Any result should be read beside theirs."""

from dataclasses import dataclass

import numpy as np

from diffatd.base.arrays import Floats, Ints, distinct
from diffatd.base.errors import InputError
from diffatd.policies.amounts import amounts_belief
from diffatd.policies.base import Scores
from diffatd.policies.distances import Neighbours, gaps
from diffatd.policies.state import SearchState
from diffatd.space.space import placed

FEW, MANY = 64, 2**14  # Places in a shortlist, and in a search that needs one.


class _ByPosition:
    def check(self, state: SearchState) -> None:
        if not placed(state.space):
            raise InputError("This policy needs the sites' coordinates; give them, or use 'auto'.")


@dataclass(frozen=True)
class Random:
    """Any free cell."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        return Scores(rng.random(state.free.shape, np.float32))

    def shortlist(self, state: SearchState, rng: np.random.Generator) -> tuple[Ints, Floats]:
        size = state.space.size
        index = distinct(rng.integers(size, size=FEW)) if size > MANY else np.arange(size)
        return index, rng.random(len(index), np.float32)


@dataclass(frozen=True)
class FloodFill(_ByPosition):
    """The neighbours of hits, and otherwise the cell farthest from any measurement."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        neighbours = amounts_belief(state, Neighbours).mean.reshape(state.free.shape).copy()
        # On a large grid a wide gap must not outbid the neighbour of a hit.
        distance = gaps(state) * (0.001 * min(1, 32 / max(neighbours.shape)))
        return Scores(neighbours + distance, {"neighbours": neighbours, "distance": distance})


@dataclass(frozen=True)
class CentreOut(_ByPosition):
    """From the middle of the grid outwards."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        positions = state.space.coordinates(np.arange(state.space.size))
        assert positions is not None
        middle = (positions.min(0) + positions.max(0)) / 2
        return Scores(-np.square(positions - middle).sum(1).reshape(state.free.shape))


@dataclass(frozen=True)
class Raster:
    """Row by row from the top left, or sites in their order."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        return Scores(-np.arange(state.space.size, dtype=float).reshape(state.free.shape))

    def shortlist(self, state: SearchState, rng: np.random.Generator) -> tuple[Ints, Floats]:
        free = state.free.ravel()
        first = int(free.argmax())
        index = np.arange(first, min(first + FEW, len(free)))
        return index, -1.0 * index


@dataclass(frozen=True)
class SpaceFilling(_ByPosition):
    """The cell farthest from any that is measured or pending."""

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        return Scores(gaps(state).copy())
