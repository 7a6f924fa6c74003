"""From a policy's scores to the cells that a team is sent to."""

from dataclasses import replace

import numpy as np

from diffatd.campaign.actions import no_budget
from diffatd.campaign.costs import affordable, position
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.routes import short_route
from diffatd.errors import Exhausted, InputError
from diffatd.events import Event
from diffatd.grid import Cell
from diffatd.policies.base import Map, Policy, Scores, best_cell, scores_of
from diffatd.state import SearchState, next_rng, supposing

MAX_BATCH = 1000


def plan(
    state: SearchState, ledger: Ledger, policy: Policy, count: int, team: str | None
) -> tuple[list[Event], Scores | None]:
    """Requests for up to `count` cells in route order, and the scores that chose the first.

    Cells are chosen one by one, each with the earlier ones pending, so that they spread out.
    """
    if not ledger.left:
        raise Exhausted(no_budget(ledger))
    if not ledger.free.any():
        raise Exhausted("No cell is free: all are measured, pending or excluded.")
    count, costs, rng = min(count, ledger.left), state.costs, next_rng(state)
    start = origin = position(costs, ledger, team) if costs else None
    trial = ledger.copy() if count > 1 else ledger
    view, cells, first = supposing(state, trial), list[Cell](), None
    offered = _own_batch(state, policy, count, rng)
    for index in range(count if offered is None else len(offered)):
        prices = costs.of_all(origin) if costs else None
        allowed = trial.free if prices is None else affordable(trial, prices)
        if not allowed.any():
            break
        if offered is None:
            scores = scores_of(policy, view, rng)
            first = first or scores
            cell = state.grid.at(best_cell(_value(scores.total, prices, allowed), allowed, rng))
        elif not allowed[tuple(cell := offered[index])]:
            continue
        if count > 1:
            trial.apply(
                Event("asked", cell, team=team, cost=costs.of(cell, origin) if costs else None)
            )
        cells.append(origin := cell)
    if not cells:
        raise Exhausted(
            f"No free cell can be had for the {max(round(ledger.cost_left, 9), 0):g} of the cost "
            "budget that is neither spent nor reserved; extend the cost budget to go on."
        )
    route = short_route(state.grid, cells, start)
    asked = [Event("asked", cell, team=team) for cell in route]
    if costs:
        legs = zip(asked, route, [start, *route], strict=False)
        asked = [replace(event, cost=costs.of(cell, before)) for event, cell, before in legs]
    return asked, first


def _value(total: Map, prices: Map | None, allowed: np.ndarray) -> Map:
    """Score for each unit of cost. Scores are shifted up to 0, or a dear bad cell would win."""
    if prices is None:
        return total
    floor = 1e-3 * prices[allowed].mean() or 1.0
    lowest = total.min(where=allowed & np.isfinite(total), initial=0)
    return (total - lowest) / np.maximum(prices, floor)


def _own_batch(
    state: SearchState, policy: Policy, count: int, rng: np.random.Generator
) -> list[Cell] | None:
    batch = getattr(policy, "batch", None)
    if count == 1 or batch is None:
        return None
    cells = [state.grid.at(cell) for cell in batch(state, count, rng)]
    free = {cell for cell in cells if state.free[cell.row, cell.col]}
    if not 0 < len(free) == len(cells) <= count:
        raise InputError(f"The policy's batch must be 1 to {count} different free cells.")
    return cells
