"""The default policy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from diffatd.beliefs.nearby import EXACT_CELLS, gaps, overlap
from diffatd.errors import InputError, whole_number
from diffatd.policies.base import Scores
from diffatd.policies.paper import PARTICLES, particle_refusal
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
        if self.particles and (cause := _refusal(state, self.particles)):
            raise InputError(f"{cause}; or set particles to 0.")

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        outlook = outlook_of(state, self.particles)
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


def outlook_of(state: SearchState, particles: int | None) -> "Outlook":
    # Imported here, as recording a measurement should not have to load SciPy.
    from diffatd.beliefs.outlook import Outlook

    if particles is None:
        only_unet = state.prior and state.prior.parts.keys() <= {"unet", "diffusers"}
        particles = PARTICLES if only_unet and not _refusal(state, PARTICLES) else 0
    return state.belief(Outlook, particles)


def _refusal(state: SearchState, particles: int) -> str | None:
    if state.grid.size > EXACT_CELLS:
        return f"With particles, `auto` takes at most {EXACT_CELLS:,} cells"
    return particle_refusal(state, particles)
