"""Field sheets: written to be filled in, and read back."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from diffatd.base.errors import InputError, naming
from diffatd.base.files import PathLike
from diffatd.formats.delimited import Table, first_row, matches, plain, single
from diffatd.formats.kinds import check_not_misplaced
from diffatd.formats.numerals import NotANumber, degrees_in, doubtful_mark, number_in
from diffatd.formats.spreadsheets import check_rows, read_tables
from diffatd.space.grid import Cell, Grid, earth_place
from diffatd.space.place import nearest_turn
from diffatd.space.space import Space, Spot

MAX_BYTES = 2**27
NAMES = {
    "row": ["row"],
    "col": ["col", "column"],
    "lon": ["lon", "longitude", "long", "lng", "decimallongitude"],
    "lat": ["lat", "latitude", "decimallatitude"],
    "outcome": ["outcome", "outcomes"],
    "cost": ["cost"],
    "team": ["team"],
    "note": ["note", "notes"],
}
GIS_NAMES = {
    "lon": ["x", "xcoord", "pointx", "xcoordinate"],
    "lat": ["y", "ycoord", "pointy", "ycoordinate"],
    "point": ["wkt", "wktgeom", "geometry"],
}
STAGE_NAMES = {"x": ["x"], "y": ["y"]}
SITE_NAMES = {"id": ["id", "siteid", "site", "name"]} | {
    key: NAMES[key] for key in ("outcome", "cost", "team", "note")
}
VISIT_NAMES = {"visit": ["visit"], "detection": ["detection"]}
PLACES = ({"row", "col"}, {"lon", "lat"}, {"point"}, {"x", "y"}, {"id"})
"""The columns that are enough to name a place."""
OWN_COLUMNS = {"order", "probe", "legcost", "runningcost", "lon", "lat", "x", "y", "z"}
"""What we write on a sheet for its reader, and need not read back."""
WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
# What a spreadsheet would take for a formula, or reading would trim, if not for an apostrophe.
_FRAGILE = re.compile(r"'*[\s=+\-@]|.*\s\Z", re.DOTALL)
# ODK writes group-location-Latitude, and KoboToolbox group/outcome and _location_latitude.
_FORM_PREFIX = re.compile(r".*[-/_. ](?=lat|lon)|.*[-/]", re.IGNORECASE)
_POINT = re.compile(r"(?:multi)?point ?z?m? ?\(+(\S+) ([^\s)]+)[^(]*", re.IGNORECASE)


@dataclass
class Sheet:
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For `Search.tell_many`: the visited rows, by their file and number."""
    unvisited: int = 0
    """Rows that name a place and leave its outcome blank."""
    unkept: list[str] = field(default_factory=list)
    """The notes on those rows, which no measurement holds."""
    skipped: list[str] = field(default_factory=list)
    """Worksheets that have no header with the columns."""
    remarks: list[str] = field(default_factory=list)
    """How anything was read that could have been read otherwise."""


def read_sheet(path: PathLike, space: Space, *, outcomes: str = "share") -> Sheet:
    """Read a CSV, TSV or xlsx file with `outcome`, and the columns that name a cell or a site."""
    find = partial(_columns, space=space, visits=outcomes == "detection")
    tables, skipped = read_tables(Path(path), first_row(find), MAX_BYTES, "split it")
    if not tables:
        check_not_misplaced(Path(path), "a sheet with an outcome column")
        needed = "id and outcome"
        if isinstance(space, Grid):
            other = "x and y" if space.stage else "lon and lat"
            needed = f"outcome, row and col (or outcome, {other})"
        raise InputError(
            f"{path} has no header with the columns {needed}; add those names above the values."
        )
    sheet, first = Sheet(skipped=skipped), dict[object, tuple[str, dict[str, str]]]()
    for table in tables:
        columns, doubts = single(table, find(table.header)), list[str]()
        percent = bool(re.search("%|percent", table.header[columns["outcome"]], re.IGNORECASE))
        # Our own export numbers its rows, and has one for each visit to a cell.
        numbered = table.header[:3] == ["order", "row", "col"] or table.header[:2] == [
            "order",
            "id",
        ]
        unread = {n for n, name in enumerate(table.header) if plain(name) not in OWN_COLUMNS}
        unread, lost = unread - set(columns.values()), set[int]()
        for number, texts in table.rows:
            check_rows(table.name, number, "split it")
            row = _Row(table, number, {key: texts[n] for key, n in columns.items()}, doubts)
            with naming(f"Nothing was recorded. {row.name}"):
                if told := _measurement(row, space, outcomes, percent):
                    sheet.rows[row.name] = told
                    lost.update(n for n in unread if texts[n].strip())
                    said = {key: row[key] for key in columns}
                    visit = told["cell"], told.get("visit") or (numbered and texts[0])
                    other, same = first.setdefault(visit, (row.name, said))
                    visits = ", or number them in a visit column" * (outcomes == "detection")
                    if other != row.name and row["id"]:
                        raise InputError(
                            f"The id {row['id']!r:.60} is also in {other}; keep one of the "
                            f"rows{visits}."
                        )
                    if same != said:
                        raise InputError(
                            f"It is in cell {told['cell']}, as {other} is; merge the two "
                            f"rows{visits}."
                        )
                elif any(all(row[key] for key in keys) for keys in PLACES):
                    sheet.unvisited += 1
                    sheet.unkept += [f"row {number}, {row['note']!r:.60}"] * bool(row["note"])
        if names := [table.header[n].strip() or f"number {n + 1}" for n in sorted(lost)]:
            sheet.remarks.append(
                f"{table.name}: the column(s) {', '.join(names[:20])} are not recorded, and count "
                "for nothing. To keep a remark with a result, put it under note."
            )
        if doubts:
            others = f" So were {len(doubts) - 1} more like it." * (len(doubts) > 1)
            sheet.remarks.append(f"{doubts[0]}{others} If thousands were meant, amend the sheet.")
    return sheet


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_field(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def workbook(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """The same as an xlsx file, in which an id such as 007 stays text."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book, data = Workbook(), io.BytesIO()
    book.active.append(columns)
    for row in rows:
        book.active.append(
            ILLEGAL_CHARACTERS_RE.sub("\ufffd", _field(value)) if isinstance(value, str) else value
            for value in map(row.get, columns)
        )
    book.save(data)
    return data.getvalue()


def _field(value: Any) -> Any:
    """Text is kept as it is, and 1.234 from reading back as a thousand."""
    if isinstance(value, str):
        return f"'{value}" if _FRAGILE.match(value) else value
    return f"{value}0" if doubtful_mark(str(value)) else value


def _columns(header: list[str], space: Space, visits: bool) -> dict[str, list[int]]:
    """Empty if the row is no header. The names that apps give count only for want of our own."""
    short = [_FORM_PREFIX.sub("", heading[:200], count=1) for heading in header]
    on_grid, on_stage = isinstance(space, Grid), isinstance(space, Grid) and space.stage
    names = (NAMES | STAGE_NAMES if on_stage else NAMES) if on_grid else SITE_NAMES
    names = names | VISIT_NAMES if visits else names
    own, from_form = matches(header, names), matches(short, names)
    from_gis = matches(header, GIS_NAMES) if on_grid and not on_stage else {}
    for found in (own, from_form | own, from_gis | from_form | own):
        if "outcome" in found and any(keys <= found.keys() for keys in PLACES):
            return found
    return {}


@dataclass(frozen=True)
class _Row:
    table: Table
    number: int
    fields: dict[str, str]
    doubts: list[str]

    @property
    def name(self) -> str:
        return f"{self.table.name}, row {self.number}"

    def __getitem__(self, key: str) -> str:
        return self.fields.get(key, "").strip()

    def text(self, key: str) -> str:
        typed = self.fields.get(key, "")
        return typed[1:] if typed[:1] == "'" and _FRAGILE.match(typed[1:]) else typed.strip()

    def quantity(self, key: str, may_be_large: bool = True, unit: str = "") -> float | None:
        text = self[key].removesuffix(unit)
        try:
            value = number_in(text)
        except NotANumber as error:
            raise InputError(f"{key} is {text!r:.60}, which is {error}; correct it.") from None
        if may_be_large and value and (mark := doubtful_mark(self.fields[key])):
            # Between commas, a point is a decimal point. Elsewhere either mark may be either.
            if (mark, self.table.delimiter) != (".", ","):
                raise InputError(
                    f"{key} {text} could mean {1000 * value:.0f} or {value:.4f}; write it as one "
                    "of those."
                )
            self.doubts.append(
                f"{self.name}: {key} {text} was read as {value:g}, not as {1000 * value:.0f}."
            )
        return value


def _measurement(row: _Row, space: Space, kind: str, percent: bool) -> dict[str, Any] | None:
    text, shares = row["outcome"], kind in ("share", "detection")
    percent = percent or text.endswith("%")
    outcome = WORDS.get(text.casefold())
    if outcome is not None and (kind == "value" or (outcome and not shares)):
        remedy = "how many" if kind == "count" else "the number"
        raise InputError(f"The outcome is {text}, but this search takes {kind}s; write {remedy}.")
    if outcome is None:
        # Raw values often have three decimals, so only a comma is in doubt there.
        doubtful = not (shares or percent or (kind == "value" and "," not in text))
        outcome = row.quantity("outcome", doubtful, "%")
        if outcome is None:
            return None
        if percent and kind == "count":
            raise InputError(f"The outcome {text} is a percentage, but this search takes counts.")
        if percent and shares:
            outcome = float(f"{outcome / 100:.14g}")
    if isinstance(space, Grid):
        spot: Spot = _cell(row, space)
    elif not row["id"]:
        raise InputError("It has an outcome but no id; give the site's id.")
    else:
        spot = space.at(str(row.text("id")))
    told = {"cell": spot, "outcome": outcome}
    if (cost := row.quantity("cost")) is not None:
        told["cost"] = cost
    if (visit := row.quantity("visit")) is not None:
        told["visit"] = visit if visit % 1 else int(visit)
    if (detection := row.quantity("detection", False, "%")) is not None:
        told["detection"] = detection / 100 if row["detection"].endswith("%") else detection
    return told | {key: row.text(key) for key in ("team", "note") if row.text(key)}


def _cell(fields: _Row, grid: Grid) -> Cell:
    """Row and column come first, as spreadsheets round coordinates."""
    row, col = fields.quantity("row"), fields.quantity("col")
    point = _POINT.fullmatch(fields["point"])
    texts = [point[1], point[2]] if point else [fields["lon"], fields["lat"]]
    lon, lat = map(_degrees, ("lon", "lat"), texts)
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


def _degrees(key: str, text: str) -> float | None:
    try:
        return degrees_in(text, key)
    except ValueError:
        raise InputError(
            f"{key} is {text!r:.60}, which is not a number of degrees; correct it."
        ) from None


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
