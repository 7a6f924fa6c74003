"""The default policy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from diffatd.base.arrays import NOWHERE, Floats, Ints
from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError
from diffatd.campaign.several import Several
from diffatd.models.problem import EXACT_CELLS
from diffatd.models.single import SingleTarget
from diffatd.models.tuning import TUNING, Tuning
from diffatd.policies.base import Scores
from diffatd.policies.one_target import Likeliest, chances_of_success
from diffatd.policies.paper import PARTICLES, particle_refusal
from diffatd.policies.state import SearchState, model_of, sizes, unclosed

# The model is imported where it is used, as recording a measurement should not load SciPy.
if TYPE_CHECKING:
    from diffatd.models.goals.models import Models
    from diffatd.models.model import Model
    from diffatd.policies.rule import Rated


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
        forecast = model.predict(everywhere)
        if state.problem.outcome.joint:
            listed = self._rate_goals(state, NOWHERE, rng)
            rated = (
                listed
                if len(listed.index) == len(everywhere)
                else self._rate_goals(state, None, None)
            )
        else:
            listed, rated = rate_shortlist(state, model, NOWHERE, rng), rate(state, model, forecast)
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

        if state.problem.outcome.joint:
            rated = self._rate_goals(state, also, rng)
        else:
            rated = rate_shortlist(
                state, default_model(state, self.particles, self._tuning), also, rng
            )
        return rated.index, rated.total

    def _rate_goals(
        self, state: SearchState, also: Ints | None, rng: np.random.Generator | None
    ) -> "Rated":
        from diffatd.policies.goals import rate_goals

        return rate_goals(state, default_models(state, self.particles, self._tuning), also, rng)


def default_model(
    state: SearchState, particles: int | None, tuning: Tuning = TUNING, outcome: str | None = None
) -> "Model":
    """Of several outcomes, that of one, by default the lead."""
    from diffatd.models.model import Model

    if isinstance(kind := state.problem.outcome, Several):
        model = default_models(state, particles, tuning).of(outcome or kind.lead)
    else:
        model = model_of(state, Model, _particles(state, particles), tuning)
    model.keep_to(lambda: unclosed(state), sizes(state).closings)
    return model


def default_models(state: SearchState, particles: int | None, tuning: Tuning = TUNING) -> "Models":
    from diffatd.models.goals.models import Models

    return model_of(state, Models, _particles(state, particles), tuning)


def _particles(state: SearchState, given: int | None) -> int:
    if given is not None:
        return given
    only_unet = state.prior and state.prior.parts.keys() <= {"unet", "diffusers"}
    return PARTICLES if only_unet and not _refusal(state, PARTICLES) else 0


def _refusal(state: SearchState, particles: int) -> str | None:
    if state.space.size > EXACT_CELLS:
        return f"With particles, `auto` takes at most {EXACT_CELLS:,} cells"
    return particle_refusal(state, particles)
