"""Arguments and options that several commands share, and how results are printed."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from diffatd.errors import InputError

File = Annotated[Path, Argument(help="The search file.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file that exists.")]

Budget = Annotated[int, Option(help="Number of measurements.")]
CellSize = Annotated[
    str, Option("--cell", metavar="SIZE", help="Pixels, such as 4 or 4x8; on a map also 500m.")
]
Device = Annotated[str, Option(help="cpu, cuda, mps or auto.")]
Out = Annotated[Path, Option(help="Folder for the measurements and the pictures.")]
PolicyName = Annotated[str, Option("--policy", help="auto, diffatd, flood-fill, random, ...")]
PriorName = Annotated[str | None, Option("--prior", help="A prior file, or 'mnist'.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Slice = Annotated[int | None, Option("--slice", help="Which slice of a stack or volume, from 0.")]
Species = Annotated[
    list[str] | None, Option(help="Use only these species' or genera's records. Repeatable.")
]

Row = Annotated[int | None, Option(help="The cell's row, from 0 at the top.")]
Col = Annotated[int | None, Option(help="The cell's column, from 0 at the left.")]
Lon = Annotated[float | None, Option(help="Longitude in the cell, in place of row and column.")]
Lat = Annotated[float | None, Option(help="Latitude in the cell.")]
Team = Annotated[str | None, Option(help="The team's name.")]

Content = Annotated[Path | None, Option(help="An image of the cell, or of the whole scene.")]
Cost = Annotated[float | None, Option(help="What the measurement really cost, with its travel.")]
Note = Annotated[str | None, Option(help="A remark to keep with it.")]


def say(as_json: bool, data: Any, text: str) -> None:
    echo(json.dumps(data) if as_json else text)


def check_sheet_alone(*details: object) -> None:
    if any(given is not None for given in details):
        raise InputError("Give either a sheet or one cell's details, not both.")
