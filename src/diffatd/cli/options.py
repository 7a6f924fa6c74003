"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

Budget = Annotated[int, Option(help="Number of measurements.")]
CellSize = Annotated[str, Option("--cell", metavar="PIXELS", help="Cell size, such as 4 or 4x8.")]
Device = Annotated[str, Option(help="cpu, cuda, mps or auto.")]
Out = Annotated[Path, Option(help="Folder for the measurements and the pictures.")]
PolicyName = Annotated[str, Option("--policy", help="auto, diffatd, max-ent, greedy, random, ...")]
PriorName = Annotated[str | None, Option("--prior", help="A prior file, or 'mnist'.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]


def sides(text: str) -> tuple[int, ...]:
    """`40x60` as (40, 60)."""
    try:
        return tuple(int(side) for side in text.lower().replace("×", "x").split("x"))
    except ValueError:
        raise BadParameter(f"{text!r} is not a size; write it like 4 or 40x60.") from None


def cell_size(text: str) -> int | tuple[int, ...]:
    size = sides(text)
    return size[0] if len(size) == 1 else size
