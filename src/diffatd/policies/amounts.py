"""Raw values as amounts of target, for the simple policies, which know only those."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Generic

import numpy as np

from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem
from diffatd.policies.state import B, SearchState, model_of

GROWTH = 1.15  # Of the number of values, before they are all scaled again.
HALF = 1.25  # The latent value that counts as half a find.


def amounts_belief(state: SearchState, build: Callable[..., B], *options: Hashable) -> B:
    """As `model_of`, for a belief that takes outcomes as amounts of target."""
    if state.problem.outcome.adds_up:
        return model_of(state, build, *options)
    return model_of(state, Rescaled, build, *options).belief


class Rescaled(Generic[B]):
    def __init__(self, problem: Problem, build: Callable[..., B], *options: Hashable) -> None:
        self.kind, self._build = problem.outcome, lambda: build(problem, *options)
        self.belief, self._told, self._n_scaled = self._build(), list[Measurement](), 0

    def update(self, measurement: Measurement) -> None:
        from diffatd.models.results.links import link_for

        self._told.append(measurement)
        new = [measurement]
        if len(self._told) > GROWTH * self._n_scaled:
            self.belief, new, self._n_scaled = self._build(), self._told, len(self._told)
            self._link = link_for(self.kind, np.array([told.outcome for told in new]))
        outcomes = np.array([told.outcome for told in new])
        if self.kind.seeks_best:  # Any value above the middle leads on, and a better one first.
            squares = self._link.latent(outcomes).clip(0) ** 2
            finds = squares / (squares + HALF**2)
        else:
            finds = self._link.finds(outcomes)
        for told, find in zip(new, finds.tolist(), strict=True):
            self.belief.update(replace(told, outcome=find))
