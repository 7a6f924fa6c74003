"""The cell or the site that a row of a sheet names."""

import math
import re

from diffatd.base.errors import InputError
from diffatd.formats.sheets.rows import Row
from diffatd.formats.tables.ids import SiteFinder
from diffatd.formats.tables.numerals import degrees_in
from diffatd.space.grid import Cell, Grid, earth_place
from diffatd.space.place import nearest_turn
from diffatd.space.space import Spot

_POINT = re.compile(r"(?:multi)?point ?z?m? ?\(+(\S+) ([^\s)]+)[^(]*", re.IGNORECASE)


def place_in(row: Row, among: Grid | SiteFinder) -> Spot:
    if isinstance(among, Grid):
        return _cell(row, among)
    if not row["id"]:
        raise InputError("It has an outcome but no id; give the site's id.")
    return among.find(row.text("id"))


def _cell(fields: Row, grid: Grid) -> Cell:
    """Row and column come first, as spreadsheets round coordinates."""
    row, col = fields.quantity("row"), fields.quantity("col")
    point = _POINT.fullmatch(fields["point"])
    texts = [point[1], point[2]] if point else [fields["lon"], fields["lat"]]
    lon, lat = map(degrees_in, texts, ("lon", "lat"))
    for key, text, value in (("lon", texts[0], lon), ("lat", texts[1], lat)):
        if value is not None and math.isnan(value):
            raise InputError(
                f"{key} is {text!r:.60}, which is not a number of degrees; correct it."
            )
    if row is None or col is None:
        if fields["x"] and fields["y"]:
            return grid.locate(x=fields.quantity("x", False), y=fields.quantity("y", False))
        if lon is None or lat is None:
            raise InputError("It has an outcome but no place; give row and col, or lon and lat.")
        return grid.locate(lon=lon, lat=lat)
    if row % 1 or col % 1:
        raise InputError(f"Row {row:g} and column {col:g} must be whole numbers.")
    cell = grid.at((int(row), int(col)))
    if lon is not None and lat is not None and grid.on_earth:
        decimals = max(len(re.split("[.,]", f"{text.rstrip('°')}.")[1]) for text in texts)
        x, y = map(_with_its_point, (lon, lat), grid.lonlat(cell))
        if not (_agrees(grid, cell, lon, lat, 10.0**-decimals) or _agrees(grid, cell, x, y, 0)):
            raise InputError(
                f"lon {lon}, lat {lat} is far from cell {cell}; check that the sheet is for this "
                "search, and correct or clear one of the two."
            )
    return cell


def _with_its_point(value: float, near: float) -> float:
    """A spreadsheet with decimal commas opens 51.7402844 as 517402844."""
    if value % 1 or not 1 < abs(value / (near or math.inf)) < 1e17:
        return value
    return value / 10 ** round(math.log10(abs(value / near)))


def _agrees(grid: Grid, cell: Cell, lon: float, lat: float, rounding: float) -> bool:
    """Within the rounding of the cell's centre, or in or beside the cell, as a GPS fix may be."""
    x, y = grid.lonlat(cell)
    row, col = earth_place(grid).from_lonlat(lon=lon, lat=lat)
    cells_off = max(
        abs(row / grid.cell[0] - cell.row - 0.5), abs(col / grid.cell[1] - cell.col - 0.5)
    )
    degrees_off = max(abs(nearest_turn(lon, x) - x), abs(y - lat))
    return bool(abs(lon) <= 360 and (cells_off <= 1.5 or degrees_off <= max(rounding, 3e-4)))
