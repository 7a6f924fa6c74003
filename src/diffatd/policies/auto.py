"""The default policy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from diffatd.beliefs.nearby import gaps, overlap
from diffatd.errors import InputError, whole_number
from diffatd.policies.base import Scores
from diffatd.policies.paper import MAX_PARTICLE_VALUES, MAX_SIDE
from diffatd.state import SearchState

if TYPE_CHECKING:
    from diffatd.beliefs.outlook import Outlook

GAIN = 0.8  # The share of a discovery that is credited to the probe, as others might find it too.
RESERVE = 80  # Over this many last measurements, exploring fades out.
SAME_OBJECT, BESIDE = 3.0, 1.5  # Radii around a pending cell, in cells.
WAIT = 0.8


@dataclass(frozen=True, kw_only=True)
class Auto:
    """Takes the cell with the most target for each measurement, counting what it may lead to.

    Args:
        particles: How many diffusion particles join the models. By default 16 do if the prior is
            only a U-Net, and otherwise none, as they take far longer than the rest.
    """

    particles: int | None = None

    def __post_init__(self) -> None:
        if self.particles is not None:
            whole_number("particles", self.particles, least=0)

    def check(self, state: SearchState) -> None:
        if self.particles and not _can_imagine(state, self.particles):
            raise InputError(
                "Particles need a prior, at most 4,096 cells, and at most "
                f"{MAX_PARTICLE_VALUES:,} values between them; use fewer, or 0."
            )

    def outlook(self, state: SearchState) -> "Outlook":
        # Imported here, as recording a measurement should not have to load SciPy.
        from diffatd.beliefs.outlook import Outlook

        particles = self.particles
        if particles is None:
            only_unet = state.prior is not None and state.prior.parts.keys() <= {
                "unet",
                "diffusers",
            }
            particles = 16 if only_unet and _can_imagine(state, 16) else 0
        return state.belief(Outlook, particles)

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        outlook = self.outlook(state)
        expected, uncertainty, discovery = outlook.maps()
        # A discovery pays only if enough budget is left to follow it up.
        share = GAIN * min(1, max(state.left - 1, 0) / RESERVE)
        if outlook.mixture.distant:
            gap = gaps(state)
            share = share * (gap + 1) / (gap + 3)
        share = share * (1 - overlap(state, SAME_OBJECT))
        discovery *= share
        chance, _, leads = outlook.mixture.maps()
        total = (expected + discovery) / (1 + share * leads)
        if state.pending:  # A doubtful cell beside a pending one is better left until that is told.
            total *= 1 - WAIT * (1 - chance) * overlap(state, BESIDE)
        parts = {"expected": expected, "uncertainty": uncertainty, "discovery": discovery}
        return Scores(total, parts, outlook.mixture.weights)


def _can_imagine(state: SearchState, particles: int) -> bool:
    values = particles * np.prod(state.grid.shape, dtype=float)
    small = state.grid.size <= 4096 and max(state.grid.shape[:2]) <= MAX_SIDE
    return bool(state.prior and small and values <= MAX_PARTICLE_VALUES)
