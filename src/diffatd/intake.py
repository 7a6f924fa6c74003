"""From what people give, at the command line or on the page, to a search's own calls."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diffatd.errors import InputError
from diffatd.formats.images import read_scene
from diffatd.formats.sheets import read_sheet
from diffatd.grid import Cell, Grid
from diffatd.search import Search
from diffatd.tables import Row


def place(
    grid: Grid, row: int | None, col: int | None, lon: float | None, lat: float | None
) -> Cell:
    if row is not None and col is not None and lon is None and lat is None:
        return grid.at((row, col))
    if lon is not None and lat is not None and row is None and col is None:
        return grid.locate(lon=lon, lat=lat)
    raise InputError("Name the cell with its row and col, or with its lon and lat.")


def place_if_named(
    grid: Grid, row: int | None, col: int | None, lon: float | None, lat: float | None
) -> Cell | None:
    return None if {row, col, lon, lat} == {None} else place(grid, row, col, lon, lat)


def requests(search: Search, cells: Sequence[Cell]) -> list[Row]:
    """The rows of cells that were just handed out."""
    wanted = set(map(tuple, cells))
    return [row for row in search.table("pending") if (row["row"], row["col"]) in wanted]


def content(path: Path | None, grid: Grid, cell: Cell, index: int | None = None) -> Any:
    """A cell's pixels, from an image of that cell or of the whole scene."""
    if path is None:
        return None
    scene = read_scene(path, slice=index)
    return scene[cell.window] if scene.shape[:2] == grid.shape[:2] else scene[:, :]


def tell_sheet(
    search: Search,
    sheet: Path,
    *,
    image: Path | None = None,
    index: int | None = None,
    team: str | None = None,
    repeat: bool = False,
    amend: bool = False,
) -> tuple[dict[str, Any], str]:
    """Record it whole or not at all. Gives the counts, and a sentence that says them."""
    read = read_sheet(sheet, search.grid, outcomes=search.status()["outcomes"])
    scene = read_scene(image, slice=index) if image else None
    if scene and scene.shape[:2] != search.grid.shape[:2]:
        raise InputError(
            f"With a sheet, the content is an image of the whole scene; {image} is not."
        )
    rows: dict[str, dict[str, Any]] = {
        name: {"team": team, "repeat": repeat, "content": scene and scene[told["cell"].window]}
        | told
        for name, told in read.rows.items()
    }
    known = {event.cell for event in search.events if event.kind == "asked"}
    before = {told.cell: told.outcome for told in search.measurements}
    recorded = search.tell_many(rows, amend=amend)
    lines = [
        f"Recorded {recorded} {'change' if amend else 'measurement'}(s); {len(rows) - recorded} "
        f"already known, {read.unvisited} left blank."
    ]
    outcomes = {told["cell"]: told["outcome"] for told in rows.values()}
    changes = [
        f"{cell} from {before[cell]:g} to {outcome:g}"
        for cell, outcome in outcomes.items()
        if amend and before.get(cell, outcome) != outcome
    ]
    if changes:
        lines.append(f"Amended {', '.join(changes[:20])}{', ...' * (len(changes) > 20)}.")
    if unasked := len(outcomes.keys() - known - before.keys()):
        lines.append(f"{unasked} had not been asked for. If it was the wrong sheet, undo it.")
    if read.unkept:
        lines.append(
            f"Notes with no outcome are not kept ({'; '.join(read.unkept[:5])}). Release or "
            "exclude a cell that cannot be visited."
        )
    if read.skipped:
        lines.append(f"Worksheets passed over for want of the columns: {', '.join(read.skipped)}.")
    counts = {"recorded": recorded, "blank": read.unvisited, "skipped_worksheets": read.skipped}
    return counts, "\n".join(lines)
