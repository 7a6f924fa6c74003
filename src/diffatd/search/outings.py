"""Choosing the places of one outing and their order together."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.base.errors import Exhausted, InputError
from diffatd.campaign.costs import Costs, position
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.policies.base import Policy, Scores, scores_of
from diffatd.policies.state import SearchState, for_a_route, next_rng
from diffatd.search.annealing import Outing, best_route
from diffatd.search.planning import check_open, offered_first, resting_places
from diffatd.search.probing import probes_due, say_if_none_drawn
from diffatd.space.ground import Network, Open
from diffatd.space.space import Spot

MAX_STOPS = 2500
FEW, LEAST_CANDIDATES, MOST_CANDIDATES, CANDIDATES_A_STOP = 24, 600, 3200, 4
ROUNDS = 4  # Of working out a route's true legs, and spending what they save.
SLACK = 1 + 1e-12  # So that ten costs of 0.1 fit a limit of 1.


def plan_outing(
    state: SearchState, ledger: Ledger, policy: Policy, limit: float, team: str | None, home: bool
) -> tuple[list[Event], Scores]:
    """Requests in the order of the route. The last one's cost includes any way home."""
    costs, space, rng = state.costs, state.space, next_rng(state)
    assert costs is not None
    check_open(ledger)
    origin, end = position(costs, ledger, team), costs.start_of(team) if home else None
    if home and end is None:
        raise InputError("A route can come home only if the search has a `start`.")
    spare = min(limit, max(ledger.cost_left, 0)) * SLACK
    alone = costs.of_all(origin).ravel()
    alone = alone + (costs.homewards(end) if end else 0)
    if (cheapest := alone.min(where=ledger.free, initial=np.inf)) > spare:
        alone, cheapest = _closely(costs, alone, ledger, origin, end)
        if cheapest > spare:
            raise _too_little(space.noun, cheapest, limit, ledger.cost_left, home)
    # Over rough ground a place may cost a little less, and in a table, less by way of others.
    reached = ledger.free & (alone <= spare * {Open: 1, Network: 10}.get(type(costs.ground), 1.1))
    scores = scores_of(policy, for_a_route(state), rng)
    allowed = offered_first(reached, ledger, resting_places(ledger), policy)
    allowed = allowed if (allowed & (alone <= spare)).any() else reached
    prizes = _prizes(scores, allowed)
    usual = costs.measuring.mean() + costs.step(int(np.argmax(allowed)))
    most = min(ledger.left, MAX_STOPS)
    stops = int(min(most, spare / usual + 1 if usual else most))
    probes = _probes(ledger, costs, origin, end, spare, probes_due(ledger, costs, stops), rng)
    allowed[list(probes)] = False
    count = int(np.clip(CANDIDATES_A_STOP * stops, LEAST_CANDIDATES, MOST_CANDIDATES))
    chosen = _candidates(np.flatnonzero(allowed), prizes, alone, spare / stops, count, rng)
    places = np.array([*probes, *chosen], np.intp)
    outing = Outing(
        _legs(costs, places, origin, end), np.r_[0, 0, prizes[places]], spare, most, len(probes) + 2
    )
    route = [
        space.from_index(int(places[stop - 2]))
        for stop in _solved(costs, outing, places, origin, end, rng)[1:-1]
    ]
    if not route:
        raise _too_little(space.noun, cheapest, limit, ledger.cost_left, home)
    requests = _requests(costs, route, origin, end, team, probes)
    return [replace(asked, limit=limit) for asked in requests], scores


def _requests(
    costs: Costs,
    route: list[Spot],
    origin: Spot | None,
    end: Spot | None,
    team: str | None,
    probes: dict[int, float],
) -> list[Event]:
    prices = list(map(costs.of, route, [origin, *route]))
    prices[-1] += costs.way(route[-1].index, end.index)[1] if end else 0
    asked = Event("asked", team=team, route="home" if end else "open")
    return [
        replace(asked, cell=cell, cost=price, chance=probes.get(cell.index))
        for cell, price in zip(route, prices, strict=True)
    ]


def _prizes(scores: Scores, allowed: np.ndarray) -> Floats:
    """From 0 to 1. Each is worth a little, so that a route goes on while it can."""
    total = scores.total.ravel()
    sound = allowed & np.isfinite(total)
    prizes = np.where(sound, total.astype(float) - total.min(where=sound, initial=0), 0)
    return prizes / (prizes.max() or 1) + 1e-6


def _candidates(
    places: Ints, prizes: Floats, alone: Floats, usual: float, count: int, rng: np.random.Generator
) -> Ints:
    """The best places, the best for their cost, and where those are few, some on the way."""
    if len(places) <= count:
        return places
    places = rng.permutation(places)  # Ties would otherwise all go to the top of the map.
    worth, noise = prizes[places], rng.exponential(size=len(places))
    ranks = np.full(len(places), count)
    for key, stride in (
        (worth, 2),
        (worth / (alone[places] + 4 * usual + 1e-300), 2),
        (worth / noise, 5),
    ):
        best = np.argpartition(-key, count)[:count]
        best = best[np.argsort(-key[best], kind="stable")]
        ranks[best] = np.minimum(ranks[best], np.arange(count) * stride // 5)
    return places[np.union1d(np.argsort(ranks, kind="stable")[:count], [np.argmin(alone[places])])]


def _legs(costs: Costs, places: Ints, origin: Spot | None, end: Spot | None) -> Floats:
    """As `Outing` has them. With no start, or no way home, those legs are free."""
    ends = [(spot or costs.space.from_index(int(places[0]))).index for spot in (origin, end)]
    legs = costs.between(np.array([*ends, *places]))
    if not origin:
        legs[0] = 0
    if not end:
        legs[:, 1] = 0
    legs[:, 2:] += costs.measuring.flat[places]
    return legs


def _solved(
    costs: Costs,
    outing: Outing,
    places: Ints,
    origin: Spot | None,
    end: Spot | None,
    rng: np.random.Generator,
) -> Ints:
    """Over rough ground the legs start as overestimates, and those that are used are made exact."""
    legs, known = outing.legs, set[tuple[int, int]]()
    stops = [*(spot.index if spot else None for spot in (origin, end)), *places.tolist()]
    measuring = np.r_[0, 0, costs.measuring.flat[places]]

    def settle(pairs: set[tuple[int, int]]) -> bool:
        saved = False
        for a, b in sorted(pairs - known):
            if (first := stops[a]) is not None and (second := stops[b]) is not None:
                exact = costs.way(first, second, legs[a, b] - measuring[b])[1] + measuring[b]
                saved |= exact < legs[a, b] * (1 - 1e-6)
                legs[a, b] = exact
        known.update(pairs)
        return saved

    rough = not isinstance(costs.ground, Open)
    if rough:
        every = range(len(stops))
        settle({(a, b) for a in every for b in every if a != b} if len(places) <= FEW else set())
        nearest = 2 + int(np.argmin(legs[0, 2:] + legs[2:, 1]))
        settle({(0, nearest), (nearest, 1), *pairwise([0, *range(2, outing.kept), 1])})
    # An infinite leg would make sums of changes meaningless.
    legs[legs > 4 * outing.limit + 1] = 4 * outing.limit + 1
    route = best_route(outing, rng)
    for _ in range(ROUNDS * rough):
        if not settle(set(pairwise(route.tolist()))):
            break
        route = best_route(outing, rng, route)
    return route


def _probes(
    ledger: Ledger,
    costs: Costs,
    origin: Spot | None,
    end: Spot | None,
    spare: float,
    due: int,
    rng: np.random.Generator,
) -> dict[int, float]:
    """An audit's, with their chances, for as long as any free place would fit into the route."""
    probes, free = dict[int, float](), ledger.free.copy()
    for _ in range(due):
        prices, places = costs.of_all(origin).ravel(), np.flatnonzero(free)
        if not len(places) or (prices + (costs.homewards(end) if end else 0))[places].max() > spare:
            break
        place = int(rng.choice(places))
        probes[place], free[place], spare = 1 / len(places), False, spare - prices[place]
        origin = costs.space.from_index(place)
    say_if_none_drawn(due, len(probes))
    return probes


def _closely(
    costs: Costs, alone: Floats, ledger: Ledger, origin: Spot | None, end: Spot | None
) -> tuple[Floats, float]:
    """With the exact cost of the cheapest free place, which the map of them may overstate."""
    index = int(np.where(ledger.free, alone, np.inf).argmin())
    if not ledger.free[index] or alone[index] == np.inf:
        return alone, np.inf
    back = costs.way(index, end.index)[1] if end else 0
    alone[index] = costs.of(costs.space.from_index(index), origin) + back
    return alone, float(alone[index])


def _too_little(noun: str, cheapest: float, limit: float, left: float, home: bool) -> Exception:
    if cheapest == np.inf:
        return Exhausted(
            f"No free {noun} can be reached from where the team is{', and left for home' * home}."
        )
    cause = f"The cheapest {noun} costs {cheapest:.6g}{' with the way home' * home}"
    if left < limit:
        return Exhausted(
            f"{cause}, and only {max(left, 0):.6g} of the cost budget is left; extend it."
        )
    return InputError(f"{cause}, which is more than the route's limit of {limit:g}; raise it.")
