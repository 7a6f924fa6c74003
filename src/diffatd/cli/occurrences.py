"""`occurrences`: species records as a grid of counts, or as training scenes."""

import io
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import diffatd
from diffatd.base.errors import InputError
from diffatd.cli import options as o
from diffatd.cli import parsing


def occurrences(
    download: Annotated[Path, Argument(help="A GBIF or iNaturalist export, zipped or not.")],
    out: Annotated[Path, Option(help="A .tif of counts, or a .npy of scenes.")],
    species: o.Species = None,
    area: Annotated[
        str | None, Option(help="WEST,SOUTH,EAST,NORTH in degrees, or a file of polygons.")
    ] = None,
    cell: Annotated[str | None, Option(help="The cell size over --area, such as 500m.")] = None,
    scenes: Annotated[
        int | None,
        Option(help="Make this many 64x64 training scenes of 5 degrees.", min=1, max=10**5),
    ] = None,
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Count species records on a grid, or cut them into scenes to train a prior on.

    A cell with no record may just not have been visited. To steer a search by records, give the
    download to `new --hint`.

    \b
    Examples:
      diffatd occurrences gbif.zip --area -1.5,51.6,-1.1,51.9 --cell 1km --out counts.tif
      diffatd occurrences beetles.csv --scenes 2000 --out regions.npy
    """
    import numpy as np

    from diffatd.base.files import check_writable, write_atomically
    from diffatd.formats.rasters import write_geotiff
    from diffatd.formats.regions import for_regions, regions

    for_grid = bool(area and cell and not scenes and out.suffix.lower() in (".tif", ".tiff"))
    if not for_grid and (area or cell or not scenes or out.suffix.lower() != ".npy"):
        raise InputError("Give --area, --cell and a .tif as --out; or --scenes and a .npy.")
    check_writable(out, overwrite)
    grid = diffatd.area_grid(parsing.survey_area(area), cell) if area and cell else None
    records = diffatd.read_occurrences(download, species=species or [], encoding=encoding)
    if grid:
        records = records.on(grid)
        write_geotiff(out, grid, {"records": records.counts(grid)}, overwrite)
    else:
        records, data = for_regions(records), io.BytesIO()
        np.save(data, regions(records, scenes or 0, seed))
        write_atomically(out, data.getvalue(), overwrite)
    result = {"used": len(records.lon), "left_out": records.left_out}
    o.say(as_json, result, f"{records}.\nWrote {out}.")
