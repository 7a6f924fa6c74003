"""What is known of every place beforehand, at one byte a place."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError

Codes = NDArray[np.uint8]
GAP = 255
SAMPLE = 2**16  # Places that the levels are chosen from.


@dataclass(frozen=True, eq=False)
class Layer:
    """Each place has the code of the nearest of at most 255 `levels`, or `GAP`."""

    codes: Codes
    levels: Floats
    """In rising order, and in the user's units."""
    categorical: bool = False
    texture: "Layer | None" = None
    """The standard deviation within each cell, of a layer that was given by pixel."""
    labels: tuple[str, ...] = ()
    """Of the categories, if they were given as text."""

    @classmethod
    def of(cls, values: Floats, categorical: bool = False) -> "Layer":
        """From flat values, with NaN for gaps."""
        known = ~np.isnan(values)
        if not known.any():
            raise InputError("It has nothing but gaps; check its no-data value and its position.")
        given = values[known]
        low, high = given.min(), given.max()
        if not (
            (given > low) & (given < high)
        ).any():  # Fingerprints have thousands of such layers.
            codes = np.where(known, values > low, np.uint8(GAP))
            return cls(codes, np.unique([low, high]).astype(np.float64), categorical)
        levels = np.unique(given) if categorical else _levels(given)
        if len(levels) > GAP:
            raise InputError(
                f"It has {len(levels):,} categories, and the limit is {GAP}; merge the rare ones, "
                "or do not call it categorical (if it replaces one that is, remove that first)."
            )
        codes = np.full(len(values), GAP, np.uint8)
        codes[known] = np.searchsorted(levels[:-1] + np.diff(levels) * 0.4999, given)
        return cls(codes, levels.astype(np.float64), categorical)

    def values(self) -> Floats:
        return np.pad(self.levels, (0, GAP + 1 - len(self.levels)), constant_values=np.nan)[
            self.codes
        ]

    def level(self, code: int) -> float | str:
        return self.labels[int(self.levels[code])] if self.labels else float(self.levels[code])

    def counts(self) -> NDArray[np.integer]:
        """Of the places at each level."""
        return np.bincount(self.codes, minlength=GAP + 1)[: len(self.levels)]


def _levels(values: Floats) -> Floats:
    """Half of them follow the ranks and half the range, so that neither bulk nor tails are lost."""
    sample = values[:: -(-len(values) // SAMPLE) | 1]
    distinct = np.unique(np.append(sample, [values.min(), values.max()])).astype(np.float64)
    if len(distinct) <= GAP:
        return distinct
    ranks = np.searchsorted(np.sort(sample), distinct) / len(sample)
    position = ranks + (distinct - distinct[0]) / (distinct[-1] - distinct[0])
    chosen = np.searchsorted(position, np.linspace(0, position[-1], GAP) - 1e-9)
    return distinct[np.unique(chosen)]
