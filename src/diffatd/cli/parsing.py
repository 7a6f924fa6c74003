"""From command-line text to sizes, numbers, policies and areas."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import diffatd
from diffatd.base.errors import InputError, naming
from diffatd.base.remarks import remark

if TYPE_CHECKING:
    from diffatd import Grid, Scene

BOX = "WEST,SOUTH,EAST,NORTH"
MARKERS = (-9999, -32768, -3.4028234663852886e38)  # What GIS programs write for no-data.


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


def names(text: str | None) -> list[str] | None:
    """`x,y` as a list, and `none` as an empty one."""
    return None if text is None else [] if text == "none" else [*map(str.strip, text.split(","))]


def policy(text: str) -> Any:
    """A built-in policy, perhaps with options, as in `diffatd(alpha=5)`."""
    from diffatd.policies.registry import POLICIES

    if "(" not in text or text.partition("(")[0].strip() not in POLICIES:
        return text
    from diffatd.bench.methods import method_from

    return method_from(text)


def survey_area(text: str) -> Any:
    """Polygons from a file, or from WEST,SOUTH,EAST,NORTH."""
    from diffatd.formats.grids import outline
    from diffatd.formats.kinds import check_not_misplaced

    if is_box(text):
        return outline(numbers(text, BOX))
    if text.lower().endswith(".gpx"):  # It holds only points and lines.
        check_not_misplaced(Path(text), "polygons")
    shapes = diffatd.read_shapes(text)
    with naming(text):
        return outline(shapes)


def cells_without_data(scene: "Scene", grid: "Grid") -> Any:
    """Those that are to be excluded, with a remark that says how many."""
    empty = scene.empty_cells(grid)
    if empty.any():
        remark(
            f"{empty.sum():,} of {grid.size:,} cells are excluded, since {scene.path} has only "
            "no-data or transparent pixels there."
        )
    corners = [scene.read(cell.window) for cell in map(grid.from_index, (0, grid.size - 1))]
    for marker in MARKERS:
        if any((pixels[valid].astype(float) == marker).any() for pixels, valid in corners):
            remark(f"{scene.path} holds {marker:g}. If that marks gaps, give --nodata {marker:g}.")
    return empty


def is_box(text: str) -> bool:
    return not (os.path.lexists(text) or re.search(r"\.[a-z]\w", text.lower()))
