"""The one rule by which `auto` scores places, whatever the kind of outcome."""

from dataclasses import dataclass

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.campaign.events import Measurement
from diffatd.models.model import Forecast, Model
from diffatd.models.pending import Pending
from diffatd.models.problem import Problem
from diffatd.policies.lookahead import look_ahead
from diffatd.policies.state import SearchState, later_steps, model_of, pending_places, sizes
from diffatd.policies.survey import survey, surveys

TWIN = 0.1
FAR_AHEAD = 48  # With so many places pending, one more result would change few choices.


@dataclass(eq=False)
class Rated:
    index: Ints
    total: Floats
    discovery: Floats
    survey: bool = False
    """Whether the place on top was put there by the opening survey."""

    def put_first(self, surveyed: int | None) -> None:
        if surveyed is not None:
            if surveyed not in self.index:
                self.join(Rated(np.array([surveyed]), np.zeros(1), np.zeros(1)))
            self.total[self.index == surveyed], self.survey = 2 * self.total.max() or 1, True

    def join(self, more: "Rated") -> None:
        self.index, self.total = (
            np.append(self.index, more.index),
            np.append(self.total, more.total),
        )
        self.discovery = np.append(self.discovery, more.discovery)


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
    rated, free = rate(state, model, forecast, fresh), state.free.ravel()[forecast.index]
    if _looks_ahead(state, model) and free.any():
        pool, totals = (ahead or model.shortlist).pool, np.where(free, rated.total, -1)
        link, later = model.fit.link, later_steps(state)
        tried, gains = look_ahead(totals, pool, forecast, link, later, model.tuning, rng)
        rated.total[tried] += gains
    if ahead:  # Nobody wants one recipe twice on a plate, however good it looks.
        rated.total[ahead.twins] *= TWIN
    rated.put_first(survey(state, model, ahead, rng))
    if len(also) and len(also := np.setdiff1d(also, rated.index)):
        more = rate(state, model, ahead.at(also) if ahead else model.predict(also))
        rated.join(more)
    return rated


def _looks_ahead(state: SearchState, model: Model) -> bool:
    """A U-Net does so by itself. With travel, or visits that can miss, the gains would not hold."""
    if model.guides.networked or model.fit.misses or (state.costs and state.costs.travel):
        return False
    early = sizes(state).pending < FAR_AHEAD
    return early and later_steps(state) > 0 and not surveys(state, model)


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
