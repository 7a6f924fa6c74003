"""Sites that are added to a search under way, and what was known of the others beforehand."""

import json
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.campaign.events import Event
from diffatd.campaign.layers import GAP, Layer
from diffatd.space.sites import Sites
from diffatd.space.space import Space


def added(sites: Sites, old: Sites, part: str | None) -> Event:
    """`part` holds their features, which only the models need."""
    listing: dict[str, Any] = {"ids": sites.ids, "columns": astuple(sites.columns)}
    listing |= {"molecules": list(sites.molecules.values()), "details": sites.details}
    listing["positions"] = None if sites.positions is None else sites.positions.tolist()
    if sites.pictures and old.pictures:
        within = Path(sites.pictures.folder).relative_to(old.pictures.folder)
        listing["pictures"] = [(within / file).as_posix() for file in sites.pictures.files]
    arrays = {"sites": np.frombuffer(json.dumps(listing).encode(), np.uint8)}
    return Event("added", about={"sites": sites.size, "features": part}, arrays=arrays)


def with_added(old: Space, event: Event) -> Sites:
    """Sites that have no id go by their index."""
    assert isinstance(old, Sites)
    more, count = json.loads(event.arrays["sites"].tobytes()), event.about["sites"]
    sites, size = old.resized(old.size + count), old.size + count
    sites.columns = old.columns.joined(old.size, more["columns"])
    if old.ids or more["ids"]:
        ids = [*(old.ids or range(old.size)), *(more["ids"] or range(old.size, size))]
        sites.ids = ids if all(isinstance(name, int) for name in ids) else list(map(str, ids))
    if old.positions is not None:
        sites.positions = np.vstack([old.positions, more["positions"]])
    columns = zip(old.molecules.items(), more["molecules"], strict=True)
    sites.molecules = {name: texts + new for (name, texts), new in columns}
    sites.details = old.details and old.details + (more["details"] or [""] * count)
    if old.pictures:
        sites.pictures = replace(old.pictures, files=old.pictures.files + more["pictures"])
    return sites


def joined_layer(first: Layer, more: Sequence[Layer | int]) -> Layer:
    """Levels and categories are found afresh. A number stands for so many gaps."""
    parts = [first, *(_gaps(one) if isinstance(one, int) else one for one in more)]
    labels = sorted({label for one in parts for label in one.labels})
    values = np.concatenate([_in_terms_of(labels, one) for one in parts])
    layer = Layer.of(values, first.categorical)
    return Layer(layer.codes, layer.levels, first.categorical, labels=tuple(labels))


def padded(values: Floats, size: int, value: float | None = None) -> Floats:
    """A map from before some sites were added, which get a `value`, or else its mean."""
    if not values.ndim or values.size >= size:
        return values
    return np.append(values, np.full(size - values.size, values.mean() if value is None else value))


def _gaps(count: int) -> Layer:
    return Layer(np.full(count, GAP, np.uint8), np.zeros(0))


def _in_terms_of(labels: list[str], layer: Layer) -> Floats:
    if not layer.labels:
        return layer.values()
    levels = np.searchsorted(labels, layer.labels)[layer.levels.astype(int)]
    return Layer(layer.codes, levels.astype(float)).values()
