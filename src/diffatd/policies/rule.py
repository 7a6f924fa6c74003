"""The one rule by which `auto` scores places, whatever the kind of outcome."""

from dataclasses import dataclass

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.campaign.events import Measurement
from diffatd.models.model import Forecast, Model
from diffatd.models.pending import Pending
from diffatd.models.problem import Problem
from diffatd.policies.state import SearchState, later_steps, model_of, pending_places, sizes
from diffatd.policies.unlike import unlike_picture

TWIN = 0.1


@dataclass(eq=False)
class Rated:
    index: Ints
    total: Floats
    discovery: Floats
    survey: bool = False
    """Whether the place on top was put there by the opening survey."""


def rate(state: SearchState, model: Model, forecast: Forecast, fresh: Floats | float = 1) -> Rated:
    """The target for each measurement, counting this one and those that would follow it up.

    Doubt and discovery are worth something only while budget is left to act on them. `fresh` is the
    share of each place's doubt that the pending places leave.
    """
    tuning, fit, later = model.tuning, model.fit, later_steps(state)
    hoped = fit.link.hopeful(forecast.mean, optimism_of(state, model) * forecast.deviation)
    worth = fit.link.worth(hoped, forecast.sd, bool(later))
    if misses := fit.misses:
        worth = misses.presence(forecast.index, worth) * misses.next_detection(forecast.index)
    credit = tuning.follow_up * min(1, later / tuning.follow_fade) * fresh**2
    leads = credit * model.guides.leads(forecast.index)
    follow_ups = leads * np.minimum(worth / fit.link.typical, 1)
    return Rated(forecast.index, worth * (1 + leads) / (1 + follow_ups), leads * worth)


def optimism_of(state: SearchState, model: Model) -> float:
    tuning, later = model.tuning, later_steps(state)
    left = later / (later + sum(sizes(state)[:2]) + 1)
    optimism = tuning.optimism * min(1, left / tuning.fade)
    return optimism * (tuning.optimism_beside_network if model.guides.networked else 1)


def rate_shortlist(state: SearchState, model: Model, also: Ints, rng: np.random.Generator) -> Rated:
    """The model's shortlist, and `also` some other places, given what is pending."""
    ahead = model_of(state, Batch).ahead(state, model)
    forecast, fresh = ahead.predict() if ahead else (model.predict(), 1)
    rated = rate(state, model, forecast, fresh)
    if ahead:  # Nobody wants one recipe twice on a plate, however good it looks.
        rated.total[ahead.twins] *= TWIN
    survey(state, model, forecast, rated, rng)
    if len(also) and len(also := np.setdiff1d(also, forecast.index)):
        more = rate(state, model, ahead.at(also) if ahead else model.predict(also))
        rated.index, rated.total = np.append(rated.index, also), np.append(rated.total, more.total)
        rated.discovery = np.append(rated.discovery, more.discovery)
    return rated


def survey(
    state: SearchState, model: Model, forecast: Forecast, rated: Rated, rng: np.random.Generator
) -> None:
    """If it is time to, put a random place on top. The least known is mostly an odd one."""
    if _surveys(state, model) and (free := state.free.ravel()[forecast.index]).any():
        if misses := model.fit.misses:
            detection = misses.next_detection(forecast.index)
            free &= detection >= detection[free].max() / 2
        if model.guides.maps and not model.guides.networked:  # Only there can they be proved wrong.
            said = model.fit.terms(forecast.index)[0]
            free &= said <= np.quantile(said[free], 0.25, method="higher")
        if not model.features.alike:  # Among fingerprints, the less known are only the larger.
            free &= forecast.deviation >= np.quantile(forecast.deviation[free], 0.5, method="lower")
        place = rng.choice(open_to := np.flatnonzero(free))
        if (unlike := unlike_picture(state, model.features, forecast.index[free])) is not None:
            place = open_to[unlike]
        rated.total[place] = 2 * rated.total.max() or 1
        rated.survey = True


def _surveys(state: SearchState, model: Model) -> bool:
    """A search that is greedy at once stays on the first good hill. A U-Net explores by itself."""
    used, networked, tuning = sum(sizes(state)[:2]), model.guides.networked, model.tuning
    opening = not networked and used < min(tuning.survey * state.budget, tuning.most_survey)
    if model.guides.maps:  # Every second place tests them.
        due = used % 2 == 1 and (opening or (model.alike and len(model.fit.told) > 1))
    else:
        due = opening or (model.alike and not networked)
    return due and later_steps(state) > 0


class Batch:
    """Keeps the forecast under the pending places from one choice to the next."""

    def __init__(self, problem: Problem, outcome: str | None = None) -> None:
        self._ahead: Pending | None = None

    def update(self, measurement: Measurement) -> None:
        self._ahead = None

    def ahead(self, state: SearchState, model: Model) -> Pending | None:
        if not (places := pending_places(state)):
            return None
        ahead, self._ahead = self._ahead, None  # An interruption must leave no half.
        if not (ahead and ahead.model is model and ahead.leads_to(places)):
            ahead = Pending(model)
        ahead.follow(places)
        self._ahead = ahead
        return ahead
