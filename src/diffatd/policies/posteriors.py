"""Beliefs as the acquisition rules see them: a mean, a spread, and joint draws of every outcome."""

from collections.abc import Hashable
from typing import Protocol

import numpy as np
from scipy.fft import irfft2, next_fast_len, rfft2

from diffatd.base.arrays import EVERYWHERE, Floats
from diffatd.base.errors import InputError
from diffatd.campaign.events import Measurement
from diffatd.models.gaussian import ExactGaussian, kernel
from diffatd.models.problem import Problem
from diffatd.models.tuning import TUNING
from diffatd.policies.auto import forecaster_of
from diffatd.policies.state import SearchState, model_of


class Posterior(Protocol):
    """Cells are flat, row by row."""

    def moments(self) -> tuple[Floats, Floats]: ...

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """(draws, cells). A belief that holds its own gives those, however many."""


class GaussianPosterior:
    """The exact Gaussian. Draws have its moments, and its likeliest field's correlation."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.gaussian = problem, ExactGaussian(problem.grid, problem.prior)
        # On a torus this much wider than the grid, a field is white noise through a filter.
        self.torus = [next_fast_len(side + 48) for side in problem.grid.map_shape]
        down, across = (np.minimum(np.arange(n), n - np.arange(n)) for n in self.torus)
        self.filters = np.sqrt(rfft2(kernel(np.hypot(down[:, None], across), TUNING)).real.clip(0))

    def update(self, measurement: Measurement) -> None:
        self.gaussian.update(measurement)

    def moments(self) -> tuple[Floats, Floats]:
        _, mean, variance = self.gaussian.moments()
        return mean, np.sqrt(variance.clip(1e-8))

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        chances, mean, variance = self.gaussian.moments()
        best, (rows, cols) = int(chances.argmax()), self.problem.grid.map_shape
        white = rfft2(rng.standard_normal((count, *self.torus), np.float32))
        prior = irfft2(white * self.filters[best].astype(np.float32), self.torus)[:, :rows, :cols]
        prior = prior.reshape(count, -1) + TUNING.offset**0.5 * rng.standard_normal((count, 1))
        field = self.gaussian.fields[best]
        return mean + field.errors(prior, rng) * np.sqrt(variance / (field.variance + field.noise))


class ProcessPosterior:
    """For sites: the hidden values of the default policy's Gaussian process."""

    def __init__(self, state: SearchState) -> None:
        self.process = forecaster_of(state, 0).models.process

    def moments(self) -> tuple[Floats, Floats]:
        assert self.process is not None
        return self.process.hidden(EVERYWHERE)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        raise InputError("On sites there are no joint draws; use pi, ei, ucb or auto.")


class ParticlePosterior:
    """The paper's belief: the reward network's reading of each diffusion particle."""

    def __init__(self, state: SearchState, *options: Hashable) -> None:
        self.state, self.options = state, options

    def moments(self) -> tuple[Floats, Floats]:
        draws = self.draws()
        return draws.mean(0), draws.std(0).clip(1e-6)

    def draws(self, count: int = 0, rng: np.random.Generator | None = None) -> Floats:
        from diffatd.models.diffusion.particles import Particles
        from diffatd.models.diffusion.reward import Reward, to_cells

        scenes = model_of(self.state, Particles, *self.options).scenes()
        return model_of(self.state, Reward)(to_cells(scenes, self.state.grid.cell)).T.cpu().numpy()
