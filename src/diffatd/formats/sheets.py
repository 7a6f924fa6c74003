"""Field sheets: written to be filled in, and read back."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from diffatd.disk.files import PathLike, decode, read_whole
from diffatd.errors import FileError, InputError, naming
from diffatd.formats.tables import AMBIGUOUS, Table, delimited, number_in, table_of
from diffatd.formats.workbooks import worksheets
from diffatd.grid import Cell, Grid, earth_place

MAX_BYTES = 2**27
MAX_ROWS = 1_048_576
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
WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_FORMULA = re.compile(r"'*\s*[=+\-@]|[\t\r]")


@dataclass(frozen=True)
class Sheet:
    rows: dict[str, dict[str, Any]]
    """For `Search.tell_many`: the visited rows, by their file and number."""
    unvisited: int
    """Rows that name a cell and leave its outcome blank."""
    unkept: list[str]
    """The notes on those rows, which no measurement holds."""
    skipped: list[str]
    """Worksheets that have no header with the columns."""


def read_sheet(path: PathLike, grid: Grid, *, outcomes: str = "share") -> Sheet:
    """Read a CSV, TSV or xlsx file with `outcome`, and `row` and `col` or `lon` and `lat`."""
    rows, unvisited, unkept, first = {}, 0, [], dict[Cell, tuple[str, dict[str, str]]]()
    tables, skipped = _tables(path)
    for table in tables:
        for number, texts in table.rows:
            name = f"{table.name}, row {number}"
            if number > MAX_ROWS:
                raise FileError(f"{table.name} has more than {MAX_ROWS:,} rows; split it.")
            fields = {key: texts[index].strip() for key, index in table.columns.items()}
            with naming(f"Nothing was recorded. {name}"):
                if told := _measurement(table, fields, grid, outcomes == "count"):
                    rows[name] = told
                    other, same = first.setdefault(told["cell"], (name, fields))
                    if same != fields:
                        raise InputError(
                            f"It is in cell {told['cell']}, as {other} is; merge the two rows."
                        )
                elif fields.get("col") or fields.get("lat"):
                    unvisited += 1
                    unkept += [
                        f"row {number}, {note!r:.60}" for note in [fields.get("note")] if note
                    ]
    return Sheet(rows, unvisited, unkept, skipped)


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_field(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _field(value: Any) -> Any:
    """Text is kept from becoming a formula, and 1.234 from reading back as a thousand."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return f"{value}0" if AMBIGUOUS.fullmatch(str(value)) else value


def _tables(path: PathLike) -> tuple[list[Table], list[str]]:
    def enough(found: set[str]) -> bool:
        return found >= {"outcome", "row", "col"} or found >= {"outcome", "lon", "lat"}

    data = read_whole(path, MAX_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise FileError(f"{path} is an old or encrypted Excel file; save it as .xlsx or CSV.")
    sheets = {}
    if data.startswith(b"PK\3\4"):
        sheets = worksheets(str(path), data)
        tables = [
            table_of(f"{path} ({title})", rows, NAMES, enough) for title, rows in sheets.items()
        ]
    elif data.count(b"\n") > MAX_ROWS:
        raise FileError(f"{path} has more than {MAX_ROWS:,} rows; split it.")
    else:
        tables = [delimited(str(path), io.StringIO(decode(data, path), newline=""), NAMES, enough)]
    if not any(tables):
        raise InputError(
            f"{path} has no header with the columns outcome, row and col (or outcome, lon and "
            "lat); add those names above the values."
        )
    skipped = [title for title, table in zip(sheets, tables, strict=False) if not table]
    return list(filter(None, tables)), skipped


def _measurement(
    table: Table, fields: dict[str, str], grid: Grid, counts: bool
) -> dict[str, Any] | None:
    text = fields["outcome"]
    percent = text.endswith("%") or re.search(
        "%|percent", table.header[table.columns["outcome"]], re.I
    )
    outcome = WORDS.get(text.casefold())
    if outcome and counts:
        raise InputError(f"The outcome is {text}, but this search takes counts; write how many.")
    if outcome is None:
        outcome = _quantity(
            table, "outcome", text.removesuffix("%").strip(), counts and not percent
        )
        if outcome is None:
            return None
        if percent:
            if counts:
                raise InputError(
                    f"The outcome {text} is a percentage, but this search takes counts."
                )
            outcome = float(f"{outcome / 100:.14g}")
    told = {"cell": _cell(table, fields, grid), "outcome": outcome}
    if (cost := _quantity(table, "cost", fields.get("cost", ""))) is not None:
        told["cost"] = cost
    for key in ("team", "note"):
        if text := fields.get(key, ""):
            told[key] = text[1:] if text[0] == "'" and _FORMULA.match(text[1:]) else text
    return told


def _cell(table: Table, fields: dict[str, str], grid: Grid) -> Cell:
    """Row and column come first, as spreadsheets round coordinates."""
    row, col = (_quantity(table, key, fields.get(key, "")) for key in ("row", "col"))
    texts = [fields.get(key, "").rstrip("°") for key in ("lon", "lat")]
    lon, lat = (
        _quantity(table, *named, grouped=False) for named in zip(("lon", "lat"), texts, strict=True)
    )
    if row is None or col is None:
        if lon is None or lat is None:
            raise InputError("It has an outcome but no place; give row and col, or lon and lat.")
        return grid.locate(lon=lon, lat=lat)
    if row % 1 or col % 1:
        raise InputError(f"Row {row:g} and column {col:g} must be whole numbers.")
    cell = grid.at((int(row), int(col)))
    if lon is not None and lat is not None and grid.on_earth:
        decimals = max(len(re.split("[.,]", f"{text}.")[1]) for text in texts)
        if not _agrees(grid, cell, lon, lat, 10.0**-decimals):
            raise InputError(
                f"lon {lon}, lat {lat} is far from cell {cell}; check that the sheet is for this "
                "search, and correct or clear one of the two."
            )
    return cell


def _agrees(grid: Grid, cell: Cell, lon: float, lat: float, rounding: float) -> bool:
    """Within the rounding of the cell's centre, or in or beside the cell, as a GPS fix may be."""
    x, y = grid.lonlat(cell)
    row, col = earth_place(grid).from_lonlat(lon=lon, lat=lat)
    cells_off = max(
        abs(row / grid.cell[0] - cell.row - 0.5), abs(col / grid.cell[1] - cell.col - 0.5)
    )
    return bool(cells_off <= 1.5 or max(abs(x - lon), abs(y - lat)) <= max(rounding, 3e-4))


def _quantity(table: Table, key: str, text: str, grouped: bool = True) -> float | None:
    # Between commas, a point is a decimal point. Elsewhere either mark may be either.
    if grouped and AMBIGUOUS.fullmatch(text) and not ("." in text and table.delimiter == ","):
        whole, rest = re.split("[.,]", text)
        raise InputError(
            f"{key} {text} could mean {whole}{rest} or {whole}.{rest}0; write it as one of those."
        )
    try:
        return number_in(text)
    except ValueError:
        raise InputError(f"{key} is {text!r:.60}, which is not a number; correct it.") from None
