"""Maps and areas that users give, by pixel or by cell, checked and brought onto the grid."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.disk.arrays import Arrays
from diffatd.errors import InputError, amount
from diffatd.formats.polygons import cells_under
from diffatd.grid import Cell, CellLike, Grid

Area = CellLike | Sequence[CellLike] | ArrayLike | Mapping[str, Any]


def search_maps(grid: Grid, hint: ArrayLike | None, cost: ArrayLike) -> Arrays:
    if np.isscalar(cost):
        maps = {"cost": np.array(amount("cost", cost))}
    else:
        maps = {"cost": cell_map("cost", cost, grid)}
        if np.isnan(maps["cost"]).any():
            raise InputError("cost holds NaN; give such cells any cost, and exclude them.")
    return maps if hint is None else maps | {"hint": cell_map("hint", hint, grid)}


def joint_hint(hints: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Their geometric mean, each on the scale of its own mean. No one's zero silences the rest."""
    if len(hints) == 1:
        return hints[0]
    ratios = (hint / np.nanmean(hint) if np.nansum(hint) else np.ones_like(hint) for hint in hints)
    return np.exp(np.mean([np.log(np.nan_to_num(ratio, nan=1) + 0.1) for ratio in ratios], axis=0))


def area_mask(area: Area, grid: Grid) -> NDArray[np.bool_]:
    """(rows, cols), true for each cell that the area covers even in part."""
    if isinstance(area, Mapping) or hasattr(area, "__geo_interface__"):
        return cells_under(area, grid)
    places: Any = area if isinstance(area, list | set) else [area]
    if all(isinstance(place, Cell | tuple) for place in places):
        mask = np.zeros((grid.rows, grid.cols), bool)
        for place in places:
            mask[tuple(grid.at(place))] = True
        return mask
    is_mask = type(area) is np.ndarray and area.dtype == bool
    covered = area if is_mask else _numbers("An area", area) != 0
    assert isinstance(covered, np.ndarray)
    return covered if _by_cell("The area's mask", covered, grid) else grid.means(covered) > 0


def cell_map(name: str, values: ArrayLike, grid: Grid) -> NDArray[np.float64]:
    """A read-only (rows, cols) copy. Pixels are averaged over each cell, leaving out NaN."""
    array = _numbers(name, values)
    by_cell = _by_cell(name, array, grid)
    if (wrong := (array < 0) | np.isinf(array)).any():
        place = divmod(int(wrong.argmax()), array.shape[1])
        raise InputError(
            f"{name} holds {array[place]:.4g} at {place}; its values must be finite and not "
            "negative, so clip or shift them."
        )
    if not by_cell:
        with np.errstate(invalid="ignore"):
            array = grid.means(np.nan_to_num(array)) / grid.means(~np.isnan(array))
    array.flags.writeable = False
    return array


def _by_cell(name: str, array: NDArray[Any], grid: Grid) -> bool:
    if array.shape not in ((grid.rows, grid.cols), grid.shape[:2]):
        raise InputError(
            f"{name} has shape {array.shape}; give one value for each cell, "
            f"{(grid.rows, grid.cols)}, or for each pixel, {grid.shape[:2]}."
        )
    return array.shape == (grid.rows, grid.cols)


def _numbers(name: str, values: Any) -> NDArray[np.float64]:
    try:
        return np.array(np.ma.asarray(values, dtype=np.float64).filled(np.nan))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, not {values!r:.60}.") from None
