"""`new`: start a search in a file."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import diffatd
from diffatd.cli import inputs
from diffatd.cli import options as o
from diffatd.cli.status import summary
from diffatd.errors import InputError


def new(
    file: o.File,
    budget: o.Budget,
    shape: Annotated[
        str | None, Option(metavar="HxW[xC]", help="The scene's height, width and channels.")
    ] = None,
    scene: Annotated[
        Path | None, Option(help="An image to take the shape, map position and no-data from.")
    ] = None,
    area: Annotated[
        str | None, Option(help="WEST,SOUTH,EAST,NORTH in degrees, or a file of polygons.")
    ] = None,
    cell: o.CellSize = "1",
    slice: o.Slice = None,
    policy: o.PolicyName = "auto",
    prior: o.PriorName = None,
    outcomes: Annotated[str, Option(help="share (0 to 1) or count.")] = "share",
    hint: Annotated[
        list[Path] | None,
        Option(
            help="Where the target is likelier: a map, polygons or species records. Repeatable."
        ),
    ] = None,
    species: o.Species = None,
    exclude: Annotated[
        list[Path] | None, Option(help="A mask or polygons never to suggest. Repeatable.")
    ] = None,
    cost: Annotated[
        str | None, Option(help="The cost of a measurement: a number or a map.")
    ] = None,
    travel: Annotated[
        float | None, Option(help="The cost of a straight km on a map, or else of a cell's width.")
    ] = None,
    cost_budget: Annotated[float | None, Option(help="A limit on the total cost.")] = None,
    start: Annotated[
        list[str] | None, Option(metavar="[TEAM=]ROW,COL", help="A start point. Repeatable.")
    ] = None,
    start_lonlat: Annotated[
        list[str] | None, Option(metavar="[TEAM=]LON,LAT", help="A start point on the map.")
    ] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Start a search in a new file. An existing file is never overwritten.

    \b
    Examples:
      diffatd new run.atd --shape 40x60 --cell 1 --budget 50
      diffatd new bees.atd --area park.geojson --cell 500m --budget 60 --hint gbif.zip
      diffatd new site.atd --scene site.tif --cell 16 --budget 80 --travel 2 --start A=0,0
    """
    import numpy as np

    from diffatd.campaign.maps import area_mask
    from diffatd.disk.files import check_new

    check_new(file)
    learnt = diffatd.load_prior(prior) if prior else None
    grid, closed = _grid(shape, scene, area, inputs.cell_size(cell), slice)
    for path in exclude or []:
        closed = closed | inputs.area_mask(path, grid)
    prices: Any = cost
    if cost is not None:
        try:
            prices = float(cost)
        except ValueError:
            prices = diffatd.read_map(cost, grid)
            closed = closed | area_mask(np.isnan(prices), grid)  # No price means no access.
            prices = np.nan_to_num(prices, nan=np.nan_to_num(prices).max())
    search = diffatd.Search(
        grid=grid,
        budget=budget,
        prior=learnt,
        policy=policy,
        hint=inputs.hint_map(hint or [], grid, species or []),
        outcomes=outcomes,
        exclude=closed,
        cost=prices,
        travel=travel,
        cost_budget=cost_budget,
        start=_starts(grid, start or [], start_lonlat or []),
        seed=seed,
        path=file,
    )
    data, text = summary(search)
    if grid.on_earth:  # So that an area given with latitude first is noticed.
        lon, lat = grid.lonlat((grid.rows // 2, grid.cols // 2))
        north, east = "S" if lat < 0 else "N", "W" if lon < 0 else "E"
        text = f"Centre: {abs(lat):.3f} {north}, {abs(lon):.3f} {east}\n{text}"
    o.say(as_json, data, f"Made {file}.\n{text}")


def _grid(
    shape: str | None, image: Path | None, area: str | None, cell: Any, index: int | None
) -> tuple["diffatd.Grid", Any]:
    """The grid, and the cells that lie outside the area or have no data."""
    import numpy as np

    from diffatd.formats.polygons import cells_under

    if sum(given is not None for given in (shape, image, area)) != 1:
        raise InputError("Give one of --shape, --scene and --area.")
    if image is not None:
        scene = diffatd.read_scene(image, slice=index)
        grid = diffatd.scene_grid(scene, cell)
        return grid, scene.empty_cells(grid)
    if area is not None:
        if not isinstance(cell, str):
            raise InputError("With --area, give --cell as a length, such as 500m.")
        outline = inputs.survey_area(area)
        grid = diffatd.area_grid(outline, cell)
        return grid, ~cells_under(outline, grid)
    if isinstance(cell, str):
        raise InputError(f"--cell {cell} needs a map; give --area or --scene, or a size in pixels.")
    grid = diffatd.Grid(inputs.sides(shape or ""), cell)
    return grid, np.zeros((grid.rows, grid.cols), bool)


def _starts(grid: "diffatd.Grid", by_cell: list[str], by_lonlat: list[str]) -> Any:
    starts = {}
    for texts, form in ((by_cell, "ROW,COL"), (by_lonlat, "LON,LAT")):
        for team, _, point in (text.rpartition("=") for text in texts):
            first, second = inputs.numbers(point, form)
            if (team or None) in starts:
                raise InputError(f"Two start points are for {team or 'no team'}; name each team.")
            if form == "LON,LAT":
                starts[team or None] = grid.locate(lon=first, lat=second)
            else:
                row, col = (int(n) if n % 1 == 0 else n for n in (first, second))
                starts[team or None] = grid.at((row, col))  # type: ignore[arg-type]
    return starts or None
