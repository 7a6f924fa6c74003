"""Species records as scenes of counts, in squares of five degrees (the paper's appendix R)."""

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import InputError
from diffatd.formats.occurrences import Occurrences, sharper_than

REGION_SIDE, REGION_DEGREES, METRES_A_DEGREE = 64, 5, 111_000


def for_regions(records: Occurrences) -> Occurrences:
    """Those sharp enough for a search of regions, whose cells are two pixels a side."""
    return sharper_than(records, 2 * REGION_DEGREES / REGION_SIDE * METRES_A_DEGREE)


def regions(records: Occurrences, count: int, seed: int) -> NDArray[np.uint16]:
    """Training scenes (count, 64, 64), as in the paper's appendix R."""
    return np.stack([region(records, corner) for corner in corners(records, count, seed)])


def corners(records: Occurrences, count: int, seed: int) -> NDArray[np.float64]:
    """West and south of regions placed at random, each holding at least one record."""
    if not len(records.lon):
        raise InputError(f"There is no usable record to make scenes from ({records}).")
    rng, pixel = np.random.default_rng(seed), REGION_DEGREES / REGION_SIDE
    # Around occupied places and not records, so that cities do not take them all.
    places = np.unique(np.stack([records.lon, records.lat], 1) // pixel, axis=0)
    return (rng.choice(places, count) - rng.integers(REGION_SIDE, size=(count, 2))) * pixel


def region(records: Occurrences, corner: NDArray[np.float64]) -> NDArray[np.uint16]:
    """The counts in a square of five degrees, north up."""
    west, south = corner
    box = [(south, south + REGION_DEGREES), (west, west + REGION_DEGREES)]
    near = (records.lat >= south) & (records.lat <= south + REGION_DEGREES)
    counts = np.histogram2d(records.lat[near], records.lon[near], REGION_SIDE, box)[0]
    return counts[::-1].clip(0, 65535).astype(np.uint16)
