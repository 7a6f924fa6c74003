"""Where a search stands, in maps and figures."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from diffatd.policies import Auto, Policy, Scores
from diffatd.policies.auto import forecaster_of
from diffatd.policies.base import Map, scores_of
from diffatd.policies.state import SearchState, next_rng

if TYPE_CHECKING:
    from diffatd.models.effects import Effect


@dataclass(frozen=True, eq=False)
class Explanation:
    """Where a search stands. Maps are (rows, cols).

    All but `scores` come from `auto`'s models, whatever the policy.
    """

    expected: Map
    """Each cell's expected outcome, or its outcome if it is measured."""
    uncertainty: Map
    """The standard deviation of that outcome; 0 if it is measured."""
    scores: Scores
    """What the search's policy would choose by now."""
    weights: dict[str, float]
    """How much each model counts now. About 1 is full trust, and 0 is none."""
    unfound: float
    """The expected sum of the outcomes of all the cells that may yet be measured.

    For values, it is how many of them reach the threshold, or with none, beat the best so far.
    """
    unfound_interval: tuple[float, float]
    """A 90% interval for it."""
    layers: dict[str, "Effect"]
    """What has been learnt of each layer and of the hint, the most important first; at most 24."""


def explain(state: SearchState, policy: Policy, outcomes: dict[int, float]) -> Explanation:
    from diffatd.models.effects import layer_effects
    from diffatd.models.remaining import total

    forecaster = forecaster_of(state, policy.particles if isinstance(policy, Auto) else 0)
    maps, models, units, problem = (
        forecaster.maps(),
        forecaster.models,
        forecaster.units,
        state.problem,
    )
    mean, sd = maps.expected, maps.sd
    if not (outcomes or problem.guided):  # Nothing sets one place above another.
        mean, sd = np.full_like(mean, mean.mean()), np.full_like(sd, sd.mean())
    unmeasured = state.free.copy()
    unmeasured.flat[[cell.index for cell in state.pending]] = True
    target, doubt = units.target(mean, sd)
    unfound, low, high = total(target * unmeasured, doubt * unmeasured, units.rate)
    high = min(high, (problem.outcome.most if units.adds_up else 1) * float(unmeasured.sum()))
    expected, uncertainty = units.outcome(mean, sd)
    expected.flat[list(outcomes)], uncertainty.flat[list(outcomes)] = list(outcomes.values()), 0
    effects = {}
    if models.process:
        unmeasured.flat[list(outcomes)] = True
        if len(places := np.flatnonzero(unmeasured)):
            effects = layer_effects(models.process, places, units.of_hidden)
    scores = scores_of(policy, state, next_rng(state))
    return Explanation(
        expected, uncertainty, scores, models.stack.weights, unfound, (low, high), effects
    )
