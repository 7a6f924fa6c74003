"""Maps that users give, by pixel or by cell, checked and brought onto the grid."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.errors import InputError
from diffatd.grid import Grid


def cell_map(name: str, values: ArrayLike, grid: Grid) -> NDArray[np.float64]:
    """A read-only (rows, cols) copy. Pixels are averaged over each cell, leaving out NaN."""
    array = _numbers(name, values)
    if array.shape not in ((grid.rows, grid.cols), grid.shape[:2]):
        raise InputError(
            f"{name} has shape {array.shape}; give one value for each cell, "
            f"{(grid.rows, grid.cols)}, or for each pixel, {grid.shape[:2]}."
        )
    if (wrong := np.argwhere((array < 0) | np.isinf(array))).size:
        place = tuple(wrong[0].tolist())
        raise InputError(
            f"{name} holds {array[place]} at {place}; its values must be finite and not negative."
        )
    if array.shape != (grid.rows, grid.cols):
        with np.errstate(invalid="ignore"):
            array = grid.means(np.nan_to_num(array)) / grid.means(~np.isnan(array))
    array.flags.writeable = False
    return array


def _numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    try:
        return np.array(np.ma.asarray(values, dtype=np.float64).filled(np.nan))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, not {values!r:.60}.") from None
