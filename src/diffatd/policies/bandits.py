"""Multi-armed bandits (the paper's table 17).

A cell can be measured only once, so as an arm it could never be played again. Here an arm is a
block of cells, and playing it measures a random free one. With `block=1` that is chance.
"""

from dataclasses import dataclass

import numpy as np

from diffatd.base.checks import amount, whole_number
from diffatd.base.errors import InputError
from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem
from diffatd.policies.amounts import amounts_belief
from diffatd.policies.base import Map, Scores
from diffatd.policies.state import SearchState
from diffatd.space.space import grid_of


class _OnBlocks:
    def check(self, state: SearchState) -> None:
        grid_of(state.space)


@dataclass(frozen=True, kw_only=True)
class BanditUCB(_OnBlocks):
    """UCB1: each arm once, and then the highest mean + width sqrt(2 log t / plays)."""

    block: int = 4
    width: float = 1.0

    def __post_init__(self) -> None:
        whole_number("block", self.block)
        amount("width", self.width)

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        mean, plays, turn = amounts_belief(state, Arms, self.block).maps(state)
        bonus = self.width * np.sqrt(2 * np.log(max(turn, 1)) / np.maximum(plays, 1))
        return Scores(np.where(plays, mean + bonus, (mean + bonus).max() + 1), {"mean": mean})


@dataclass(frozen=True, kw_only=True)
class EpsilonGreedy(_OnBlocks):
    """The best arm, or with chance `epsilon` any. One not yet played has the overall mean."""

    block: int = 4
    epsilon: float = 0.1

    def __post_init__(self) -> None:
        whole_number("block", self.block)
        if amount("epsilon", self.epsilon) > 1:
            raise InputError(f"epsilon must be a chance from 0 to 1, not {self.epsilon}.")

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        mean, plays, _ = amounts_belief(state, Arms, self.block).maps(state)
        overall = (mean * plays).sum() / max(plays.sum(), 1) + 1e-9
        total = np.where(plays, mean, overall)
        return Scores(
            np.zeros_like(total) if rng.random() < self.epsilon else total, {"mean": mean}
        )


class Arms:
    def __init__(self, problem: Problem, block: int) -> None:
        self.block = block
        self.sums, self.plays = np.zeros(
            (2, *(-(-side // block) for side in problem.grid.map_shape))
        )

    def update(self, measurement: Measurement) -> None:
        arm = measurement.cell.row // self.block, measurement.cell.col // self.block
        self.sums[arm] += measurement.outcome
        self.plays[arm] += 1

    def maps(self, state: SearchState) -> tuple[Map, Map, int]:
        """Each cell's arm's mean and plays, and all plays. Pending cells count as plays."""
        plays = self.plays.copy()
        for cell in state.pending:
            plays[cell.row // self.block, cell.col // self.block] += 1
        arms = np.ix_(*(np.arange(side) // self.block for side in state.free.shape))
        return (self.sums / np.maximum(self.plays, 1))[arms], plays[arms], int(plays.sum())
