"""From command-line options to where one can measure: a grid, or a list of sites."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import diffatd
from diffatd.base.errors import InputError, naming
from diffatd.cli import parsing

if TYPE_CHECKING:
    from diffatd import Grid, Sites, Stage


def grid_from(
    shape: str | None,
    image: Path | None,
    area: str | None,
    cell: Any,
    index: int | None,
    nodata: float | None,
    stage_options: tuple[str | None, str | None],
) -> tuple["Grid", Any]:
    """The grid, and the cells that lie outside the area or have no data."""
    import numpy as np

    from diffatd.formats.polygons import cells_under

    if image is not None:
        scene = diffatd.read_scene(image, slice=index, nodata=nodata)
        scene.stage = _stage(*stage_options, scene.stage)
        grid = diffatd.scene_grid(scene, cell)
        return grid, parsing.cells_without_data(scene, grid)
    if area is not None:
        if not isinstance(cell, str) or any(stage_options):
            raise InputError("With --area, give --cell as a length, such as 500m, and no --pixel.")
        outline = parsing.survey_area(area)
        grid = diffatd.area_grid(outline, cell)
        return grid, ~cells_under(outline, grid)
    stage = _stage(*stage_options, None)
    if isinstance(cell, str) and not stage:
        raise InputError(
            f"--cell {cell} needs a map or a stage; give --area, --scene or --pixel, or a size in "
            "pixels."
        )
    grid = diffatd.Grid(parsing.sides(shape or ""), cell, stage=stage)
    return grid, np.zeros(grid.map_shape, bool)


def _stage(pixel: str | None, origin: str | None, known: "Stage | None") -> "Stage | None":
    """What is given overrides what the scene's file says, and the rest stays."""
    from diffatd.space.stage import convert

    if pixel is not None:
        if not (match := re.fullmatch(r"(.*\d)\s*(\D+)", pixel)):
            raise InputError(f"--pixel {pixel} has no unit; write it like 0.5um or 0.5,-0.5um.")
        sides = parsing.numbers(match[1], "X,Y" if "," in pixel else "SIZE")
        corner = [0.0, 0.0]
        if known and origin is None and any(known.origin):
            with naming("The scene's origin cannot be kept, so give --origin too"):
                corner = [convert(at, known.unit, match[2]) for at in known.origin]
        known = diffatd.Stage((sides * 2)[:2], corner, match[2])
    if origin is not None:
        if known is None:
            raise InputError("--origin needs the size of a pixel; give --pixel, such as 0.5um.")
        known = diffatd.Stage(known.pixel, parsing.numbers(origin, "X,Y"), known.unit)
    return known


def starts(space: "Grid | Sites", by_name: list[str], by_lonlat: list[str]) -> Any:
    found = {}
    for texts, on_map in ((by_name, False), (by_lonlat, True)):
        for team, _, point in (text.rpartition("=") for text in texts):
            if (team or None) in found:
                raise InputError(f"Two start points are for {team or 'no team'}; name each team.")
            found[team or None] = _start(space, point, on_map)
    return found or None


def _start(space: "Grid | Sites", point: str, on_map: bool) -> Any:
    if isinstance(space, diffatd.Sites):
        if on_map:
            raise InputError("Travel starts from a site; give its id with --start.")
        return space.at(point)
    first, second = parsing.numbers(point, "LON,LAT" if on_map else "ROW,COL")
    if on_map:
        return space.locate(lon=first, lat=second)
    row, col = (int(n) if n % 1 == 0 else n for n in (first, second))
    return space.at((row, col))  # type: ignore[arg-type]
