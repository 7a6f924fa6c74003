"""Beliefs as the acquisition rules see them: a mean, a spread, and joint draws of every outcome."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Protocol

import numpy as np
from scipy.fft import irfft2, next_fast_len, rfft2

from diffatd.beliefs.gaussian import OFFSET, ExactGaussian, kernel
from diffatd.boed.kriging import Array
from diffatd.events import Measurement
from diffatd.state import SearchState


class Drawn(Protocol):
    """Cells are flat, row by row."""

    def moments(self) -> tuple[Array, Array]: ...

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """(draws, cells). A belief that holds its own gives those, however many."""


def as_share(state: SearchState, outcome: float) -> float:
    return outcome / (1 + outcome) if state.outcomes == "count" else outcome


class DrawnGaussian:
    """The exact Gaussian. Draws have its moments, and its likeliest field's correlation."""

    def __init__(self, state: SearchState) -> None:
        self.state, self.gaussian = state, ExactGaussian(state.grid, state.prior)
        # On a torus this much wider than the grid, a field is white noise through a filter.
        self.torus = [next_fast_len(side + 48) for side in state.free.shape]
        down, across = (np.minimum(np.arange(n), n - np.arange(n)) for n in self.torus)
        self.filters = np.sqrt(rfft2(kernel(np.hypot(down[:, None], across))).real.clip(0))

    def update(self, measurement: Measurement) -> None:
        self.gaussian.update(
            replace(measurement, outcome=as_share(self.state, measurement.outcome))
        )

    def moments(self) -> tuple[Array, Array]:
        _, mean, variance = self.gaussian.predict()
        return mean, np.sqrt(variance.clip(1e-8))

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        chances, mean, variance = self.gaussian.predict()
        best, (rows, cols) = int(chances.argmax()), self.state.free.shape
        white = rfft2(rng.standard_normal((count, *self.torus), np.float32))
        prior = irfft2(white * self.filters[best].astype(np.float32), self.torus)[:, :rows, :cols]
        prior = prior.reshape(count, -1) + OFFSET**0.5 * rng.standard_normal((count, 1))
        field = self.gaussian.fields[best]
        return mean + field.errors(prior, rng) * np.sqrt(variance / (field.variance + field.noise))


class DrawnParticles:
    """The paper's belief: the reward network's reading of each diffusion particle."""

    def __init__(self, state: SearchState, *options: Hashable) -> None:
        self.state, self.options = state, options

    def moments(self) -> tuple[Array, Array]:
        draws = self.draws()
        return draws.mean(0), draws.std(0).clip(1e-6)

    def draws(self, count: int = 0, rng: np.random.Generator | None = None) -> Array:
        from diffatd.beliefs.particles import Particles
        from diffatd.beliefs.reward import Reward, to_cells

        scenes = self.state.belief(Particles, *self.options).scenes()
        return self.state.belief(Reward)(to_cells(scenes, self.state.grid.cell)).T.cpu().numpy()
