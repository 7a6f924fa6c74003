"""DiffATD (Sarkar, Ji and Vorobeychik, arXiv:2505.06535, algorithm 2) and its two ablations."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from diffatd.base.checks import one_of, positive, whole_number
from diffatd.base.errors import InputError
from diffatd.base.extras import check_installed
from diffatd.policies.base import Map, Scores
from diffatd.policies.distances import overlap
from diffatd.policies.state import SearchState, affordable_steps, model_of
from diffatd.space.grid import Grid

if TYPE_CHECKING:
    from diffatd.models.diffusion.particles import Particles

PARTICLES = 16
MAX_PARTICLE_VALUES = 2**26
MAX_SIDE = 4096
SAMPLERS = {"ddpm": 1.0, "ddim": 0.0}


@dataclass(frozen=True, kw_only=True)
class Diffusing(ABC):
    """Scores `kappa exploration + (1 - kappa) exploitation` over diffusion particles.

    Args:
        particles: The number of particles.
        steps: Reverse diffusion steps in the whole search. With the correction, 25 by default.
            Without it, 200, and at least one a measurement is taken.
        zeta: The strength of the guidance. Cells of many values get more, as far as they need it.
        sigma: The width of each particle's Gaussian, with pixels in [-1, 1].
        sampler: `"ddpm"` or `"ddim"`.
        exploration: `"variance"` (eq. 6) or `"entropy"` (theorem 1).
        schedule: Measurements are `"even"` over the diffusion, or crowd at its `"front"`, where the
            noise is high, or its `"back"` (appendix O).
        sums: Sum the scores over particles and pixels, as the paper prints them, and take no means.
        correct: Correct the particles after each measurement, and score each cell's mean colour.
            It applies to cells of several pixels, and not with `sums`.
    """

    particles: int = PARTICLES
    steps: int | None = None
    zeta: float = 1.0
    sigma: float = 1.0
    sampler: str = "ddpm"
    exploration: str = "variance"
    schedule: str = "even"
    sums: bool = False
    correct: bool = True

    needs_content: ClassVar[bool] = True

    def __post_init__(self) -> None:
        positive("zeta", self.zeta)
        positive("sigma", self.sigma)
        whole_number("particles", self.particles, least=2)
        if self.steps is not None:
            whole_number("steps", self.steps)
        one_of("sampler", self.sampler, SAMPLERS)
        one_of("exploration", self.exploration, ("variance", "entropy"))
        one_of("schedule", self.schedule, ("even", "front", "back"))
        for name in ("sums", "correct"):
            if (given := getattr(self, name)) not in (True, False):
                raise InputError(f"{name} must be True or False, not {given!r}.")

    def check(self, state: SearchState) -> None:
        if cause := particle_refusal(state, self.particles):
            raise InputError(f"{cause}; or use the 'auto' policy.")
        if not state.problem.outcome.adds_up and state.problem.outcome.threshold is None:
            raise InputError(
                "The paper's policies learn what is target and what is not, so give a threshold "
                "for the values; or use the 'auto' policy."
            )

    @abstractmethod
    def kappa(self, told: int, budget: int) -> float:
        """The weight of exploration, after `told` measurements."""

    def imagine(self, state: SearchState) -> Map:
        """Each particle's scene, as (particles, height, width, channels) in the user's units."""
        particles = particles_of(self, state)
        return particles.scaling.to_user(particles.scenes().permute(0, 2, 3, 1).cpu().numpy())

    def _summed(self, means: dict[str, Map]) -> dict[str, Map]:
        count, explore = self.particles, means["exploration"]
        by_pairs = self.exploration == "variance"
        return {
            "exploration": count * (count * explore if by_pairs else explore + math.log(count)),
            "likelihood": count**2 * means["likelihood"],
            "reward": count * means["reward"],
        }

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        particles = particles_of(self, state)  # First, as it says if torch is missing.
        import torch

        from diffatd.models.diffusion import agreement
        from diffatd.models.diffusion.particles import CorrectedParticles
        from diffatd.models.diffusion.reward import Reward, to_cells

        if isinstance(particles, CorrectedParticles):
            (residues, colours), mean = particles.corrected()
            scenes, reward = residues.transpose(0, 1), model_of(state, Reward, True)
            rewards = reward(colours.permute(1, 2, 0)[..., None, None]).mean(0)
            spread = agreement.of_colours(residues, self.sigma)
        else:
            scenes = particles.scenes()
            patches, mean = to_cells(scenes, state.grid.cell), scenes.mean(0, keepdim=True)
            rewards = model_of(state, Reward)(patches).mean(1)
            spread = agreement.normalise(patches, state.grid, self.sigma, self.sums)
        explore = agreement.entropy if self.exploration == "entropy" else agreement.exploration
        maps = {
            "exploration": explore(spread),
            "likelihood": agreement.likelihood(spread),
            "reward": rewards,
        }
        fetched = torch.stack(list(maps.values())).cpu().numpy()  # One wait for the device.
        parts = dict(zip(maps, fetched.reshape(-1, *state.free.shape), strict=True))
        if self.sums:
            parts = self._summed(parts)
        parts["exploration"] *= 1 - overlap(state, 2)  # So that a batch does not ask twice.
        parts["exploitation"] = parts["likelihood"] * parts["reward"]  # Eq. 7.
        reachable = state.budget - state.left + affordable_steps(state)
        kappa = self.kappa(len(state.measurements), max(reachable, 1))
        return Scores(
            kappa * parts["exploration"] + (1 - kappa) * parts["exploitation"],
            parts,
            {"kappa": kappa, "entropy": agreement.scene_entropy(scenes, self.sigma)},
            particles.scaling.to_user(mean[0].permute(1, 2, 0).cpu().numpy()),
        )


@dataclass(frozen=True, kw_only=True)
class DiffATD(Diffusing):
    """The paper's policy. `alpha` above 1 explores for longer, and below 1 exploits sooner."""

    alpha: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        positive("alpha", self.alpha)

    def kappa(self, told: int, budget: int) -> float:
        """The weight of exploration, after `told` measurements (table 4)."""
        return max(0.0, (self.alpha * budget - told) / (self.alpha * budget + told))


class MaxEnt(Diffusing):
    """Exploration alone."""

    def kappa(self, told: int, budget: int) -> float:
        return 1.0


class Greedy(Diffusing):
    """Exploitation alone: the paper's Greedy-Adaptive."""

    def kappa(self, told: int, budget: int) -> float:
        return 0.0


def particles_of(policy: Diffusing, state: SearchState) -> "Particles":
    # Imported here, as recording a measurement should not have to load torch.
    from diffatd.models.diffusion.particles import CorrectedParticles, Particles

    policy.check(state)  # A policy that wraps this one may not have.
    options = policy.particles, policy.steps, policy.zeta, SAMPLERS[policy.sampler], policy.schedule
    corrected = policy.correct and not policy.sums and state.grid.cell != (1, 1)
    return model_of(state, CorrectedParticles if corrected else Particles, *options)


def particle_refusal(state: SearchState, particles: int) -> str | None:
    """Why this search cannot have so many particles, if it cannot."""
    if not isinstance(state.space, Grid):
        return "Particles are pictures of a scene, so give a grid, and not sites"
    check_installed("torch", "The paper's method")
    values = particles * math.prod(state.grid.shape)
    if state.prior is None:
        return "Particles are drawn from a prior, so give one (see `diffatd train` or fit_prior)"
    if max(state.grid.shape[:2]) > MAX_SIDE:
        return f"With particles, the limit is {MAX_SIDE:,} pixels a side, so search a part"
    if values > MAX_PARTICLE_VALUES:
        return (
            f"{particles} particles of this scene hold {values:,} values, and the limit is "
            f"{MAX_PARTICLE_VALUES:,}, so use fewer"
        )
    return None
