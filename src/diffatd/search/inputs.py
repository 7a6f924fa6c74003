"""From what people give, at the command line or on the page, to a search's own calls."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diffatd.base.errors import InputError
from diffatd.campaign.pursuit import When, time_of
from diffatd.campaign.rows import Row, place_key
from diffatd.formats.images import read_scene
from diffatd.formats.sheets.reading import read_sheet
from diffatd.search import Search, access, sheets
from diffatd.space.grid import Grid
from diffatd.space.space import Space, Spot, grid_of


def place(
    space: Space,
    row: int | None,
    col: int | None,
    lon: float | None,
    lat: float | None,
    x: float | None = None,
    y: float | None = None,
    id: str | None = None,
) -> Spot:
    named = {"row": row, "col": col, "lon": lon, "lat": lat, "x": x, "y": y, "id": id}
    given: dict[str, Any] = {key: value for key, value in named.items() if value is not None}
    if not isinstance(space, Grid):
        if given.keys() != {"id"}:
            raise InputError("Name the site with its id.")
        return space.at(id)
    if given.keys() == {"row", "col"}:
        return space.at((given["row"], given["col"]))
    if given.keys() in ({"lon", "lat"}, {"x", "y"}):
        return space.locate(**given)
    other = "x and y" if space.stage else "lon and lat"
    raise InputError(f"Name the cell with its row and col, or with its {other}.")


def place_if_named(space: Space, *named: Any) -> Spot | None:
    return None if set(named) == {None} else place(space, *named)


def pending_of(search: Search, team: str | None) -> list[Spot]:
    """All that are pending, or one team's."""
    wanted = set(map(place_key, search.table("pending", team=team)))
    return [spot for spot in search.pending if place_key(search.space.describe(spot)) in wanted]


def requests(search: Search, cells: Sequence[Spot]) -> list[Row]:
    """The rows of cells that were just handed out."""
    wanted = {place_key(search.space.describe(spot)) for spot in cells}
    return [row for row in search.table("pending") if place_key(row) in wanted]


def content(path: Path | None, space: Space, cell: Spot, index: int | None = None) -> Any:
    """A cell's pixels, from an image of that cell or of the whole scene."""
    if path is None:
        return None
    grid, scene = grid_of(space), read_scene(path, slice=index)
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
    when: When | None = None,
    encoding: str | None = None,
    earlier: bool = False,
    limit: float | None = None,
) -> tuple[dict[str, Any], str]:
    """Record it whole or not at all. Gives the counts, and a sentence that says them."""
    with access.reading(search) as now:
        time = None if when is None else time_of(now.ledger, when)
        terms = sheets.terms_of(now.ledger, limit)
    read = read_sheet(sheet, search.space, encoding=encoding, **terms)
    scene = read_scene(image, slice=index) if image else None
    if scene and scene.shape[:2] != search.grid.shape[:2]:
        raise InputError(
            f"With a sheet, the content is an image of the whole scene; {image} is not."
        )
    for told in (rows := read.rows).values():
        told["content"] = scene and scene[told["cell"].window]
    known = {event.cell for event in search.events if event.kind == "asked"}
    before = {one.cell: one.outcome for one in search.measurements}
    every = {"team": team, "repeat": repeat, "when": time, "earlier": earlier}
    recorded, remarks = access.tell_sheet(search, read, amend, **every)
    lines = [
        f"Recorded {recorded} {'change' if amend else 'measurement'}(s); {len(rows) - recorded} "
        f"already known, {read.unvisited} left blank."
    ]
    places = {told["cell"] for told in rows.values()}
    outcomes = {one.cell: one.outcome for one in search.measurements if one.cell in places}
    changes = [
        f"{cell} from {before[cell]:g} to {outcome:g}"
        for cell, outcome in outcomes.items()
        if amend and before.get(cell, outcome) != outcome
    ]
    if changes:
        lines.append(f"Amended {', '.join(changes[:20])}{', ...' * (len(changes) > 20)}.")
    if not earlier and (unasked := len(places - known - before.keys())):
        lines.append(f"{unasked} had not been asked for. If it was the wrong sheet, undo it.")
    if read.unkept:
        lines.append(
            f"Notes with no outcome are not kept ({'; '.join(read.unkept[:5])}). Release or "
            f"exclude a {search.space.noun} that cannot be visited."
        )
    if read.skipped:
        lines.append(f"Worksheets passed over for want of the columns: {', '.join(read.skipped)}.")
    lines += [*remarks, *read.remarks]
    counts = {"recorded": recorded, "blank": read.unvisited, "skipped_worksheets": read.skipped}
    return counts, "\n".join(lines)
