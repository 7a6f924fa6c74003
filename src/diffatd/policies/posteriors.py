"""Beliefs as the acquisition rules see them. Places are flat."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.models.tuning import TUNING
from diffatd.policies.auto import default_model
from diffatd.policies.paper import DiffATD, particles_of
from diffatd.policies.state import SearchState, model_of

WITHOUT_NETWORKS = replace(TUNING, network_weight=0)


class OutcomeBelief(Protocol):
    mean: Floats
    sd: Floats
    best: float
    """Those are on the scale that is to be maximised. `best` is of the outcomes so far."""

    def outcome(self) -> tuple[Floats, Floats]:
        """Its mean and standard deviation, in the user's units."""

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """(draws, places), jointly. A belief that holds its own gives those, however many."""

    def chances(self, draws: Floats) -> Floats:
        """That each place is target, in each draw."""


class LatentBelief:
    """The latent values of the default policy's model."""

    def __init__(self, state: SearchState, networks: bool = True) -> None:
        self.model = default_model(state, 0, TUNING if networks else WITHOUT_NETWORKS)
        self.forecast, link = self.model.predict(np.arange(state.space.size)), self.model.fit.link
        self.mean, self.sd = self.forecast.mean, self.forecast.deviation
        seen = link.latent(np.array([told.outcome for told in self.model.fit.told]))
        self.best = float(seen.max(initial=0))

    def outcome(self) -> tuple[Floats, Floats]:
        return self.model.outcome(self.forecast)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        return self.model.draw(self.forecast, count, rng)

    def chances(self, draws: Floats) -> Floats:
        link = self.model.fit.link
        return (link.target(draws, np.array(self.forecast.noise**0.5))[0] / link.typical).clip(0, 1)


class ParticleBelief:
    """The paper's belief: the reward network's reading of each diffusion particle."""

    def __init__(self, state: SearchState, count: int) -> None:
        from diffatd.models.diffusion.reward import Reward, to_cells

        particles = particles_of(DiffATD(particles=count, correct=False), state)
        cells = to_cells(particles.scenes(), state.grid.cell)
        self._draws = model_of(state, Reward)(cells).T.cpu().numpy()
        self.mean, self.sd = self._draws.mean(0), self._draws.std(0).clip(1e-6)
        label = state.problem.outcome.label
        self.best = max((label(told.outcome) for told in state.measurements), default=0.0)

    def outcome(self) -> tuple[Floats, Floats]:
        return self.mean.clip(0, 1), self.sd

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        return self._draws

    def chances(self, draws: Floats) -> Floats:
        return draws.clip(0, 1)
