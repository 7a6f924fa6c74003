"""The rule where a goal needs several outcomes."""

import numpy as np

from diffatd.base.arrays import NOWHERE, Floats, Ints, highest
from diffatd.campaign.events import Measurement
from diffatd.models.goals import each
from diffatd.models.goals.best import Objectives
from diffatd.models.goals.models import Models
from diffatd.models.goals.passing import Forecasts, chance_of_passing
from diffatd.models.model import FEW, Forecast, Model
from diffatd.models.problem import Problem
from diffatd.policies.rule import TWIN, Batch, Rated, optimism_of
from diffatd.policies.state import SearchState, model_of, pending_places, sizes, unclosed
from diffatd.policies.survey import survey


def rate_goals(
    state: SearchState, models: Models, also: Ints | None, rng: np.random.Generator | None
) -> Rated:
    """The shortlist and `also` some other places, or with None, all of them and no survey."""
    kind = models.kind
    own = {name: models.of(name) for name in kind.aims} or {"": model_of(state, Rarity).of(models)}
    for model in own.values():
        model.keep_to(lambda: unclosed(state), sizes(state).closings)
    forecasts = _forecasts(state, models, own, also)
    lead = kind.lead if kind.aims else ""
    first, optimism = forecasts[lead], optimism_of(state, own[lead])
    total = (
        _worth(state, models, forecasts, optimism) if kind.aims else each.worth(own[lead], first)
    )
    if ahead := model_of(state, Batch, lead).ahead(state, own[lead]):
        total[np.isin(first.index, ahead.index[ahead.twins])] *= TWIN
    rated = Rated(first.index, total, 0 * total)
    if rng and kind.aims:  # The search for each kind is a survey throughout.
        model = own[name := min(own, key=lambda name: own[name].alike)]
        rated.put_first(survey(state, model, model_of(state, Batch, name).ahead(state, model), rng))
    return rated


def _worth(state: SearchState, models: Models, forecasts: Forecasts, optimism: float) -> Floats:
    index = next(iter(forecasts.values())).index
    total = chance_of_passing(models, forecasts, optimism)
    for misses in filter(None, (models.of(name).fit.misses for name in forecasts)):
        total *= misses.next_detection(index)
    if not models.kind.objectives:
        return total
    objectives = Objectives(models)
    pending = objectives.passing[:0]
    if len(objectives.names) > 1 and (places := pending_places(state)[-FEW:]):
        there = {name: models.of(name).predict(np.array(places)) for name in forecasts}
        pending = objectives.expected(there)[chance_of_passing(models, there) > 0.5]
    free = total * state.free.ravel()[index]
    return total * objectives.worth(forecasts, optimism, pending, free)


def _forecasts(
    state: SearchState, models: Models, own: dict[str, Model], also: Ints | None
) -> dict[str, Forecast]:
    """At the same places, given what is pending."""
    ahead = {name: model_of(state, Batch, name).ahead(state, model) for name, model in own.items()}
    listed = {n: one.predict()[0] if one else own[n].predict() for n, one in ahead.items()}
    if all(len(forecast.index) == state.space.size for forecast in listed.values()):
        return listed
    if also is None:
        return {name: model.predict(np.arange(state.space.size)) for name, model in own.items()}
    # Each model follows its own places, so each puts forward those that it likes best.
    liked = [NOWHERE, also]
    for name, forecast in listed.items():
        aim, link = models.kind.aims.get(name), own[name].fit.link
        turn = aim.sign if aim and models.kind.kinds[name].adds_up else 1
        merit = turn * link.hopeful(forecast.mean, turn * forecast.deviation)
        if aim and isinstance(aim.goal, tuple):
            merit = -abs(merit - np.mean(link.ends(aim.goal)))
        merit[~state.free.ravel()[forecast.index]] = -np.inf
        liked.append(forecast.index[highest(merit, FEW // (2 * len(listed)) + 1)])
    index = np.unique(np.concatenate(liked))
    return {n: one.at(index) if one else own[n].predict(index) for n, one in ahead.items()}


class Rarity:
    """Keeps the model for the goal `"each"`, which any new result changes throughout."""

    def __init__(self, problem: Problem) -> None:
        self._model: Model | None = None

    def update(self, measurement: Measurement) -> None:
        self._model = None

    def of(self, models: Models) -> Model:
        self._model = self._model or each.rarity_model(models)
        return self._model
