"""The paths that teams are to take."""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from diffatd.campaign.costs import Costs, position
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger, place_of
from diffatd.space.grid import Grid
from diffatd.space.ground import Open
from diffatd.space.space import Spot

Paths = dict[str | None, list[Spot]]
"""By team."""


@dataclass(frozen=True)
class Route:
    """One outing, from `Search.ask_route`."""

    cells: list[Spot]
    """To be measured, in order. They are now pending."""
    path: list[Spot]
    """The ends of its straight legs, from where the team is, with any turns and the way home."""
    cost: float
    """Of travelling the path and measuring the cells."""


def path_through(costs: Costs, origin: Spot | None, requests: list[Event]) -> list[Spot]:
    """It ends early at a request that a new barrier has cut the team off from."""
    stops = [origin.index] if origin else []
    for _, together in groupby(requests, lambda asked: asked.first):
        stops += map(place_of, outing := list(together))
        if outing[0].route == "home" and (home := costs.start_of(outing[0].team)):
            stops.append(home.index)
    places = stops[:1]
    for first, second in pairwise(stops):
        way, cost = costs.way(first, second)
        if cost == np.inf:
            break
        places += way[1:] * (first != second)
    return list(map(costs.space.from_index, places))


def pending_paths(costs: Costs | None, ledger: Ledger, only: str | None = None) -> Paths:
    """For `only` one team, or for all."""
    teams: dict[str | None, list[Event]] = {}
    for asked in ledger.pending.values():
        if only in (None, asked.team):
            teams.setdefault(asked.team, []).append(asked)
    return {
        team: path_through(costs, position(costs, ledger, team, planned=False), requests)
        for team, requests in teams.items()
        if costs and needs_a_path(costs, requests)
    }


def latest_path(costs: Costs, ledger: Ledger, team: str | None) -> tuple[list[Spot], bool]:
    """That of a team's latest requests alone, and whether they need one."""
    own = [asked for asked in ledger.pending.values() if asked.team == team]
    latest = [asked for asked in own if asked.first == own[-1].first]
    origin = position(costs, ledger, team, planned=False)
    if earlier := own[: -len(latest)]:
        origin = costs.start_of(team) if earlier[-1].route == "home" else earlier[-1].cell
    return path_through(costs, origin, latest), needs_a_path(costs, latest)


def needs_a_path(costs: Costs, requests: list[Event]) -> bool:
    """A batch over open ground does not, as its cells say it all."""
    return not isinstance(costs.ground, Open) or any(asked.route for asked in requests)


def crossing(costs: Costs, ledger: Ledger, path: list[Spot]) -> str:
    """A warning if, with no barriers, a path's straight legs cross an excluded area."""
    grid = ledger.space
    if not (costs.travel and isinstance(grid, Grid)) or ledger.barriers.any():
        return ""
    legs = []
    for ends in pairwise(path):
        first, second = grid.coordinates(np.array([spot.index for spot in ends]))
        points = np.linspace(first, second, 4 * int(abs(second - first).sum()) + 1).round()
        crossed = np.setdiff1d(points.astype(int) @ [grid.cols, 1], [spot.index for spot in ends])
        if ledger.excluded[crossed].any():
            legs.append(ends)
    if not legs:
        return ""
    return (
        f"{len(legs)} straight leg(s) cross an excluded area, the first from {legs[0][0]} to "
        f"{legs[0][1]}. If it cannot be crossed, make it a barrier too (`diffatd set --barrier`)."
    )
