"""A suite from species records, as in the paper's appendix R: counts in squares of five degrees."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import InputError
from diffatd.bench.preparation import Piece
from diffatd.formats.occurrences import Occurrences, blurred, read_occurrences
from diffatd.formats.regions import REGION_DEGREES, REGION_SIDE, corners, for_regions, region

CELL = 2
OCCUPIED = 20  # Cells with a record, for a region to be worth searching.
TRAINING = 500


def region_pieces(
    downloads: Sequence[Path], species: Sequence[str], random: int | None, hints: bool, seed: int
) -> Iterator[Piece]:
    """The squares of a lattice, or `random` ones. Priors and hints see only the other species."""
    everything = _joined([read_occurrences(path) for path in downloads])
    wanted, missing = [], []
    for path in downloads:
        try:
            wanted.append(read_occurrences(path, species=species))
        except InputError as error:  # Having read whole, it can only lack the species.
            missing.append(error)
    if not wanted:
        raise missing[0]
    target = _joined(wanted)
    if random:
        squares = corners(target, 20 * random, seed)
    else:
        places = np.stack([target.lon, target.lat], 1) // REGION_DEGREES
        squares = np.unique(places[:, ::-1], axis=0)[:, ::-1] * REGION_DEGREES
    kept = 0
    for corner in squares:
        counts = region(target, corner)
        if np.count_nonzero(_cells(counts)) >= OCCUPIED and kept != random:
            kept += 1
            hint = blurred(_cells(region(everything, corner) - counts)).astype(np.float32)
            name = f"{kept:04}_{corner[1]:+.2f}{corner[0]:+.2f}"
            yield Piece(name, counts, counts > 0, hint if hints else None)
    if not kept:
        raise InputError(
            f"No square of {REGION_DEGREES} degrees has records of {', '.join(species)} in "
            f"{OCCUPIED} cells; download more, or choose a commoner species."
        )
    for number, corner in enumerate(corners(everything, TRAINING, seed)):
        if (others := region(everything, corner) - region(target, corner)).any():
            yield Piece(f"{number:04}", others)


def _joined(parts: Sequence[Occurrences]) -> Occurrences:
    columns = zip(*((part.lon, part.lat, part.uncertainty) for part in parts), strict=True)
    lon, lat, uncertainty = map(np.concatenate, columns)
    return for_regions(Occurrences(lon, lat, uncertainty, {}))


def _cells(counts: NDArray[np.uint16]) -> NDArray[np.int64]:
    return counts.reshape(REGION_SIDE // CELL, CELL, -1, CELL).sum((1, 3))
