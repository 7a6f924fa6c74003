"""Changing what a search knows of its places, or what it seeks."""

from numpy.typing import ArrayLike

from diffatd.base.errors import InputError
from diffatd.campaign import actions
from diffatd.campaign.events import Event
from diffatd.search.layers import Categorical, Layers, check_count, layers_from
from diffatd.search.maps import Area, barrier_mask, hint_map
from diffatd.search.record import Record
from diffatd.store.layers import Part, layer_parts, part_name


def set_layers(record: Record, layers: Layers, categorical: Categorical) -> None:
    space = record.settings.space
    given = layers_from([layers], categorical, space)
    check_count(len(given | record.ledger().layers), space.size)
    homes, parts = layer_parts({name: layer for name, layer in given.items() if layer})
    every = {name: homes.get(name) for name in given}
    record.add(lambda ledger: actions.relayer(ledger, every), parts=parts)


def set_hint(record: Record, hint: ArrayLike | None) -> None:
    part: Part = {}, {} if hint is None else {"hint": hint_map(hint, record.settings)}
    home = None if hint is None else part_name("hint", part)
    changed = [Event("changed", change={"hint": home})]
    record.add(lambda ledger: changed * (home != ledger.hint), parts={home: part} if home else None)


def set_barriers(record: Record, area: Area | None) -> None:
    mask = barrier_mask(area, record.settings.space)
    if record.costs is None:
        raise InputError(
            "This search has no travel for barriers to block; exclude the area, or make the "
            "search with `travel` and a `start`."
        )
    record.add(lambda ledger: actions.block(ledger, mask))
