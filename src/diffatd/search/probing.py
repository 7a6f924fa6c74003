"""When an audit takes a measurement for a random probe."""

import numpy as np

from diffatd.base.remarks import remark
from diffatd.campaign.costs import Costs, affordable, steps_left
from diffatd.campaign.ledger import Ledger
from diffatd.space.space import Spot

LATENESS = 3  # The power by which the number of probes grows with the budget that is used.
PATIENCE, LEAST_PATIENCE, FOLLOW_UP = 2.0, 10, 0.25
FIND = 0.25  # Of the largest outcome. Less does not end a dry spell.


def probes_due(ledger: Ledger, costs: Costs | None, count: int) -> int:
    """How many of the next `count` measurements.

    Most come late, since a probe says most about what is left at its own time. Once the policy has
    run dry, all do: nothing is lost, and only probes can show that one may stop.
    """
    share = ledger.settings.audit
    if not share:
        return 0
    if _dry(ledger):
        return count
    used, told = ledger.measured + len(ledger.pending), set(ledger.told_at)
    budget = max(used + steps_left(costs, ledger), used + count)
    wanted = share * budget * ((used + count) / budget) ** min(LATENESS, 1 / share)
    ends = (ledger.ended.get(event.number) for event in ledger.events if event.chance)
    return min(max(round(wanted) - sum(end is None or end in told for end in ends), 0), count)


def draw_probe(
    ledger: Ledger, costs: Costs | None, origin: Spot | None, rng: np.random.Generator
) -> tuple[Spot, float] | None:
    """A free place and its chance. None if some could not be paid for, and so would have none."""
    free = np.flatnonzero(ledger.free)
    if not len(free) or (costs and affordable(ledger, costs.of_all(origin)).sum() < len(free)):
        return None
    return ledger.space.from_index(int(free[rng.integers(len(free))])), 1 / len(free)


def say_if_none_drawn(due: int, drawn: int) -> None:
    if due and not drawn:
        remark(
            "The audit's probe is left out: one can be drawn only if this team could reach and "
            "pay for every free place. Allow more cost, or exclude what is too far."
        )


def _dry(ledger: Ledger) -> bool:
    """Whether the policy has for some time found less than chance would have at the start."""
    worths = np.array([ledger.outcome.worth(told.outcome) for told in ledger.measurements])
    if not worths.any():
        return False
    last = int(np.flatnonzero(worths >= FIND * worths.max())[-1])
    size = np.count_nonzero(~ledger.excluded)
    patience = max(PATIENCE * size * worths.max() / worths.sum(), LEAST_PATIENCE)
    if any(ledger.ended.get(e.number) == ledger.told_at[last] for e in ledger.events if e.chance):
        patience *= FOLLOW_UP  # Only the surroundings of a probe's find need a look.
    return bool(len(worths) - 1 - last >= patience)
