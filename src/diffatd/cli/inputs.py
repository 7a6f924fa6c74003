"""From command-line text to grids, cells, areas and maps."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import echo

import diffatd
from diffatd.errors import InputError, naming

if TYPE_CHECKING:
    from diffatd import Grid


def sides(text: str) -> tuple[int, ...]:
    """`40x60` as (40, 60)."""
    try:
        return tuple(int(side) for side in text.lower().replace("×", "x").split("x"))
    except ValueError:
        raise InputError(f"{text!r} is not a size in pixels; write it like 4 or 40x60.") from None


def cell_size(text: str) -> Any:
    """Pixels as numbers, or a length on the ground as it was typed."""
    if re.search("[a-wyz]", text.lower()):
        return text
    size = sides(text)
    return size[0] if len(size) == 1 else size


def numbers(text: str, form: str) -> list[float]:
    """As many numbers as `form`, such as ROW,COL, has names."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) != form.count(",") + 1:
        raise InputError(f"{text!r} is not of the form {form}.")
    return values


def survey_area(text: str) -> Any:
    """Shapes from a file, or from WEST,SOUTH,EAST,NORTH."""
    from diffatd.formats.grids import outline
    from diffatd.formats.polygons import SUFFIXES, read_shapes

    from_file = text.lower().endswith(SUFFIXES)
    if not from_file and Path(text).is_file():
        raise InputError(f"Cannot read polygons from {text}; give one of {', '.join(SUFFIXES)}.")
    return outline(read_shapes(text) if from_file else numbers(text, "WEST,SOUTH,EAST,NORTH"))


def area_mask(path: Path, grid: "Grid") -> Any:
    """The cells under a file's polygons, or under the marked pixels of a mask."""
    from diffatd.campaign import maps
    from diffatd.formats.polygons import SUFFIXES, read_shapes
    from diffatd.formats.targets import marked

    if path.suffix.lower() not in SUFFIXES:
        mask = marked(diffatd.read_map(path, grid, how="max"), path)
        if not mask.any():
            raise InputError(f"{path} marks nothing on the grid; paint the area white, or as 1.")
        return maps.area_mask(mask, grid)
    shapes = read_shapes(path)
    with naming(path):
        return maps.area_mask(shapes, grid)


def hint_map(paths: list[Path], grid: "Grid", species: list[str]) -> Any:
    """From images, polygons and species records."""
    from diffatd.campaign import maps
    from diffatd.formats import images, polygons

    drawn = [p for p in paths if p.name.lower().endswith(images.SUFFIXES + polygons.SUFFIXES)]
    if species and drawn == paths:
        raise InputError("--species chooses among species records; give those as a --hint.")
    hints = []
    for path in paths:
        if path not in drawn:
            records = diffatd.read_occurrences(path, species=species)
            values = records.hint(grid)
            echo(f"{path}: {records.on(grid)}.", err=True)
        elif path.suffix.lower() in polygons.SUFFIXES:
            values = area_mask(path, grid)
        else:
            values = diffatd.read_map(path, grid)
        with naming(path):
            hints.append(maps.cell_map("hint", values, grid))
    return maps.joint_hint(hints) if hints else None
