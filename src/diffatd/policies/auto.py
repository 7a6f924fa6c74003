"""The default policy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from diffatd.base.arrays import EVERYWHERE, Floats, Index, Ints, indices
from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError
from diffatd.models.model import EXACT_CELLS
from diffatd.models.tuning import TUNING, Tuning
from diffatd.policies.base import Map, Scores
from diffatd.policies.doubting import doubting_scores, survey_place
from diffatd.policies.nearby import freshness, gaps_at, overlap_at
from diffatd.policies.paper import PARTICLES, particle_refusal
from diffatd.policies.revisiting import one_target_scores, sighting_scores
from diffatd.policies.state import SearchState, later_steps, model_of, sizes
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
        scores, shape = self._scores(state, rng, everywhere=True)[1], state.space.map_shape
        parts = scores.parts
        if state.outcomes != "detection":
            expected, uncertainty = forecaster_of(state, self.particles, self._tuning).outcome()
            parts = {"expected": expected, "uncertainty": uncertainty} | parts
        parts = {name: part.reshape(shape) for name, part in parts.items()}
        return Scores(scores.total.reshape(shape), parts, scores.figures)

    def shortlist(self, state: SearchState, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """A few thousand places that may be best, and their totals."""
        index, scores = self._scores(state, rng, everywhere=False)
        return indices(index, state.space.size), scores.total

    def _scores(
        self, state: SearchState, rng: np.random.Generator, everywhere: bool
    ) -> tuple[Index, Scores]:
        """With flat maps."""
        from diffatd.policies.shortlist import shortlist_of

        tuning = self._tuning
        if state.problem.one_target:
            return one_target_scores(state, everywhere)
        if state.outcomes == "detection":
            return sighting_scores(state, everywhere, rng, tuning)
        forecaster = forecaster_of(state, self.particles, tuning)
        index: Index = EVERYWHERE
        if not everywhere:
            models, later = forecaster.models, state.budget - sizes(state).measured - 1
            credit = tuning.usual_gap_credit * _credit(models, later, tuning)
            index = shortlist_of(state, models.process, forecaster, credit)
        return index, _outcome_scores(state, forecaster, index, rng, tuning)


def _credit(models: "Models", later: int, tuning: Tuning) -> float:
    """Exploring pays only if enough budget is left to follow up what it finds."""
    credit = tuning.follow_up_credit * min(1, later / tuning.fade_steps)
    return credit * tuning.follow_up_beside_process if models.process else credit


def _outcome_scores(
    state: SearchState,
    forecaster: "Forecaster",
    index: Index,
    rng: np.random.Generator,
    tuning: Tuning,
) -> Scores:
    maps, models, later = forecaster.at(index), forecaster.models, later_steps(state)
    measured, pending, _ = sizes(state)
    credit: Any = _credit(models, later, tuning)
    if models.background:
        gap, (least, scale) = gaps_at(state, index), tuning.gap_credit
        credit = credit * (gap + least)
        credit /= gap + scale
    if pending and not models.by_process:
        credit = credit * (1 - overlap_at(state, index, tuning.same_object))
    discovery = maps.discovery * credit
    total = maps.expected + discovery
    total /= discovery + 1
    figures = models.stack.weights
    if process := models.process:
        own = process.tuning
        total += min(1, later / own.optimism_steps) * maps.hope
        if own.fresh_credit and measured and placed(state.space):
            # A patch is left once it gives less than searching afresh has (Charnov, 1976).
            rate = models.stack.found / models.stack.n_measurements
            worth = own.fresh_credit * rate * min(1, later / tuning.fade_steps)
            total += worth * freshness(state, index, own.fresh_reach)
        if not (measured or pending or state.problem.guided):
            total = rng.random(total.shape, np.float32)  # Nothing sets one place above another yet.
        if later and (at := survey_place(state, process, index, maps, rng, tuning)) is not None:
            total[at], figures["doubting"] = 2 * total.max(), 1.0
    if later and (test := doubting_scores(state, models, index, tuning)) is not None:
        total, figures["doubting"] = test, 1.0
    if pending and models.by_process:
        _spare_twins(state, models, index, maps, total, tuning)
    elif pending:
        # A doubtful cell beside a pending one is better left until that is told.
        beside = overlap_at(state, index, tuning.beside)
        total *= 1 - tuning.pending_penalty * (1 - maps.expected) * beside
    if (rate := forecaster.units.rate) != 1:
        total, discovery = total * rate, discovery * rate
    return Scores(total, {"discovery": discovery}, figures)


def _spare_twins(
    state: SearchState, models: "Models", index: Index, maps: "Maps", total: Map, tuning: Tuning
) -> None:
    """Lower the scores of places whose outcomes the pending ones will all but tell."""
    assert models.process is not None
    some, likeness = model_of(state, Twins).likeness(state, models.process, index, maps)
    doubtful = 1 - tuning.pending_penalty * (1 - maps.expected[some]) * likeness
    total[some] *= doubtful * (1 - tuning.twin_penalty * likeness**8)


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
