"""The default policy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError
from diffatd.models.model import EXACT_CELLS
from diffatd.models.tuning import TUNING, Tuning
from diffatd.policies.base import Map, Scores
from diffatd.policies.doubting import doubting_scores, survey_place
from diffatd.policies.nearby import freshness, gaps, overlap
from diffatd.policies.paper import PARTICLES, particle_refusal
from diffatd.policies.revisiting import one_target_scores, sighting_scores
from diffatd.policies.state import SearchState, later_steps, model_of
from diffatd.policies.twins import Twins
from diffatd.space.space import placed

if TYPE_CHECKING:
    from diffatd.models.default import Models
    from diffatd.models.forecaster import Forecaster, Maps


@dataclass(frozen=True, kw_only=True)
class Auto:
    """Takes the cell with the most target for each measurement, counting what it may lead to.

    Args:
        particles: How many diffusion particles join the models. By default 16 do if the prior is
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
        tuning = self._tuning
        if state.problem.one_target:
            return one_target_scores(state)
        if state.outcomes == "detection":
            return sighting_scores(state, rng, tuning)
        forecaster = forecaster_of(state, self.particles, tuning)
        maps, models, units = forecaster.maps(), forecaster.models, forecaster.units
        # Exploring pays only if enough budget is left to follow up what it finds.
        later = later_steps(state)
        credit: Any = tuning.follow_up_credit * min(1, later / tuning.fade_steps)
        if models.process:
            credit *= tuning.follow_up_beside_process
        if models.background:
            gap, (least, scale) = gaps(state), tuning.gap_credit
            credit = credit * (gap + least)
            credit /= gap + scale
        if state.pending and not models.by_process:
            credit = credit * (1 - overlap(state, tuning.same_object))
        discovery = maps.discovery * credit
        total = maps.expected + discovery
        total /= discovery + 1
        if models.process:
            own = models.process.tuning
            total += min(1, later / own.optimism_steps) * maps.hope
            if own.fresh_credit and state.measurements and placed(state.space):
                # A patch is left once it gives less than searching afresh has (Charnov, 1976).
                rate = models.stack.found / models.stack.n_measurements
                worth = own.fresh_credit * rate * min(1, later / tuning.fade_steps)
                total += worth * freshness(state, own.fresh_reach)
        if models.process and not (state.measurements or state.pending or state.problem.guided):
            total = rng.random(total.shape, np.float32)  # Nothing sets one place above another yet.
        figures = models.stack.weights
        if later and models.process and models.process.tuning.surveys and state.free.any():
            place = survey_place(state, models.process, maps.expected + maps.hope, rng, tuning)
            if place is not None:
                total.flat[place], figures["doubting"] = 2 * total.max(), 1.0
        if later and (test := doubting_scores(state, models, tuning)) is not None:
            total, figures["doubting"] = test, 1.0
        if state.pending and models.by_process:
            _spare_twins(state, models, maps, total, tuning)
        elif state.pending:
            # A doubtful cell beside a pending one is better left until that is told.
            beside = overlap(state, tuning.beside)
            total *= 1 - tuning.pending_penalty * (1 - maps.expected) * beside
        expected, uncertainty = forecaster.outcome()
        parts = {"expected": expected, "uncertainty": uncertainty, "discovery": discovery}
        if units.rate != 1:
            total, parts["discovery"] = total * units.rate, discovery * units.rate
        return Scores(total, parts, figures)


def _spare_twins(
    state: SearchState, models: "Models", maps: "Maps", total: Map, tuning: Tuning
) -> None:
    """Lower the scores of places whose outcomes the pending ones will all but tell."""
    assert models.process is not None
    worth, pending = (maps.expected + maps.hope).ravel(), [spot.index for spot in state.pending]
    some, likeness = model_of(state, Twins).likeness(
        models.process, worth, state.free.ravel(), pending
    )
    doubtful = 1 - tuning.pending_penalty * (1 - maps.expected.flat[some]) * likeness
    total.flat[some] *= doubtful * (1 - tuning.twin_penalty * likeness**8)


def forecaster_of(
    state: SearchState, particles: int | None, tuning: Tuning = TUNING
) -> "Forecaster":
    # Imported here, as recording a measurement should not have to load SciPy.
    from diffatd.models.forecaster import Forecaster

    if particles is None:
        only_unet = state.prior and state.prior.parts.keys() <= {"unet", "diffusers"}
        particles = PARTICLES if only_unet and not _refusal(state, PARTICLES) else 0
    return model_of(state, Forecaster, particles, tuning)


def _refusal(state: SearchState, particles: int) -> str | None:
    if state.space.size > EXACT_CELLS:
        return f"With particles, `auto` takes at most {EXACT_CELLS:,} cells"
    return particle_refusal(state, particles)
