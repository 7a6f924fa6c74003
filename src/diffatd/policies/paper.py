"""DiffATD (Sarkar, Ji and Vorobeychik, arXiv:2505.06535, algorithm 2) and its two ablations."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np

from diffatd.beliefs.nearby import overlap
from diffatd.errors import InputError, one_of, whole_number
from diffatd.policies.base import Scores
from diffatd.state import SearchState

MAX_PARTICLE_VALUES = 2**26
MAX_SIDE = 4096
SAMPLERS = {"ddpm": 1.0, "ddim": 0.0}


@dataclass(frozen=True, kw_only=True)
class DiffATD:
    """Scores `kappa exploration + (1 - kappa) exploitation` over diffusion particles.

    Args:
        alpha: Above 1 explores for longer, below 1 exploits sooner.
        particles: The number of particles.
        steps: Reverse diffusion steps in the whole search; at least one a measurement is taken.
        zeta: The strength of the guidance. Cells of many values get more, as far as they need it.
        sigma: The width of each particle's Gaussian, with pixels in [-1, 1].
        sampler: `"ddpm"` or `"ddim"`.
        exploration: `"variance"` (eq. 6) or `"entropy"` (theorem 1).
        schedule: Measurements are `"even"` over the diffusion, or crowd at its `"front"`, where the
            noise is high, or its `"back"` (appendix O).
    """

    alpha: float = 1.0
    particles: int = 16
    steps: int = 200
    zeta: float = 1.0
    sigma: float = 1.0
    sampler: str = "ddpm"
    exploration: str = "variance"
    schedule: str = "even"

    needs_content: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name in ("alpha", "zeta", "sigma"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 < float(value) < math.inf:
                raise InputError(f"{name} must be a positive number, not {value!r}.")
        whole_number("particles", self.particles, least=2)
        whole_number("steps", self.steps)
        one_of("sampler", self.sampler, SAMPLERS)
        one_of("exploration", self.exploration, ("variance", "entropy"))
        one_of("schedule", self.schedule, ("even", "front", "back"))

    def check(self, state: SearchState) -> None:
        if state.prior is None:
            raise InputError(
                "This policy draws scenes from a prior, so give one (see `diffatd train` or "
                "fit_prior), or use a policy that needs none, such as 'auto'."
            )
        if max(state.grid.shape[:2]) > MAX_SIDE:
            raise InputError(f"This policy's limit is {MAX_SIDE:,} pixels a side; use 'auto'.")
        values = self.particles * math.prod(state.grid.shape)
        if values > MAX_PARTICLE_VALUES:
            raise InputError(
                f"{self.particles} particles of this scene hold {values:,} values, and the limit "
                f"is {MAX_PARTICLE_VALUES:,}; use fewer particles, or the 'auto' policy."
            )

    def kappa(self, told: int, budget: int) -> float:
        """The weight of exploration (table 4)."""
        return max(0.0, (self.alpha * budget - told) / (self.alpha * budget + told))

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        # Imported here, as recording a measurement should not have to load torch.
        import torch

        from diffatd.beliefs import agreement
        from diffatd.beliefs.particles import Particles
        from diffatd.beliefs.reward import Reward, to_cells

        options = self.particles, self.steps, self.zeta, SAMPLERS[self.sampler], self.schedule
        particles = state.belief(Particles, *options)
        scenes = particles.scenes()
        patches = to_cells(scenes, state.grid.cell)
        spread = agreement.normalise(patches, state.grid, self.sigma)
        explore = agreement.entropy if self.exploration == "entropy" else agreement.exploration
        maps = {
            "exploration": explore(spread),
            "likelihood": agreement.likelihood(spread),
            "reward": state.belief(Reward)(patches).mean(1),
        }
        fetched = torch.stack(list(maps.values())).cpu().numpy()  # One wait for the device.
        parts = dict(zip(maps, fetched.reshape(-1, *state.free.shape), strict=True))
        parts["exploration"] *= 1 - overlap(state, 2)  # So that a batch does not ask twice.
        parts["exploitation"] = parts["likelihood"] * parts["reward"]  # Eq. 7.
        kappa = self.kappa(len(state.measurements), state.budget)
        return Scores(
            kappa * parts["exploration"] + (1 - kappa) * parts["exploitation"],
            parts,
            {"kappa": kappa, "entropy": agreement.scene_entropy(scenes, self.sigma)},
            particles.scaling.to_user(scenes.mean(0).permute(1, 2, 0).cpu().numpy()),
        )


@dataclass(frozen=True, kw_only=True)
class MaxEnt(DiffATD):
    """Exploration alone."""

    def kappa(self, told: int, budget: int) -> float:
        return 1.0


@dataclass(frozen=True, kw_only=True)
class Greedy(DiffATD):
    """Exploitation alone: the paper's Greedy-Adaptive."""

    def kappa(self, told: int, budget: int) -> float:
        return 0.0
