"""What was known of a search's places beforehand, as maps to draw under its marks."""

from collections.abc import Callable
from functools import partial

import numpy as np

from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.campaign.layers import Layer
from diffatd.search.access import Recorded, reading
from diffatd.views.maps import Backdrop


def backdrops(search: Recorded) -> dict[str, Callable[[], Layer]]:
    """Its layers, and any maps of the hint, detection, cost and travel. Each is read if called."""
    with reading(search) as now:
        shape, names = now.ledger.space.map_shape, list(now.ledger.layers)
        given = {name: values for name, values in now.maps.items() if np.shape(values) == shape}
    own = {name: partial(Layer.of, values.ravel().astype(float)) for name, values in given.items()}
    return own | {name: partial(lambda name: now.problem().layers[name], name) for name in names}


def backdrop(search: Recorded, name: str) -> Backdrop:
    if not (known := backdrops(search)):
        raise InputError(f"There is no backdrop {name!r:.40}; this search has no layers or hint.")
    with reading(search) as now:
        return Backdrop(known[one_of("backdrop", name, known)](), now.ledger.space.map_shape)
