"""From a policy's scores to the cells that a team is sent to."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from diffatd.base.arrays import NOWHERE, Mask
from diffatd.base.errors import Exhausted, InputError
from diffatd.campaign.actions import no_budget
from diffatd.campaign.costs import affordable, position, within_budget
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.policies.auto import Auto
from diffatd.policies.base import Map, Policy, Scores, best_place, scores_of, shortlist_from
from diffatd.policies.registry import goes_in_rounds
from diffatd.policies.state import SearchState, next_rng, with_pending
from diffatd.search.probing import draw_probe, probes_due, say_if_none_drawn
from diffatd.search.returns import return_visit
from diffatd.search.routes import short_route
from diffatd.space.space import Spot, named

MAX_BATCH = 1000
NEARBY = 8  # Gaps between neighbours around a team, within which every place is scored.
REST = 8  # Measurements before a released cell is offered again. It doubles with each release.


class Unscored(NamedTuple):
    """Stands for the maps behind a choice from a shortlist, until they are wanted."""

    probes: tuple[Spot, ...]
    """Those that were pending by then, beside what the ledger had."""
    rng_state: Any


def plan(
    state: SearchState, ledger: Ledger, policy: Policy, count: int, team: str | None
) -> tuple[list[Event], Scores | Unscored | None]:
    """Requests for up to `count` cells in route order, and the scores that chose the first.

    Cells are chosen one by one, each with the earlier ones pending, so that they spread out. Return
    visits and an audit's probes come first.
    """
    check_open(ledger)
    count, costs, rng = min(count, ledger.left), state.costs, next_rng(state)
    start = origin = position(costs, ledger, team) if costs else None
    resting = resting_places(ledger)
    trial = ledger.copy() if count > 1 else ledger
    view, cells, chances = with_pending(state, trial), list[Spot](), dict[Spot, float]()
    first: Scores | Unscored | None = None

    def take(cell: Spot) -> Spot:
        if count > 1:
            cost = costs.of(cell, origin) if costs else None
            trial.apply(Event("asked", cell, team=team, cost=cost))
        cells.append(cell)
        return cell

    while isinstance(policy, Auto) and len(cells) < count:
        if not (again := return_visit(trial, costs, origin)):
            break
        origin = take(again)
    for _ in range(due := min(probes_due(ledger, costs, count), count - len(cells))):
        if probe := draw_probe(trial, costs, origin, rng):
            chances[probe[0]], origin = probe[1], take(probe[0])
    say_if_none_drawn(due, len(chances))
    rest = count - len(cells)
    offered = _own_batch(state, trial, resting, policy, rest, rng)
    for index in range(rest if offered is None else len(offered)):
        rng_state = None if first else rng.bit_generator.state
        if offered is None and (best := _shortlisted(view, trial, resting, policy, origin, rng)):
            first, origin = first or Unscored(tuple(cells), rng_state), take(best)
            continue
        prices = costs.of_all(origin).ravel() if costs else None
        allowed = trial.free if prices is None else affordable(trial, prices)
        if not allowed.any():
            break
        if offered is None:
            scores = scores_of(policy, view, rng)
            first = first or scores
            allowed = offered_first(allowed, ledger, resting, policy)
            value = _value(scores.total.ravel(), prices, allowed)
            cell = state.space.from_index(best_place(value, allowed, rng))
        elif not allowed[(cell := offered[index]).index]:
            continue
        origin = take(cell)
    if not cells and costs and not np.isfinite(costs.of_all(origin).ravel()[ledger.free]).any():
        raise Exhausted(f"No free {state.space.noun} can be reached from where the team is.")
    if not cells:
        raise Exhausted(
            f"No free cell can be had for the {max(round(ledger.cost_left, 9), 0):g} of the cost "
            "budget that is neither spent nor reserved; extend the cost budget to go on."
        )
    route = short_route(state.space, cells, start, costs)
    asked = [Event("asked", cell, team=team, chance=chances.get(cell)) for cell in route]
    if costs:
        legs = zip(asked, route, [start, *route], strict=False)
        asked = [replace(event, cost=costs.of(cell, before)) for event, cell, before in legs]
    if not first and offered is None:
        first = Scores(1.0 * state.free, figures={"probe" if chances else "return": 1.0})
    return asked, first


def _shortlisted(
    state: SearchState,
    ledger: Ledger,
    resting: list[int],
    policy: Policy,
    origin: Spot | None,
    rng: np.random.Generator,
) -> Spot | None:
    """The best of the policy's shortlist, if it has one with a place that may be offered."""
    if ledger.settings.detection and goes_in_rounds(policy):
        return None
    # A poor place close by may be the best buy.
    nearby = state.space.near(origin.index, NEARBY) if origin else NOWHERE
    if (listed := shortlist_from(policy, state, rng, nearby)) is None:
        return None
    index, totals = listed
    allowed, prices = ~np.isin(index, resting) if resting else np.ones(len(index), bool), None
    if state.costs:
        prices = state.costs.of_some(index, origin)
        allowed &= within_budget(ledger, prices)
    if not allowed.any():
        return None
    best = best_place(_value(totals, prices, allowed), allowed, rng)
    return state.space.from_index(int(index[best]))


def check_open(ledger: Ledger) -> None:
    if find := ledger.the_find:
        raise Exhausted(f"The target is found, at {named(find.cell)}; the search is done.")
    if not ledger.left:
        raise Exhausted(no_budget(ledger))
    if not ledger.free.any():
        closed = ", excluded or cut off" if ledger.unreachable.any() else " or excluded"
        raise Exhausted(f"No {ledger.space.noun} is free: all are measured, pending{closed}.")


def offered_first(allowed: Mask, ledger: Ledger, resting: list[int], policy: Policy) -> Mask:
    allowed = _others_first(allowed, resting)
    if ledger.settings.detection and goes_in_rounds(policy):
        return _least_visited(allowed, ledger)
    return allowed


def resting_places(ledger: Ledger) -> list[int]:
    """Free places that were released lately, those with the shortest wait first."""
    ready = {
        index: times[-1] + REST * 2 ** (len(times) - 1)
        for index, times in ledger.releases.items()
        if times and ledger.free[index]
    }
    return sorted((n for n in ready if ready[n] > len(ledger.measurements)), key=ready.__getitem__)


def _others_first(allowed: Mask, resting: list[int]) -> Mask:
    """Without the resting places, or if that leaves none, with only the first of them."""
    if not resting:
        return allowed
    rested = allowed.copy()
    rested[resting] = False
    if not rested.any():
        rested[next(index for index in resting if allowed[index])] = True
    return rested


def _least_visited(allowed: Mask, ledger: Ledger) -> Mask:
    counts = np.zeros(len(allowed), int)
    counts[list(ledger.visits)] = [len(visits) for visits in ledger.visits.values()]
    return allowed & (counts == counts[allowed].min())


def _value(total: Map, prices: Map | None, allowed: np.ndarray) -> Map:
    """Score for each unit of cost. Scores are shifted up to 0, or a dear bad cell would win."""
    if prices is None:
        return total
    floor = 1e-3 * prices[allowed].mean() or 1.0
    lowest = total.min(where=allowed & np.isfinite(total), initial=0)
    return (total - lowest) / np.where(allowed, np.maximum(prices, floor), 1)


def _own_batch(
    state: SearchState,
    ledger: Ledger,
    resting: list[int],
    policy: Policy,
    count: int,
    rng: np.random.Generator,
) -> list[Spot] | None:
    batch = getattr(policy, "batch", None)
    if count < 2 or batch is None:
        return None
    trial = ledger.copy()
    if np.count_nonzero(ledger.free) >= len(resting) + count:
        trial.free[resting] = False
    cells = [state.space.at(cell) for cell in batch(with_pending(state, trial), count, rng)]
    free = {cell for cell in cells if state.free.flat[cell.index]}
    if not 0 < len(free) == len(cells) <= count:
        raise InputError(f"The policy's batch must be 1 to {count} different free cells.")
    return cells
