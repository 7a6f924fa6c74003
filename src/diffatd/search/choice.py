"""The maps behind a choice, worked out only when they are read."""

from dataclasses import dataclass

from diffatd.campaign.events import Event
from diffatd.policies.base import Policy, Scores, scores_behind
from diffatd.policies.state import SearchState, as_it_was, next_rng
from diffatd.search.planning import Unscored
from diffatd.search.record import Record


@dataclass(frozen=True)
class DeferredScores:
    """What is needed to go back to the moment of an `ask`."""

    policy: Policy
    state: SearchState
    events: int
    unscored: Unscored

    def scores(self, record: Record) -> Scores:
        ledger = record.earlier(self.events)
        rng = next_rng(self.state)
        rng.bit_generator.state = self.unscored.rng_state
        if self.unscored.probes:
            ledger = ledger.copy()
        for probe in self.unscored.probes:
            ledger.apply(Event("asked", probe))
        return scores_behind(self.policy, as_it_was(self.state, ledger), rng)
