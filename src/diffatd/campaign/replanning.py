"""What new barriers, prices or starts do to outings that are already handed out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.campaign.costs import Costs
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger, place_of
from diffatd.space.space import Spot

SLACK = 1 + 1e-9
Legs = list[tuple[int, float | None]]


def with_new_legs(
    ledger: Ledger, events: Sequence[Event], costs_of: Callable[[Ledger], Costs | None]
) -> Sequence[Event]:
    """If the events change barriers or costs, the last of them also gets the new `legs`."""
    about = (event if event.undoes is None else ledger.events[event.undoes] for event in events)
    if not any(event.kind == "blocked" or "costs" in (event.change or {}) for event in about):
        return events
    trial, (*others, last) = ledger.copy(), events
    for event in (*others, last := replace(last, legs=())):
        trial.apply(replace(event, number=len(trial.events)))
    if not (trial.pending and (costs := costs_of(trial))):
        return [*others, last]
    return [*others, replace(last, legs=tuple(_legs(trial, costs)))]


def _legs(ledger: Ledger, costs: Costs) -> Legs:
    """Each outing keeps its order, and as many stops as its limit and the cost budget allow."""
    legs: Legs = []
    spare, origins = ledger.cost_left, dict[str | None, Spot | None]()
    for first, group in groupby(ledger.pending.values(), lambda asked: asked.first):
        outing = list(group)
        team, planned = outing[0].team, math.fsum(asked.cost or 0 for asked in outing)
        origin = origins.get(team, ledger.last_seen(team, costs.barriers))
        home = costs.start_of(team) if outing[0].route == "home" else None
        if home and origin and costs.way(origin.index, home.index)[1] == np.inf:
            home = None  # The team is cut off from it.
        stops = [asked.cell for asked in outing if asked.cell]
        limit = min(_limit_left(ledger, first), planned + max(spare, 0)) * SLACK
        prices = _prices(costs, stops, origin, home)
        if (total := math.fsum(prices)) > limit or total == np.inf:
            stops = _most_stops(costs, stops, origin, home, limit)
            prices = _prices(costs, stops, origin, home)
        new = {stop.index: price for stop, price in zip(stops, prices, strict=True)}
        legs += [(n, new.get(n)) for asked in outing if new.get(n := place_of(asked)) != asked.cost]
        spare += planned - math.fsum(prices)
        origins[team] = (home or stops[-1]) if stops else origin
    return legs


def _limit_left(ledger: Ledger, first: int) -> float:
    """Of the call that starts with this event, less the planned cost of its measured stops."""
    asked = [event for event in ledger.events[first:] if event.first == first]
    if not asked[0].route:
        return math.inf
    limit = asked[0].limit
    if limit is None:  # Files before format 3 do not have it.
        limit = math.fsum(event.cost or 0 for event in asked)
    answered = (
        request for number in ledger.told_at for request in ledger.undoable[number].requests
    )
    return limit - math.fsum(request.cost or 0 for request in answered if request.first == first)


def _prices(costs: Costs, stops: list[Spot], origin: Spot | None, home: Spot | None) -> list[float]:
    prices = list(map(costs.of, stops, [origin, *stops]))
    if stops and home:
        prices[-1] += costs.way(stops[-1].index, home.index)[1]
    return prices


def _most_stops(
    costs: Costs, stops: list[Spot], origin: Spot | None, home: Spot | None, limit: float
) -> list[Spot]:
    """The longest subsequence within the limit, and of those the cheapest."""
    legs, count = _table(costs, stops, origin, home), len(stops)
    # `least[j]` is the least cost of ending at j after as many stops as there have been rounds.
    least, before, best = np.r_[0, np.full(count, np.inf)], [], (0, 0)
    for length in range(1, count + 1):
        ways = least[:, None] + legs[:-1, :-1]
        before.append(ways.argmin(0))
        least = ways.min(0)
        if least.min() > limit:
            break
        totals = least + legs[:-1, -1]
        if totals.min() <= limit and totals.min() < np.inf:
            best = length, int(totals.argmin())
    kept, last = [], best[1]
    for steps in reversed(before[: best[0]]):
        kept.append(stops[last - 1])
        last = int(steps[last])
    return kept[::-1]


def _table(costs: Costs, stops: list[Spot], origin: Spot | None, home: Spot | None) -> Floats:
    """From the origin and each stop to each later stop and home. No entry is too low."""
    places = [spot.index for spot in (origin or stops[0], *stops, home or stops[-1])]
    legs = costs.between(np.array(places))
    for number, pair in enumerate(pairwise(places)):
        legs[number, number + 1] = costs.way(*pair)[1]
    if not origin:
        legs[0] = 0
    if not home:
        legs[:, -1] = 0
    legs[:, 1:-1] += costs.measuring.flat[places[1:-1]]
    legs[np.tril_indices(len(places))] = np.inf
    return legs
