"""Return visits to where target was seen. Only there is a blank surely a miss, so they show how
often a visit misses."""

from diffatd.campaign.costs import Costs
from diffatd.campaign.ledger import Ledger
from diffatd.space.space import Spot

EVERY, ENOUGH = 12, 16  # Measurements for each return, and returns in all.


def return_visit(ledger: Ledger, costs: Costs | None, origin: Spot | None) -> Spot | None:
    """If the detection is unknown and one is due: the sighting least visited, or the cheapest."""
    if ledger.settings.detection != "unknown" or not ledger.outcome.can_miss:
        return None
    made, open_to, settles = 0, [], ledger.outcome.settles
    for index, visits in ledger.visits.items():
        if sightings := [number for number, told in enumerate(visits, 1) if settles(told.outcome)]:
            made += (since := len(visits) - sightings[0]) + (index in ledger.pending)
            if not (index in ledger.pending or ledger.releases.get(index) or ledger.closed[index]):
                open_to.append((since, index))
    due = (ledger.measured + len(ledger.pending) + 1) // EVERY
    if made >= (due if ledger.settings.audit else min(due, ENOUGH)):  # Its bound rests on them.
        return None
    spots = [ledger.space.from_index(index) for _, index in sorted(open_to, key=lambda p: p[0])]
    if not (costs and spots):
        return next(iter(spots), None)
    prices = costs.of_all(origin).flat[[spot.index for spot in spots]]
    return spots[prices.argmin()] if prices.min() < ledger.cost_left else None
