"""The default policy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from diffatd.base.arrays import NOWHERE, Floats, Ints
from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError
from diffatd.models.problem import EXACT_CELLS
from diffatd.models.single import SingleTarget
from diffatd.models.tuning import TUNING, Tuning
from diffatd.policies.base import Scores
from diffatd.policies.one_target import Likeliest, chances_of_success
from diffatd.policies.paper import PARTICLES, particle_refusal
from diffatd.policies.state import SearchState, model_of, sizes, unclosed

# The model is imported where it is used, as recording a measurement should not load SciPy.
if TYPE_CHECKING:
    from diffatd.models.model import Model


@dataclass(frozen=True, kw_only=True)
class Auto:
    """Takes the cell with the most target for each measurement, counting what it may lead to.

    Args:
        particles: How many diffusion particles join the model. By default 16 do if the prior is
            only a U-Net, and otherwise none, as they take far longer than the rest.
    """

    particles: int | None = None

    _tuning: ClassVar[Tuning] = TUNING

    def __post_init__(self) -> None:
        if self.particles is not None:
            whole_number("particles", self.particles, least=0)

    def check(self, state: SearchState) -> None:
        if self.particles and (cause := _refusal(state, self.particles)):
            raise InputError(f"{cause}; or set particles to 0.")
        if state.outcomes == "detection" and state.prior:
            raise InputError(
                "With `detection` or `n_targets`, `auto` takes no account of pixels, so it cannot "
                "use a prior; give what you know as a hint or as layers."
            )

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        everywhere, shape = np.arange(state.space.size), state.space.map_shape
        if state.problem.one_target:
            chances = model_of(state, SingleTarget).chances()
            parts = {"expected": chances, "uncertainty": np.sqrt(chances * (1 - chances))}
            return Scores(chances_of_success(state, everywhere).reshape(shape), parts)
        from diffatd.policies.rule import rate, rate_shortlist

        model = default_model(state, self.particles, self._tuning)
        listed = rate_shortlist(state, model, NOWHERE, rng)
        rated = rate(state, model, forecast := model.predict(everywhere))
        total, discovery = rated.total, rated.discovery
        total[listed.index], discovery[listed.index] = listed.total, listed.discovery
        parts = dict(zip(("expected", "uncertainty"), model.outcome(forecast), strict=True))
        parts |= {"discovery": discovery} if model.guides.learners else {}
        parts = {name: part.reshape(shape) for name, part in parts.items()}
        return Scores(total.reshape(shape), parts, model.weights | {"survey": 1.0 * listed.survey})

    def shortlist(self, state: SearchState, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """A few thousand places that may be best, and their totals."""
        return self.shortlist_with(state, rng, NOWHERE)

    def shortlist_with(
        self, state: SearchState, rng: np.random.Generator, also: Ints
    ) -> tuple[Ints, Floats]:
        """The same, and `also` some other places, such as those that are cheap to reach."""
        if state.problem.one_target:
            # With costs, only all of them are sure to hold the best buy.
            index = (
                np.arange(state.space.size) if state.costs else model_of(state, Likeliest).of(state)
            )
            return index, chances_of_success(state, index)
        from diffatd.policies.rule import rate_shortlist

        model = default_model(state, self.particles, self._tuning)
        rated = rate_shortlist(state, model, also, rng)
        return rated.index, rated.total


def default_model(state: SearchState, particles: int | None, tuning: Tuning = TUNING) -> "Model":
    from diffatd.models.model import Model

    if particles is None:
        only_unet = state.prior and state.prior.parts.keys() <= {"unet", "diffusers"}
        particles = PARTICLES if only_unet and not _refusal(state, PARTICLES) else 0
    model = model_of(state, Model, particles, tuning)
    model.keep_to(lambda: unclosed(state), sizes(state).closings)
    return model


def _refusal(state: SearchState, particles: int) -> str | None:
    if state.space.size > EXACT_CELLS:
        return f"With particles, `auto` takes at most {EXACT_CELLS:,} cells"
    return particle_refusal(state, particles)
