"""What was known of a search's places beforehand, as maps to draw under its marks."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.campaign.layers import Layer
from diffatd.formats.scene import Scene
from diffatd.search.access import Recorded, reading
from diffatd.views.maps import Backdrop, ColourBackdrop


def backdrops(search: Recorded) -> dict[str, Callable[[], Layer]]:
    """Its layers, and any maps of the hint, detection, cost and travel. Each is read if called."""
    with reading(search) as now:
        shape, names = now.ledger.space.map_shape, list(now.ledger.layers)
        given = {name: values for name, values in now.maps.items() if np.shape(values) == shape}
    own = {name: partial(Layer.of, values.ravel().astype(float)) for name, values in given.items()}
    return own | {name: partial(lambda name: now.problem().layers[name], name) for name in names}


def colour_sets(search: Recorded) -> dict[str, list[str]]:
    """The layers that are a picture's red, green and blue, by the name of their backdrop."""
    with reading(search) as now:
        names, stems = list(now.ledger.layers), defaultdict[str, list[str]](list)
    for name in names:
        if match := re.fullmatch(r"(.*?)\.?(red|green|blue|(?<=\.)[123]|(?<=layer)\d+)", name):
            stems[match[1]].append(name)
    sets = {}
    for stem, bands in stems.items():
        named = [band for end in ("red", "green", "blue") for band in bands if band.endswith(end)]
        if len(bands := named or bands) == 3:
            sets[f"{stem} in colour".strip()] = bands
    return sets


def colour_scene(search: Recorded) -> Scene | None:
    """With a pixel for each cell."""
    for name in colour_sets(search):
        with reading(search) as now:
            shape = now.ledger.space.map_shape
        colours = backdrop(search, name).colours(np.arange(np.prod(shape)))
        return Scene(Path(name), colours.reshape(*shape, 3))
    return None


def backdrop(search: Recorded, name: str) -> Backdrop:
    if bands := colour_sets(search).get(name):
        with reading(search) as now:
            return ColourBackdrop(
                [now.layers()[band] for band in bands], now.ledger.space.map_shape
            )
    if not (known := backdrops(search)):
        raise InputError(f"There is no backdrop {name!r:.40}; this search has no layers or hint.")
    with reading(search) as now:
        return Backdrop(known[one_of("backdrop", name, known)](), now.ledger.space.map_shape)
