"""Arguments and options that several commands share, and how results are printed."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from diffatd.base.errors import InputError

File = Annotated[Path, Argument(help="The search file.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file that exists.")]

OverwriteOthers = Annotated[
    bool, Option("--overwrite", help="Also replace files that this command did not write.")
]

Budget = Annotated[int, Option(help="Number of measurements.")]
CellSize = Annotated[
    str,
    Option(
        "--cell",
        metavar="SIZE",
        help="Pixels, such as 4 or 4x8; on a map or stage also 500m or 2um.",
    ),
]
Device = Annotated[str, Option(help="cpu, cuda, mps or auto.")]
Out = Annotated[Path, Option(help="Folder for the measurements and the pictures.")]
PolicyName = Annotated[str, Option("--policy", help="auto, flood-fill, 'diffatd(alpha=5)', ...")]
PriorName = Annotated[str | None, Option("--prior", help="A prior file, or 'mnist'.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Slice = Annotated[int | None, Option("--slice", help="Which slice of a stack or volume, from 0.")]
Nodata = Annotated[
    float | None, Option(help="A value that marks gaps in the images, such as -9999.")
]
Species = Annotated[
    list[str] | None, Option(help="Use only these species' or genera's records. Repeatable.")
]

Layers = Annotated[
    list[Path] | None,
    Option("--layer", help="An overview or a raster, with a layer for each band. Repeatable."),
]
Categorical = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A layer or column whose numbers are labels. Repeatable."),
]
Hints = Annotated[
    list[Path] | None,
    Option(
        "--hint",
        help="Where the target is likelier: a map, polygons, species records or a column. "
        "Repeatable.",
    ),
]
Barriers = Annotated[
    list[str] | None,
    Option("--barrier", help="Not to be crossed: a mask, polygons, lines or a box. Repeatable."),
]
Outcomes = Annotated[str, Option(help="share (0 to 1), count, or value (any number).")]
Goal = Annotated[
    list[str] | None,
    Option(
        help="For values: high (at first), low, or a range such as 20..30. For several outcomes, "
        "such as yield=high,impurity=low; or each."
    ),
]
Threshold = Annotated[
    list[str] | None,
    Option(help="Seek all that reach this value. For several outcomes, such as yield=80."),
]
Result = Annotated[
    list[str] | None,
    Option(
        "--outcome",
        help="The share, count or value, or a bound such as '>10'. For several outcomes, such as "
        "yield=71,purity=98.",
    ),
]
Effort = Annotated[
    float | None, Option(help="For counts and detections: 1 is a usual visit, and 0.5 half of one.")
]
Limit = Annotated[
    float | None, Option(help="The limit of detection, for <LOD where a sheet states none.")
]
Results = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Results so far, which spend no budget. Repeatable."),
]

Costs = Annotated[
    str | None, Option("--cost", help="The cost of a measurement: a number, a map or a column.")
]
Travel = Annotated[
    str | None,
    Option(
        help="The cost of a straight km on a map, or else of a cell's width. As X,Y, of one "
        "unit along each axis. Or a map of such costs, or for sites a table from each to each."
    ),
]
Starts = Annotated[
    list[str] | None,
    Option("--start", metavar="[TEAM=]ROW,COL", help="A start point, or a site's id. Repeatable."),
]
StartsOnMap = Annotated[
    list[str] | None,
    Option("--start-lonlat", metavar="[TEAM=]LON,LAT", help="A start point on the map."),
]

Drift = Annotated[
    str | None,
    Option(
        help="Of one target: a speed and the bearing that it goes towards, such as 1.5kn,90; or a "
        "raster of currents, east and north in m/s; or off the Earth, ROWS,COLS in an hour."
    ),
]
Spread = Annotated[
    str | None, Option(help="The deviation of its random walk after an hour, such as 300m.")
]
Walker = Annotated[
    bool | None, Option("--walker/--no-walker", help="It keeps to the hint's likely ground.")
]
Since = Annotated[
    str | None, Option(help="The date and time at which the hint held, so that logs' times count.")
]
Segments = Annotated[Path | None, Option(help="Polygons to rank and hand out, for one target.")]

SitesFile = Annotated[
    Path | None,
    Option("--sites", help="A table of sites: CSV, xlsx, Parquet, points, positions or molecules."),
]
Encoding = Annotated[
    str | None,
    Option(help="That of the tables, if not UTF-8, UTF-16 or Windows-1252: gbk, cp1253, ..."),
]
IdColumn = Annotated[str | None, Option(metavar="COLUMN", help="The column that names the sites.")]
Coordinates = Annotated[
    str | None, Option(metavar="COLUMNS", help="Such as x,y or lon,lat; or none.")
]
Features = Annotated[
    list[str] | None,
    Option("--feature", metavar="COLUMN", help="Take only these columns as features. Repeatable."),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Not a feature; may hold *. Repeatable.")
]

Id = Annotated[str | None, Option(help="The site's id.")]
X = Annotated[float | None, Option(help="A stage position in the cell, with --y.")]
Y = Annotated[float | None, Option(help="The other half of --x.")]
Row = Annotated[int | None, Option(help="The cell's row, from 0 at the top.")]
Col = Annotated[int | None, Option(help="The cell's column, from 0 at the left.")]
Lon = Annotated[float | None, Option(help="Longitude in the cell, in place of row and column.")]
Lat = Annotated[float | None, Option(help="Latitude in the cell.")]
Team = Annotated[str | None, Option(help="The team's name.")]

Content = Annotated[Path | None, Option(help="An image of the cell, or of the whole scene.")]
Cost = Annotated[float | None, Option(help="What the measurement really cost, with its travel.")]
Detection = Annotated[
    float | None, Option(help="This visit's own chance of seeing target, from above 0 to 1.")
]
When = Annotated[
    str | None,
    Option(help="If the target moves, when it counts: such as 1.5h, or a date and time."),
]
Segment = Annotated[str | None, Option(metavar="NAME", help="A segment, in place of a cell.")]
Note = Annotated[str | None, Option(help="A remark to keep with it.")]


def say(as_json: bool, data: Any, text: str) -> None:
    echo(json.dumps(data) if as_json else text)


def check_sheet_alone(*details: object) -> None:
    if any(given is not None for given in details):
        raise InputError("Give either a sheet or one cell's details, not both.")
