"""Changing what a search knows of its places, or what it seeks."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from diffatd.base.checks import Unchanged
from diffatd.base.remarks import remark
from diffatd.campaign import actions
from diffatd.campaign.events import Event
from diffatd.campaign.reopening import reopened
from diffatd.search.layers import Categorical, Layers, check_count, layers_from
from diffatd.search.maps import Area, area_mask, hint_map
from diffatd.search.record import Record
from diffatd.store.layers import UNKNOWN_GAPS, Part, layer_parts, part_name


def set_layers(record: Record, layers: Layers, categorical: Categorical) -> None:
    space = record.ledger().space
    given = layers_from([layers], categorical, space, record.is_categorical)
    check_count(len(given | record.ledger().layers), space.size)
    homes, parts = layer_parts({name: layer for name, layer in given.items() if layer})
    every = {name: homes.get(name) for name in given}
    record.add(lambda ledger: actions.relayer(ledger, every), parts=parts)


def set_hint(record: Record, hint: ArrayLike | None) -> None:
    part: Part = (
        UNKNOWN_GAPS,
        {} if hint is None else {"hint": hint_map(hint, record.ledger().settings, True)},
    )
    home = None if hint is None else part_name("hint", part)
    changed = [Event("changed", change={"hint": home})]
    record.add(lambda ledger: changed * (home != ledger.hint), parts={home: part} if home else None)


def set_goal(record: Record, goal: Any, threshold: Any) -> None:
    with record.lock:
        old = record.ledger().outcome.threshold
        record.add(lambda ledger: actions.aim(ledger, goal, threshold))
        new = record.known.outcome
    if isinstance(threshold, Unchanged) and isinstance(old, float) and new.threshold is None:
        sought = "values in a range" if new.span else f"{new.goal} values"
        remark(f"The threshold of {old:g} is removed, as {sought} are now sought.")


def include(record: Record, area: Area) -> None:
    mask = area_mask(area, record.ledger().space).ravel()
    with record.lock:
        record.add(lambda ledger: actions.close(ledger, reopened(ledger, mask, "excluded"), False))
        if kept := np.count_nonzero(mask & record.known.excluded):
            remark(
                f"{kept:,} {record.settings.space.noun}(s) there were excluded when the search was "
                "made, and stay so. To open those too, include them alone."
            )
