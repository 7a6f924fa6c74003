"""`new`: start a search in a file."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import diffatd
from diffatd.base.errors import DiffATDError, InputError
from diffatd.cli import aims, parsing, spaces
from diffatd.cli import options as o
from diffatd.cli.status import summary


def new(
    file: o.File,
    budget: o.Budget,
    shape: Annotated[
        str | None, Option(metavar="HxW[xC]", help="The scene's height, width and channels.")
    ] = None,
    scene: Annotated[
        Path | None, Option(help="An image to take the shape, position and no-data from.")
    ] = None,
    area: Annotated[
        str | None, Option(help="WEST,SOUTH,EAST,NORTH in degrees, or a file of polygons.")
    ] = None,
    sites: o.SitesFile = None,
    pictures: Annotated[
        Path | None, Option(help="A folder of pictures: the sites, or those that --sites names.")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="The network for pictures: a model on the hub, or its folder.")
    ] = None,
    like: Annotated[
        list[str] | None,
        Option(help="An example of what is sought: a SMILES or a picture. Repeatable."),
    ] = None,
    cell: o.CellSize = "1",
    slice: o.Slice = None,
    nodata: o.Nodata = None,
    pixel: Annotated[
        str | None, Option(help="A pixel's size on a stage, such as 0.5um or 0.5,-0.5um.")
    ] = None,
    origin: Annotated[
        str | None, Option(metavar="X,Y", help="The stage position of the top left corner.")
    ] = None,
    id: o.IdColumn = None,
    coordinates: o.Coordinates = None,
    smiles: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column of SMILES, if it is not found. Repeatable."),
    ] = None,
    feature: o.Features = None,
    ignore: o.Ignore = None,
    results: o.Results = None,
    layer: o.Layers = None,
    categorical: o.Categorical = None,
    earlier: Annotated[
        list[Path] | None, Option(help="A search with the same layers, to learn from. Repeatable.")
    ] = None,
    policy: o.PolicyName = "auto",
    prior: o.PriorName = None,
    outcomes: Annotated[
        list[str] | None,
        Option(
            help="share (0 to 1; the default), count, or value (any number). Or name several, as "
            "in yield=value,purity=value or frog,newt=count."
        ),
    ] = None,
    goal: o.Goal = None,
    threshold: o.Threshold = None,
    hint: o.Hints = None,
    species: o.Species = None,
    detection: Annotated[
        str | None,
        Option(help="The chance that a visit sees the target: a number, map, column or 'unknown'."),
    ] = None,
    n_targets: Annotated[
        int | None, Option(help="1 for exactly one target, whose probability map is --hint.")
    ] = None,
    drift: o.Drift = None,
    spread: o.Spread = None,
    walker: o.Walker = None,
    since: o.Since = None,
    audit: Annotated[
        bool, Option("--audit", help="Spend 30% of the budget on showing how much is left.")
    ] = False,
    exclude: Annotated[
        list[str] | None,
        Option(help="Never to suggest: a mask, polygons or WEST,SOUTH,EAST,NORTH. Repeatable."),
    ] = None,
    barrier: o.Barriers = None,
    cost: o.Costs = None,
    travel: o.Travel = None,
    cost_budget: Annotated[float | None, Option(help="A limit on the total cost.")] = None,
    start: o.Starts = None,
    start_lonlat: o.StartsOnMap = None,
    seed: o.Seed = 0,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Start a search in a new file. An existing file is never overwritten.

    \b
    Examples:
      diffatd new run.atd --shape 40x60 --cell 1 --budget 50
      diffatd new bees.atd --area park.geojson --cell 500m --budget 60 --layer habitat.tif
      diffatd new scan.atd --scene stem.tif --layer stem.tif --cell 2nm --budget 80 --outcomes value
      diffatd new ponds.atd --sites ponds.csv --id pond --budget 50 --outcomes count
      diffatd new lib.atd --sites library.csv --budget 384 --outcomes value
      diffatd new runs.atd --sites runs.csv --budget 96 --outcomes yield,impurity=value \\
          --goal yield=high,impurity=low
      diffatd new planes.atd --pictures tiles/ --like plane.png --budget 200
      diffatd new newts.atd --sites ponds.csv --budget 200 --detection 0.4 --audit
      diffatd new walker.atd --scene poa.tif --hint poa.tif --n-targets 1 --budget 300
    """
    from diffatd.base.files import check_new
    from diffatd.cli.maps import Maps
    from diffatd.search.lists import record_columns
    from diffatd.search.looks import SceneFile, keep_scene

    check_new(file)
    if sum(given is not None for given in (shape, scene, area, sites or pictures)) != 1:
        raise InputError("Give one of --shape, --scene and --area, or --sites or --pictures.")
    learnt, labelled = diffatd.load_prior(prior) if prior else None, categorical or []
    kinds = aims.outcomes(outcomes)
    about, told, price = dict[str, Any](), "", None
    if sites is None and pictures is None:
        if any((id, coordinates, feature, ignore, results, smiles, like, encoder)):
            raise InputError(
                "--id, --coordinates, --feature, --ignore, --results, --smiles, --like and "
                "--encoder are for --sites or --pictures."
            )
        size = parsing.cell_size(cell)
        grid, closed = spaces.grid_from(shape, scene, area, size, slice, nodata, (pixel, origin))
        maps, where = Maps(grid, nodata, encoding=encoding), dict[str, Any](grid=grid)
    else:
        from diffatd.cli.listing import listing_from
        from diffatd.formats.tables.roles import Choice

        if cell != "1" or pixel or origin:
            raise InputError("--cell, --pixel and --origin are for a grid, not for --sites.")
        chosen = parsing.names(coordinates), tuple(feature or ()), labelled, tuple(ignore or ())
        measured = (*(results or ()), *(kinds if isinstance(kinds, dict) and sites else ()))
        listing = listing_from(
            sites,
            pictures,
            Choice(id, *chosen, tuple(smiles or ()), measured),
            maps=[str(name) for name in (*(hint or []), cost, detection) if name],
            layered=bool(layer),
            encoder=encoder,
            encoding=encoding,
        )
        table, told, price = listing.table, listing.text(), listing.price and listing.price[1]
        labelled = [name for name in labelled if not table or (layer and name not in table)]
        maps, where = Maps(listing.sites, nodata, table, encoding), {"sites": listing.sites}
        about, closed = {"columns": asdict(listing.roles)} if listing.roles else {}, False
    for path in exclude or []:
        closed = closed | maps.area(path)
    prices, unpriced = (price, False) if cost is None else maps.cost(cost)
    chances, unseen = maps.detection(detection)
    speeds = maps.travel(travel)
    layers, paletted = maps.layers(layer or [], labelled)
    search = diffatd.Search(
        **where,
        budget=budget,
        prior=learnt,
        policy=parsing.policy(policy),
        hint=maps.hint(hint or [], species or [], bool(n_targets), like or []),
        layers=layers,
        categorical=[*labelled, *paletted],
        outcomes=kinds,
        goal=aims.goal(goal) or "high",
        threshold=aims.threshold(threshold),
        earlier=earlier or [],
        detection=chances,
        n_targets=n_targets,
        motion=maps.motion(None, drift, spread, walker, since),
        audit=audit,
        exclude=None if (shut := closed | unpriced | unseen) is False else shut,
        cost=prices,
        travel=speeds,
        barriers=maps.barriers(barrier or []),
        cost_budget=cost_budget,
        start=spaces.starts(maps.space, start or [], start_lonlat or []),
        seed=seed,
        path=file,
    )
    if scene:
        keep_scene(search, SceneFile(str(scene.absolute()), slice, nodata))
    if results and table:
        try:
            told += record_columns(search, table, results)
        except DiffATDError:
            file.unlink()  # It is new, and the same command should work once it is mended.
            raise
    data, text = summary(search)
    o.say(as_json, data | about, f"Made {file}.\n{told}{_centre(search)}{text}")


def _centre(search: "diffatd.Search") -> str:
    """So that an area given with latitude first is noticed."""
    if not search.space.on_earth:
        return ""
    if search.sites:
        label, (lon, lat) = "The first site", search.sites[0].position or (0, 0)
    else:
        grid = search.grid
        label, (lon, lat) = "Centre", grid.lonlat((grid.rows // 2, grid.cols // 2))
    north, east = "S" if lat < 0 else "N", "W" if lon < 0 else "E"
    return f"{label}: {abs(lat):.3f} {north}, {abs(lon):.3f} {east}\n"
