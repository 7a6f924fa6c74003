"""Where a scene's pixels lie on an instrument's stage."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from diffatd.base.errors import InputError

MICRONS = {"pm": 1e-6, "å": 1e-4, "nm": 1e-3, "um": 1, "mm": 1e3, "cm": 1e4, "m": 1e6, "in": 25400}
MICRONS |= {"dm": 1e5, "km": 1e9, "thou": 25.4}
SPELLINGS = {"µm": "um", "μm": "um", "micron": "um", "microns": "um", "inch": "in"}
SPELLINGS |= {"angstrom": "å", "angstroms": "å"} | {
    f"{prefix}met{ending}": unit
    for prefix, unit in {"nano": "nm", "micro": "um", "milli": "mm", "centi": "cm", "": "m"}.items()
    for ending in ("er", "re", "ers", "res")
}


@dataclass(frozen=True, init=False)
class Stage:
    """Gives each cell a position, with x along the columns and y down the rows.

    Args:
        pixel: A pixel's size: one number, or its x and y. A negative one runs against the scene.
        origin: The x and y of the scene's top left corner.
        unit: Of both. It may be any word, such as `"deg"`.
    """

    pixel: tuple[float, float]
    origin: tuple[float, float]
    unit: str

    def __init__(
        self, pixel: float | Sequence[float], origin: Sequence[float] = (0, 0), unit: str = "um"
    ) -> None:
        sides = _pair("pixel", pixel if np.ndim(pixel) else (pixel, pixel))
        if not all(sides):
            raise InputError("A pixel cannot have a size of 0; give its size in the stage's unit.")
        if not isinstance(unit, str) or not 0 < len(unit) <= 20:
            raise InputError(f"unit must be a short word such as 'um', not {unit!r:.40}.")
        object.__setattr__(self, "pixel", sides)
        object.__setattr__(self, "origin", _pair("origin", origin))
        object.__setattr__(self, "unit", SPELLINGS.get(unit.lower(), unit))

    def position(self, row: float, col: float) -> tuple[float, float]:
        """Of a point given in pixels, without the digits that rounding errors add."""
        x, y = (
            round(start + side * at, 6 - math.floor(math.log10(abs(side))))
            for start, side, at in zip(self.origin, self.pixel, (col, row), strict=True)
        )
        return x, y

    def pixel_at(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Row and column."""
        return (y - self.origin[1]) / self.pixel[1], (x - self.origin[0]) / self.pixel[0]

    def pixels(self, length: str) -> tuple[int, int]:
        """How many rows and columns come nearest to a length such as `"2um"`."""
        match = re.fullmatch(r"\s*(\d{0,12}\.?\d{1,12})\s*(\D+?)\s*", length)
        if not match:
            raise InputError(f"{length!r:.40} is not a length; write it like 2{self.unit}.")
        size = convert(float(match[1]), match[2], self.unit)
        cols, rows = (round(min(size / abs(side), 2**31)) for side in self.pixel)
        if not (rows and cols):
            raise InputError(
                f"A pixel is {max(map(abs, self.pixel)):.4g} {self.unit} across; choose a cell at "
                "least that large."
            )
        return rows, cols


def convert(length: float, unit: str, wanted: str) -> float:
    given, to = (SPELLINGS.get(name.lower(), name.lower()) for name in (unit, wanted))
    if given == to:
        return length
    if given not in MICRONS or to not in MICRONS:
        raise InputError(f"Cannot convert {unit} to the stage's unit; give lengths in {wanted}.")
    return length * MICRONS[given] / MICRONS[to]


def _pair(name: str, given: Any) -> tuple[float, float]:
    try:
        x, y = map(float, given)
    except (TypeError, ValueError):
        x = y = math.nan
    if not abs(x) + abs(y) < 1e100:
        raise InputError(f"{name} must be two finite numbers, x and y, not {given!r:.40}.")
    return x, y
