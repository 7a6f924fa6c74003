"""The model's forecasts, with what the results themselves say."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from diffatd.base.arrays import Floats, Mask
from diffatd.campaign.bounds import side_of
from diffatd.campaign.events import Measurement
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.outcomes import Count, exposure
from diffatd.campaign.several import Several
from diffatd.campaign.values import Value
from diffatd.policies import Auto, Policy
from diffatd.policies.auto import default_model, default_models
from diffatd.policies.state import SearchState

if TYPE_CHECKING:
    from diffatd.models.model import Forecast, Model
    from diffatd.models.totals import Total


def forecast_of(
    state: SearchState, ledger: Ledger, policy: Policy, outcome: str | None
) -> tuple[Floats, Floats]:
    """`Explanation.expected` and its `uncertainty`, flat."""
    model = model_for(state, policy, outcome)
    return _with_results(
        model, model.predict(np.arange(state.space.size)), _visits(ledger, outcome)
    )


def model_for(state: SearchState, policy: Policy, outcome: str | None) -> "Model":
    return default_model(state, _particles(policy), outcome=outcome)


def _particles(policy: Policy) -> int | None:
    return policy.particles if isinstance(policy, Auto) else 0


def _visits(ledger: Ledger, outcome: str | None) -> dict[int, Sequence[Measurement]]:
    """By place. Of several outcomes, those that gave one, by default the lead."""
    if not isinstance(kind := ledger.outcome, Several):
        return dict(ledger.visits)
    parts = {index: kind.part(own, outcome or kind.lead) for index, own in ledger.visits.items()}
    return {index: own for index, own in parts.items() if own}


def _with_results(
    model: "Model", forecast: "Forecast", visits: dict[int, Sequence[Measurement]]
) -> tuple[Floats, Floats]:
    (expected, sd), kind = model.outcome(forecast), model.problem.outcome
    if not (visits or model.problem.guided):  # Nothing yet sets one place above another.
        expected, sd = (np.full_like(one, one.mean()) for one in (expected, sd))
    for index, own in () if model.fit.misses else visits.items():
        if side := side_of(value := kind.estimate(own)):
            expected[index] = side * max(side * value, side * expected[index])
        else:
            unseen = max(1 / exposure(own) - 1, 0) if kind.takes_effort else 0
            expected[index], sd[index] = value, (abs(value) * unseen) ** 0.5
    return expected, sd


def overlooked(ledger: Ledger) -> tuple[float, float]:
    """What short or imperfect visits left uncounted, and its variance."""
    kind, more, variance = ledger.outcome, 0.0, 0.0
    if isinstance(kind := kind.alone(kind.lead) if isinstance(kind, Several) else kind, Count):
        for own in _visits(ledger, None).values():
            more += (whole := kind.worth(kind.estimate(own))) - kind.worth(kind.at_place(own))
            variance += whole * max(1 / exposure(own) - 1, 0)
    return more, variance


def what_is_left(state: SearchState, ledger: Ledger, policy: Policy, doubtful: Mask) -> "Total":
    from diffatd.models.goals import each, left
    from diffatd.models.totals import Total, unfound

    kind, everywhere = state.problem.outcome, np.arange(len(doubtful))
    aims = kind.aims if isinstance(kind, Several) else {None: kind}
    for name, aim in aims.items():
        # The best of one outcome may be reached, and still leave room in the others.
        if isinstance(aim, Value) and not kind.adds_up and (aim.span or len(aims) == 1):
            seen = list(map(aim.at_place, _visits(ledger, name).values()))
            if aim.out_of_reach(seen):
                return Total(0, 0, 0)
    if not (isinstance(kind, Several) and kind.joint):
        model = model_for(state, policy, None)
        return unfound(model, model.predict(everywhere).at(doubtful))
    models = default_models(state, _particles(policy))
    if not kind.aims:
        return each.unseen(models, int(doubtful.sum()))
    forecasts = {name: model_for(state, policy, name).predict(everywhere) for name in kind.aims}
    return left.unfound(models, forecasts, doubtful)
