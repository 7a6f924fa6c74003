"""Changing what travel costs, where teams start, and what they cannot cross."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from diffatd.base.errors import InputError
from diffatd.base.packing import Arrays
from diffatd.base.remarks import remark
from diffatd.campaign import actions
from diffatd.campaign.costs import ground_of, travel_prices
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.settings import start_points
from diffatd.search.maps import Area, barrier_mask, cost_map, travel_map, unpriced
from diffatd.search.record import Record
from diffatd.space.ground import Network
from diffatd.space.space import Where
from diffatd.store.layers import Part, part_name


def set_barriers(record: Record, area: Area | None) -> None:
    mask = barrier_mask(area, record.settings.space)

    def decide(ledger: Ledger) -> list[Event]:
        blocked = actions.block(ledger, mask | unpriced(record.prices, ledger.space))
        # As when a search is made, barriers give it costs.
        costed = blocked and ledger.settings.travel is None
        return blocked + [Event("changed", change={"costs": {"travel": 0.0}})] * bool(costed)

    record.add(decide)
    if kept := np.count_nonzero(unpriced(record.prices, record.settings.space) & ~mask):
        remark(
            f"{kept:,} cell(s) are barriers for as long as the map of travel has no price there."
        )


def set_travel(
    record: Record,
    travel: ArrayLike | None,
    cost: ArrayLike | None,
    start: Where | Mapping[str, Where] | None,
) -> None:
    if travel is None and cost is None and start is None:
        raise InputError("Give a `travel`, a `cost` or a `start` to set.")
    with record.lock:
        ledger, space = record.ledger(), record.settings.space
        now, maps = ledger.settings, dict(record.prices)
        price, axes, ground = now.travel or 0.0, now.axes, now.ground
        if travel is not None or not ground:
            given = travel_prices(travel, start is not None, space)
        if travel is not None:
            (price, axes), ground = given, ground_of(travel, space)
            maps = {"cost": maps["cost"]} | (
                {"travel": travel_map(travel, space)} if ground else {}
            )
        if cost is not None:
            maps["cost"] = cost_map(cost, space)
        part: Part = {}, maps
        starts = start_points(start, space)
        costs = {"travel": price, "axes": list(axes), "ground": ground}
        change = {
            "costs": costs,
            "prices": (home := part_name("prices", part)),
            "starts": [[ledger.team_named(team), spot.index] for team, spot in starts.items()],
        }
        record.add(
            lambda ledger: _with_reach(ledger, Event("changed", change=change), maps), {home: part}
        )


def _with_reach(ledger: Ledger, changed: Event, maps: Arrays) -> list[Event]:
    """What is cut off depends on the starts."""
    trial = ledger.copy()
    trial.apply(replace(changed, number=len(trial.events)))
    if ledger.space.has_ground:
        barriers = ledger.barriers | unpriced(maps, ledger.space).ravel()
        actions.block(trial, barriers)
    else:
        starts = trial.settings.starts.values()
        table = Network(maps["travel"]) if "travel" in maps else None
        barriers = table.cut_off(starts) if table else np.zeros(ledger.space.size, bool)
    again = barriers.any() or ledger.barriers.any()
    return [changed] + [Event("blocked", area=np.flatnonzero(barriers))] * bool(again)
