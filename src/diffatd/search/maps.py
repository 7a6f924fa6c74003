"""Maps and areas that users give, by pixel or by cell, checked and brought onto the grid."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.base.checks import amount
from diffatd.base.errors import InputError
from diffatd.base.extras import need
from diffatd.base.packing import Arrays
from diffatd.campaign.detection import MAP
from diffatd.campaign.settings import Settings
from diffatd.formats import polygons
from diffatd.formats.polygons import cells_under
from diffatd.space.grid import Cell, Grid
from diffatd.space.ground import MAX_TABLE, MAX_TERRAIN
from diffatd.space.sites import Site, Sites
from diffatd.space.space import Space, Spot, Where, grid_of, named

Area = Where | Sequence[Where] | ArrayLike | Mapping[str, Any]


def search_maps(
    settings: Settings, hint: ArrayLike | None, cost: ArrayLike, detection: Any, travel: Any
) -> Arrays:
    space = settings.space
    maps = {"cost": cost_map(cost, space)}
    if settings.ground:
        maps["travel"] = travel_map(travel, space)
    if settings.detection == MAP:
        chances = maps["detection"] = cell_map("detection", detection, space)
        for index in np.flatnonzero(~((chances > 0) & (chances <= 1)))[:1].tolist():
            raise InputError(
                f"detection is {chances.flat[index]:g} at {named(space.from_index(index))}, and "
                "must be above 0 and at most 1; if nothing can be seen, give any and exclude it."
            )
    return maps if hint is None else maps | {"hint": hint_map(hint, settings)}


def cost_map(cost: ArrayLike, space: Space) -> NDArray[np.float64]:
    """With no axes, if it is one number."""
    if np.isscalar(cost):
        return np.array(amount("cost", cost))
    if np.isnan(costs := cell_map("cost", cost, space)).any():
        raise InputError("cost holds NaN; give such cells any cost, and exclude them.")
    return costs


def travel_map(travel: ArrayLike, space: Space) -> NDArray[np.float64]:
    if space.has_ground:
        _check_terrain(space)
        prices = cell_map("travel", travel, space)
        if np.isnan(prices).all():
            raise InputError("travel holds nothing but NaN, so no cell could be crossed.")
        return prices
    if np.shape(travel) != (space.size, space.size) or space.size > MAX_TABLE:
        raise InputError(
            f"travel has shape {np.shape(travel)}; give a row and a column for each of the "
            f"{space.size:,} sites. A table takes at most {MAX_TABLE:,}."
        )
    table = np.nan_to_num(_numbers("travel", travel), nan=np.inf, posinf=np.inf)
    if (table < 0).any():
        raise InputError(f"travel holds {table.min():g}; its costs must not be negative.")
    np.fill_diagonal(table, 0)
    return table


def unpriced(maps: Arrays, space: Space) -> NDArray[np.bool_]:
    """The cells for which a map of travel has no price. They are always barriers."""
    by_map = space.has_ground and "travel" in maps
    return np.isnan(maps["travel"]) if by_map else np.zeros(space.map_shape, bool)


def barrier_mask(area: Area | None, space: Space) -> NDArray[np.bool_]:
    if not space.has_ground:
        raise InputError(
            "Barriers need a grid. For sites, give `travel` as a table of costs, with infinity or "
            "a blank where there is no direct way."
        )
    _check_terrain(space)
    return np.zeros(space.map_shape, bool) if area is None else area_mask(area, space)


def _check_terrain(grid: Space) -> None:
    if grid.size > MAX_TERRAIN:
        raise InputError(
            f"Barriers and maps of travel take at most {MAX_TERRAIN:,} cells, and the grid has "
            f"{grid.size:,}; use larger cells."
        )


def hint_map(hint: ArrayLike, settings: Settings, revised: bool = False) -> NDArray[np.float64]:
    space, values = settings.space, cell_map("hint", hint, settings.space)
    if not settings.n_targets:
        return values
    if not np.nansum(values):
        raise InputError("The hint gives the target no chance anywhere; give its probabilities.")
    given = _numbers("hint", hint)
    marked = given[given > 0]
    # A first map may spread the chance evenly over an area. A later one like that is a clue.
    is_area = marked.min() == marked.max() >= 1 and marked.size < given.size
    if is_area and (revised or np.asarray(hint).dtype == bool):
        raise no_chances("A mask")
    if given.shape == space.map_shape:
        return values
    sums = grid_of(space).sums(np.nan_to_num(given))  # Probabilities add up.
    return np.where(np.isnan(values), np.nan, sums)


def no_chances(what: str) -> InputError:
    return InputError(
        f"{what} is no map of chances: as one target's hint, it would rule out everywhere else. "
        "Give the probability of every place; for a clue, use `add_clue` (diffatd clue)."
    )


def joint_hint(hints: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Their geometric mean, each on the scale of its own mean. No one's zero silences the rest."""
    if len(hints) == 1:
        return hints[0]
    ratios = (hint / np.nanmean(hint) if np.nansum(hint) else np.ones_like(hint) for hint in hints)
    return np.exp(np.mean([np.log(np.nan_to_num(ratio, nan=1) + 0.1) for ratio in ratios], axis=0))


def places_in(given: Any, space: Space) -> list[Spot]:
    """One place or several, each once."""
    listed = [given] if isinstance(given, Spot | str) or not np.iterable(given) else list(given)
    pair = listed and space.has_ground and all(isinstance(index, Integral) for index in listed)
    return list(dict.fromkeys(map(space.at, [tuple(listed)] if pair else listed)))


def area_mask(area: Area, space: Space) -> NDArray[np.bool_]:
    """(rows, cols), true for each cell that the area covers even in part."""
    if isinstance(area, Mapping) or hasattr(area, "__geo_interface__"):
        return cells_under(area, space) if isinstance(space, Grid) else _sites_under(area, space)
    places: Any = area if isinstance(area, list | set) else [area]
    names = Cell | tuple if space.has_ground else Site | str | Integral
    if all(isinstance(place, names) and not isinstance(place, bool) for place in places):
        mask = np.zeros(space.map_shape, bool)
        mask.flat[[space.at(place).index for place in places]] = True
        return mask
    if (
        not space.has_ground
        and np.asarray(area).dtype.kind in "iuU"
        and np.asarray(area).shape != space.map_shape
    ):
        return area_mask(np.ravel(np.asarray(area)).tolist(), space)
    is_mask = type(area) is np.ndarray and area.dtype == bool
    covered = area if is_mask else _numbers("An area", area) != 0
    assert isinstance(covered, np.ndarray)
    return (
        covered
        if _by_cell("The area's mask", covered, space)
        else grid_of(space).means(covered) > 0
    )


def cell_map(name: str, values: ArrayLike, space: Space) -> NDArray[np.float64]:
    """A read-only (rows, cols) copy. Pixels are averaged over each cell, leaving out NaN."""
    array = _numbers(name, values)
    by_cell = _by_cell(name, array, space)
    if (wrong := (array < 0) | np.isinf(array)).any():
        place = tuple(map(int, np.unravel_index(wrong.argmax(), array.shape)))
        raise InputError(
            f"{name} holds {array[place]:.4g} at {place}; its values must be finite and not "
            "negative, so clip or shift them."
        )
    if not by_cell:
        with np.errstate(invalid="ignore"):
            array = grid_of(space).means(np.nan_to_num(array)) / grid_of(space).means(
                ~np.isnan(array)
            )
    array.flags.writeable = False
    return array


def shapes_of(space: Space) -> tuple[list[tuple[int, ...]], str]:
    """The shapes that a map may have, and a remedy that names them."""
    remedy = f"give one value for each {space.noun}, {space.map_shape}"
    if not isinstance(space, Grid) or space.cell == (1, 1):
        return [space.map_shape], remedy
    return [space.map_shape, space.shape[:2]], f"{remedy}, or for each pixel, {space.shape[:2]}"


def _by_cell(name: str, array: NDArray[Any], space: Space) -> bool:
    shapes, remedy = shapes_of(space)
    if array.shape not in shapes:
        raise InputError(f"{name} has shape {array.shape}; {remedy}.")
    return array.shape == space.map_shape


def _sites_under(area: Any, space: Space) -> NDArray[np.bool_]:
    """Polygons are in degrees for sites on the Earth, and otherwise in the sites' own x and y."""
    assert isinstance(space, Sites)
    if space.positions is None or space.positions.shape[1] < 2:
        raise InputError("Polygons need sites with at least two coordinates; give a list of sites.")
    shapes, (x, y) = polygons.shapes_of(area), space.positions.T[:2]
    turns = (-360, 0, 360) if space.on_earth else (0,)
    return np.any([need("shapely").intersects_xy(shapes, x + turn, y) for turn in turns], axis=0)


def _numbers(name: str, values: Any) -> NDArray[np.float64]:
    try:
        return np.array(np.ma.asarray(values, dtype=np.float64).filled(np.nan))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, not {values!r:.60}.") from None
