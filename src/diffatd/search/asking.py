"""Putting questions to a search's policy, and recording the places that it hands out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError
from diffatd.base.extras import check_installed
from diffatd.campaign.costs import check_team, position
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.paths import Route, path_through
from diffatd.campaign.several import Several
from diffatd.policies import Auto, Policy, Scores
from diffatd.policies.registry import check_takes_several, stored_policy
from diffatd.search.choice import DeferredScores
from diffatd.search.explanation import Explanation, explain
from diffatd.search.forecasts import forecast_of
from diffatd.search.planning import Unscored, plan
from diffatd.search.record import Record
from diffatd.space.space import Spot


@dataclass
class Asker:
    record: Record
    given_policy: Policy | None
    """None until the one that is stored is needed."""
    latest: Scores | DeferredScores | None = None

    def __post_init__(self) -> None:
        if self.record.device != "cpu":
            from diffatd.nets.networks import find_device

            find_device(self.record.device)
        if self.given_policy and isinstance(self.record.settings.outcome, Several):
            check_takes_several(self.given_policy)
        if check := getattr(self.given_policy, "check", None):
            self.record.ledger()
            check(self.record.state())

    @property
    def policy(self) -> Policy:
        if self.given_policy is None:
            self.given_policy = stored_policy(self.record.settings.policy)
        return self.given_policy

    def scores(self) -> Scores | None:
        with self.record.lock:
            if isinstance(self.latest, DeferredScores):
                self.latest = self.latest.scores(self.record)
            return self.latest

    def explain(self, outcome: str | None) -> Explanation:
        with self.record.lock:
            ledger = self.record.ledger()
            return explain(self.record.state(), ledger, self._explaining(), outcome)

    def forecasts(self, names: Sequence[str]) -> dict[str, tuple[Floats, Floats]]:
        """Flat maps of what is expected of each of these outcomes, and its uncertainty."""
        with self.record.lock:
            ledger, policy = self.record.ledger(), self._explaining()
            return {name: forecast_of(self.record.state(), ledger, policy, name) for name in names}

    def _explaining(self) -> Policy:
        absent = self.given_policy is None and self.record.settings.policy.get("own")
        return Auto(particles=0) if absent else self.policy

    def batch(self, count: int, team: str | None, resume: bool) -> list[Spot]:
        """With `resume`, the team's pending places if it has any."""
        waiting: list[Event] = []

        def decide(ledger: Ledger) -> list[Event]:
            name = self._team(ledger, team)
            waiting[:] = (ask for ask in ledger.pending.values() if resume and ask.team == name)
            if waiting and not ledger.the_find:
                return []
            state = self.record.state()
            asked, why = plan(state, ledger, self.policy, count, name)
            moment = self.policy, state, len(ledger.events)
            self.latest = DeferredScores(*moment, why) if isinstance(why, Unscored) else why
            return asked

        with self.record.lock:
            asked = self.record.request(decide) or waiting
            return self.record.known.handed_out(asked)

    def route(self, limit: float, team: str | None, home: bool) -> Route:
        check_installed("numba", "Planning a route")
        from diffatd.search.outings import plan_outing

        if self.record.ledger().settings.travel is None:
            raise InputError("A route needs costs; give them with `set_travel` (--travel).")
        path: list[Spot] = []

        def decide(ledger: Ledger) -> list[Event]:
            state, name = self.record.state(), self._team(ledger, team)
            assert state.costs is not None
            asked, self.latest = plan_outing(state, ledger, self.policy, limit, name, home)
            path[:] = path_through(state.costs, position(state.costs, ledger, name), asked)
            return asked

        with self.record.lock:
            asked = self.record.request(decide)
            places = self.record.known.handed_out(asked)
        cost = min(math.fsum(event.cost or 0 for event in asked), limit)  # But for rounding it is.
        return Route(places, path, cost)

    def _team(self, ledger: Ledger, team: str | None) -> str | None:
        check_team(ledger, team := ledger.team_named(team))
        return team
