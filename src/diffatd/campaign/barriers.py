"""Which places barriers cut off."""

from collections.abc import Iterable

import numpy as np

from diffatd.base.arrays import Mask
from diffatd.space.space import Space, Spot


def cut_off(space: Space, barriers: Mask, origins: Iterable[Spot]) -> Mask:
    """The barriers, and all that no way leads to from any of the origins, if there are any."""
    places = [spot.index for spot in origins if not barriers[spot.index]]
    if not (places and barriers.any() and len(space.map_shape) == 2):
        return barriers
    from scipy.ndimage import label  # Recording a measurement should not have to load SciPy.

    # No path cuts a corner, so cells are joined only by their sides.
    regions = label(~barriers.reshape(space.map_shape))[0].ravel()
    return ~np.isin(regions, regions[places])
