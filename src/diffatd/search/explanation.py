"""Where a search stands, in maps and figures."""

from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from diffatd.base.arrays import Mask
from diffatd.base.errors import InputError
from diffatd.campaign.audit import Audit
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.several import Several
from diffatd.campaign.words import COVERAGE
from diffatd.models.effects import Effect, layer_effects
from diffatd.models.single import SingleTarget
from diffatd.policies import Policy, Scores
from diffatd.policies.base import Map, scores_behind
from diffatd.policies.state import SearchState, model_of, next_rng
from diffatd.search.forecasts import forecast_of, model_for, overlooked, what_is_left

if TYPE_CHECKING:
    pass

Z = NormalDist().inv_cdf((1 + COVERAGE) / 2)


@dataclass(frozen=True, eq=False)
class Explanation:
    """Where a search stands. Maps are (rows, cols).

    All but `scores` come from `auto`'s model, whatever the policy.
    """

    expected: Map
    """Each cell's expected outcome, or its outcome if it is measured.

    With `detection` or `n_targets`, it is the chance that the cell holds target. Raw values have
    none before the first result, so it is NaN, and their uncertainty is infinite.
    """
    uncertainty: Map
    """The standard deviation of that outcome; 0 where no doubt is left."""
    scores: Scores
    """What the search's policy would choose by now."""
    weights: dict[str, float]
    """How much each source counts now. Each starts at 1, and 0 is no trust at all."""
    unfound: float
    """The expected sum of the outcomes of all the cells that may yet be measured.

    For values, it is how many of them reach the threshold, or with none, beat the best so far.
    With several goals, it is how many meet them, and beat the front if there is one. For `"each"`,
    it is the kinds that they would add. For counts, it includes what short visits overlooked.
    With `detection`, it is how many hold target that has not been seen. It is NaN while the
    results are finds that the search did not ask for, which say nothing of how common target is.
    """
    unfound_interval: tuple[float, float]
    """A 90% interval for it."""
    layers: dict[str, Effect] = field(default_factory=dict)
    """What has been learnt of each layer and of the hint, the most important first; at most 24."""
    basis: str = "models"
    """What `unfound` rests on: `"guess"`, `"models"`, `"audit"`, or for one target `"exact"`."""
    detection: tuple[float, float, float] | None = None
    """If it was unknown, its estimate and the ends of a 90% interval."""
    success: float | None = None
    """For one target, the chance that the visits so far had of finding it."""
    outside: float | None = None
    """For one target, the chance that it is at none of the places."""


def explain(
    state: SearchState, ledger: Ledger, policy: Policy, outcome: str | None = None
) -> Explanation:
    doubtful, problem = ledger.free.copy(), state.problem
    if isinstance(kind := problem.outcome, Several):
        outcome = kind.lead if outcome is None else kind.named(outcome)
    elif outcome is not None:
        raise InputError(f"There is no outcome {outcome!r:.60}, as this search's one has no name.")
    doubtful[[index for index in ledger.pending if not ledger.settled(index)]] = True
    scores = scores_behind(policy, state, next_rng(state))
    if problem.one_target:
        return _of_one_target(model_of(state, SingleTarget), doubtful, scores)
    why = _of_the_model(state, ledger, policy, outcome, doubtful, scores)
    total, basis = (why.unfound, *why.unfound_interval), why.basis
    if ledger.settings.audit and (audited := Audit(ledger, problem.detection, None).unfound()):
        total, basis = audited, "audit"
    most = (problem.outcome.most if problem.outcome.adds_up else 1) * float(doubtful.sum())
    unfound, low, high = np.minimum(total, np.inf if kind.goal == "each" else most).tolist()
    if kind.adds_up:
        more, variance = overlooked(ledger)
        below, above = np.sqrt(np.square([unfound - low, high - unfound]) + Z**2 * variance)
        if more or variance:
            unfound += more
            low, high = max(float(unfound - below), 0), float(unfound + above)
    return replace(why, unfound=unfound, unfound_interval=(low, high), basis=basis)


def _of_the_model(
    state: SearchState,
    ledger: Ledger,
    policy: Policy,
    outcome: str | None,
    doubtful: Mask,
    scores: Scores,
) -> Explanation:
    model, total = model_for(state, policy, outcome), what_is_left(state, ledger, policy, doubtful)
    (expected, sd), fit = forecast_of(state, ledger, policy, outcome), model.fit
    shown = doubtful.copy()
    shown[list(ledger.visits)] = True
    return Explanation(
        expected.reshape(scores.total.shape),
        sd.reshape(scores.total.shape),
        scores,
        model.weights,
        total.estimate,
        (total.low, total.high),
        layer_effects(fit, np.flatnonzero(shown)) if fit.link.known else {},
        "models" if ledger.visits and np.isfinite(total.estimate) else "guess",
        fit.misses.learnt() if fit.misses else None,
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
