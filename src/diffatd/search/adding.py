"""Adding sites to a search under way."""

from pathlib import Path

import numpy as np

from diffatd.base.errors import InputError, naming
from diffatd.base.remarks import remark
from diffatd.campaign.additions import added, joined_layer
from diffatd.campaign.events import Event
from diffatd.campaign.layers import Layer
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.words import listed
from diffatd.search.layers import check_count, check_names, layers_from
from diffatd.search.record import Record
from diffatd.space.sites import MAX_SITES, Sites
from diffatd.store.layers import layer_parts


def add_sites(record: Record, sites: Sites) -> None:
    with record.lock, naming("No site was added"):
        old = _checked(ledger := record.ledger(), sites)
        known = record.layers()
        check_count(len(known), ledger.space.size + sites.size)
        homes, parts = layer_parts(_features(sites, known), one_part=True)
        event = added(sites, old, next(iter(homes.values()), None))

        def decide(ledger: Ledger) -> list[Event]:
            unreadable = _checked(ledger, sites).size + np.array(sites.encoded.unreadable, np.intp)
            return [event, *[Event("excluded", area=unreadable)] * bool(len(unreadable))]

        record.add(decide, parts=parts)
        maps = record.maps | record.prices
    for name in (name for name in ("cost", "detection") if np.ndim(maps.get(name, 0))):
        remark(f"The added sites get the mean {name} of the others, {maps[name][-1]:.4g}.")


def _checked(ledger: Ledger, sites: Sites) -> Sites:
    """The list that they can join."""
    if not isinstance(old := ledger.space, Sites):
        raise InputError(
            "A grid cannot grow; to zoom in, make the search with its positions as sites."
        )
    if not isinstance(sites, Sites):
        raise InputError(f"Give them as Sites, not as {sites!r:.40}.")
    if ledger.settings.n_targets or ledger.settings.ground:
        what = "map of chances" if ledger.settings.n_targets else "table of travel"
        raise InputError(f"This search's {what} holds only for the sites that it was made with.")
    if sites.axes != old.axes:
        have, had = (listed(one.axes) or "none" for one in (sites, old))
        raise InputError(f"Their coordinates are {have}, and the search's are {had}.")
    if old.size + sites.size > MAX_SITES:
        raise InputError(f"A search has at most {MAX_SITES:,} sites.")
    taken = set(map(str, old.ids or range(old.size)))
    ids = sites.ids or range(old.size, old.size + sites.size)
    if twice := [name for name in ids if str(name) in taken]:
        raise InputError(f"The search already has the id {listed(twice, 5)}; give each its own.")
    if old.ids and not sites.ids:
        raise InputError("The search's sites have ids, so give these some too.")
    if len(sites.molecules) != len(old.molecules):
        raise InputError(
            f"They have {len(sites.molecules)} column(s) of SMILES, and the search has "
            f"{len(old.molecules)}."
        )
    if (new := sites.pictures) or old.pictures:
        if not (new and old.pictures and new.encoder == old.pictures.encoder):
            raise InputError("Both lists must be pictures, with the same encoder, or neither.")
        if not Path(new.folder).is_relative_to(old.pictures.folder):
            raise InputError(f"Put the pictures in {old.pictures.folder}, or a folder within it.")
    return old


def _features(sites: Sites, known: dict[str, Layer]) -> dict[str, Layer]:
    """Without those that are unknown for all of them."""
    given = layers_from(
        [sites.own_features(), sites.encoded.features],
        (),
        sites,
        lambda name: name in known and known[name].categorical,
        True,
    )
    check_names(given, known, "The new list")
    layers = {name: layer for name, layer in given.items() if layer}
    for name, layer in layers.items():
        if bool(layer.labels) != bool(known[name].labels):
            now, then = ("text", "numbers") if layer.labels else ("numbers", "text")
            raise InputError(f"Their {name} holds {now}, and the search's holds {then}.")
        if layer.categorical:  # Together they may have too many categories.
            with naming(f"Feature {name!r}"):
                joined_layer(known[name], [layer])
    return layers
