"""Which places barriers cut off."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from diffatd.base.arrays import Ints, Mask
from diffatd.space.space import Space, Spot


class Blocking(NamedTuple):
    number: int
    """Of the event that set the barriers."""
    barriers: Mask
    unreachable: Mask
    """With the barriers themselves."""


def regions_of(space: Space, barriers: Mask) -> Ints:
    """A way joins the places that have the same number. Barriers have 0."""
    if len(space.map_shape) == 1:
        return (~barriers).astype(np.intp)
    from scipy.ndimage import label  # Recording a measurement should not have to load SciPy.

    # No path cuts a corner, so cells are joined only by their sides.
    return label(~barriers.reshape(space.map_shape))[0].ravel()


def cut_off(regions: Ints, origins: Iterable[Spot]) -> Mask:
    """The barriers, and all that no way leads to from any of the origins, if there are any."""
    open_to = [region for spot in origins if (region := regions[spot.index])]
    return ~np.isin(regions, open_to) if open_to else regions == 0
