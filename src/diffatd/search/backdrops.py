"""What was known of a search's places beforehand, as maps to draw under its marks."""

from collections.abc import Callable
from functools import partial

import numpy as np

from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.campaign.layers import Layer
from diffatd.search.search import Search
from diffatd.views.maps import Backdrop


def backdrops(search: Search) -> dict[str, Callable[[], Layer]]:
    """Its layers, and any maps of the hint, detection, cost and travel. Each is read if called."""
    record = search._record
    with record.lock:
        ledger, maps = record.ledger(), dict(record.maps)
        maps["hint"] = record.part(ledger.hint)[1].get("hint") if ledger.hint else None  # type: ignore[assignment]
        names = list(ledger.layers)
    given = {
        name: values for name, values in maps.items() if np.shape(values) == search.space.map_shape
    }
    own = {name: partial(Layer.of, values.ravel().astype(float)) for name, values in given.items()}
    return own | {name: partial(lambda name: record.problem().layers[name], name) for name in names}


def backdrop(search: Search, name: str) -> Backdrop:
    if not (known := backdrops(search)):
        raise InputError(f"There is no backdrop {name!r:.40}; this search has no layers or hint.")
    return Backdrop(known[one_of("backdrop", name, known)](), search.space.map_shape)
