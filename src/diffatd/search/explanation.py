"""Where a search stands, in maps and figures."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from diffatd.base.arrays import Mask
from diffatd.campaign.audit import Audit
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.words import COVERAGE
from diffatd.models.single import SingleTarget
from diffatd.models.tuning import TUNING
from diffatd.policies import Auto, Policy, Scores
from diffatd.policies.auto import forecaster_of
from diffatd.policies.base import Map, scores_behind
from diffatd.policies.state import SearchState, model_of, next_rng

if TYPE_CHECKING:
    from diffatd.models.effects import Effect
    from diffatd.models.forecaster import Forecaster


@dataclass(frozen=True, eq=False)
class Explanation:
    """Where a search stands. Maps are (rows, cols).

    All but `scores` come from `auto`'s models, whatever the policy.
    """

    expected: Map
    """Each cell's expected outcome, or its outcome if it is measured.

    With `detection` or `n_targets`, it is the chance that the cell holds target.
    """
    uncertainty: Map
    """The standard deviation of that outcome; 0 where no doubt is left."""
    scores: Scores
    """What the search's policy would choose by now."""
    weights: dict[str, float]
    """How much each model counts now. About 1 is full trust, and 0 is none."""
    unfound: float
    """The expected sum of the outcomes of all the cells that may yet be measured.

    For values, it is how many of them reach the threshold, or with none, beat the best so far.
    With `detection`, it is how many hold target that has not been seen.
    """
    unfound_interval: tuple[float, float]
    """A 90% interval for it."""
    layers: dict[str, "Effect"] = field(default_factory=dict)
    """What has been learnt of each layer and of the hint, the most important first; at most 24."""
    basis: str = "models"
    """What `unfound` rests on: `"guess"`, `"models"`, `"audit"`, or for one target `"exact"`."""
    detection: tuple[float, float, float] | None = None
    """If it was unknown, its estimate and the ends of a 90% interval."""
    success: float | None = None
    """For one target, the chance that the visits so far had of finding it."""
    outside: float | None = None
    """For one target, the chance that it is at none of the places."""


def explain(state: SearchState, ledger: Ledger, policy: Policy) -> Explanation:
    doubtful, problem = ledger.free.copy(), state.problem
    doubtful[list(ledger.pending)] = True
    scores = scores_behind(policy, state, next_rng(state))
    if problem.one_target:
        return _of_one_target(model_of(state, SingleTarget), doubtful, scores)
    if state.outcomes == "detection":
        why = _of_sightings(state, doubtful, scores)
    else:
        particles = policy.particles if isinstance(policy, Auto) else 0
        why = _of_outcomes(forecaster_of(state, particles), ledger.outcomes(), doubtful, scores)
    total, basis = (why.unfound, *why.unfound_interval), "models" if ledger.visits else "guess"
    if ledger.settings.audit and (audited := Audit(ledger, problem.detection).unfound()):
        total, basis = audited, "audit"
    most = (problem.outcome.most if problem.outcome.adds_up else 1) * float(doubtful.sum())
    unfound, low, high = (min(float(end), most) for end in total)
    return replace(why, unfound=unfound, unfound_interval=(low, high), basis=basis)


def _of_outcomes(
    forecaster: "Forecaster", outcomes: dict[int, float], doubtful: Mask, scores: Scores
) -> Explanation:
    from diffatd.models.effects import layer_effects
    from diffatd.models.remaining import remainder

    expected, sd, (unfound, *ends) = remainder(forecaster, doubtful)
    models, measured, effects = forecaster.models, list(outcomes), {}
    if not (outcomes or forecaster.problem.guided) and doubtful.any():
        # Nothing sets one place above another.
        expected, sd = (np.full_like(one, one[doubtful].mean()) for one in (expected, sd))
    expected[measured], sd[measured] = list(outcomes.values()), 0
    if models.process and len(places := np.union1d(np.flatnonzero(doubtful), measured)):
        effects = layer_effects(models.process, places.astype(np.intp), forecaster.units.of_hidden)
    expected, sd = (one.reshape(scores.total.shape) for one in (expected, sd))
    return Explanation(
        expected, sd, scores, models.stack.weights, unfound, (ends[0], ends[1]), effects
    )


def _of_sightings(state: SearchState, doubtful: Mask, scores: Scores) -> Explanation:
    from scipy.special import ndtr

    from diffatd.models.effects import layer_effects
    from diffatd.models.occupancy import Occupancy
    from diffatd.models.remaining import unseen

    model = model_of(state, Occupancy, TUNING)
    presence, sd, (unfound, low, high) = unseen(model, doubtful)
    places, effects = np.flatnonzero(doubtful | model.visits.seen), {}
    if len(places):
        effects = layer_effects(model, places, lambda mean, sd: ndtr(mean / sd))
    presence, sd = (one.reshape(scores.total.shape) for one in (presence, sd))
    learnt = model.learnt.summary() if model.learnt else None
    return Explanation(
        presence, sd, scores, {"process": 1.0}, unfound, (low, high), effects, detection=learnt
    )


def _of_one_target(target: SingleTarget, doubtful: Mask, scores: Scores) -> Explanation:
    chances = target.chances()
    unfound = min(float(chances.ravel()[doubtful].sum()), 1.0)  # A find leaves no doubt.
    tail = (1 - COVERAGE) / 2
    ends = unfound * (unfound > 1 - tail), unfound if unfound < tail else 1.0
    return Explanation(
        chances,
        np.sqrt(chances * (1 - chances)),
        scores,
        {},
        unfound,
        ends,
        basis="exact",
        success=target.success,
        outside=target.outside,
    )
