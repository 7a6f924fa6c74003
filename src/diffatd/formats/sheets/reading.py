"""The measurements on a sheet that was filled in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from diffatd.base.errors import InputError, naming
from diffatd.base.files import PathLike
from diffatd.base.remarks import keeping_remarks
from diffatd.formats.kinds import check_not_misplaced
from diffatd.formats.sheets.headings import OWN_COLUMNS, PLACES, columns_in
from diffatd.formats.sheets.places import place_in
from diffatd.formats.sheets.rows import WORDS, Row, decimal_marks, measurement_in
from diffatd.formats.sheets.visits import long_header, long_table
from diffatd.formats.tables.columns import Columns, is_blank
from diffatd.formats.tables.delimited import Table, first_row, plain, single
from diffatd.formats.tables.files import MAX_ROWS, check_rows, check_shown, read_unpacked, tables_in
from diffatd.formats.tables.ids import SiteFinder
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites
from diffatd.space.space import Space, grid_of

MAX_BYTES = 2**27
_QUALIFIER = re.compile(r"'?([<>≤≥]{1,2}=?|[lg]t)'?")
_PERCENT = re.compile("%|percent", re.IGNORECASE)
_UNIT = re.compile(r"(?![<>≤≥~+-]? ?[.,]?\d)[^<>≤≥].*|(1|10\S*) ?/.+", re.DOTALL)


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


def read_sheet(
    path: PathLike, space: Space, *, outcomes: str = "share", encoding: str | None = None
) -> Sheet:
    """Read a CSV, TSV or xlsx file with `outcome`, and the columns that name a cell or a site.

    With detections, it may have a column for each visit instead.
    """
    path, visits = Path(path), outcomes == "detection"
    columns = partial(columns_in, space=space, visits=visits)
    find = first_row(lambda row: columns(row) or (visits and columns(long_header(row))))
    data = read_unpacked(path, MAX_BYTES, "split it")
    with keeping_remarks() as remarks:
        tables, skipped = tables_in(path, data, find, "split it", encoding)
    if not tables:
        check_not_misplaced(path, "a sheet with an outcome column")
        needed = "id and outcome"
        if isinstance(space, Grid):
            other = "x and y" if space.stage else "lon and lat"
            needed = f"outcome, row and col (or outcome, {other})"
        raise InputError(
            f"{path} has no header with the columns {needed}; add those names above the values."
        )
    reader = _Reader(space, outcomes, Sheet(skipped=skipped, remarks=remarks))
    for table in tables:
        wide = not columns(table.header)
        reader.read(long_table(table) if wide else table, wide)
    return reader.sheet


def results_in(table: Columns, heading: str, sites: Sites, outcomes: str) -> Sheet:
    """From a column of the table that the sites themselves came from."""
    rows = ([str(site), text] for site, text in zip(sites, table[heading], strict=True))
    header = ["id", "outcome (%)" if _PERCENT.search(heading) else "outcome"]
    reader = _Reader(sites, outcomes, Sheet())
    reader.read(Table(table.name, header, zip(table.positions, rows, strict=True), table.delimiter))
    return reader.sheet


class _Reader:
    """Adds each of a file's tables to one sheet."""

    def __init__(self, space: Space, outcomes: str, sheet: Sheet) -> None:
        self.space, self.outcomes, self.sheet = space, outcomes, sheet
        self._first: dict[object, tuple[str, dict[str, str]]] = {}

    def read(self, table: Table, wide: bool = False) -> None:
        sheet, space, doubts = self.sheet, self.space, list[str]()
        columns = single(table, columns_in(table.header, space, self.outcomes == "detection"))
        among = SiteFinder(space) if isinstance(space, Sites) else grid_of(space)
        body = list(islice(table.rows, MAX_ROWS + 1))
        check_rows(table.name, len(body), "split it")
        marks = decimal_marks([texts for _, texts in body], columns)
        rows = [
            (
                Row(table, number, {key: texts[n] for key, n in columns.items()}, marks, doubts),
                texts,
            )
            for number, texts in body
        ]
        unit = table.header[columns["outcome"]]
        if rows and _is_units(first := rows[0][0], among):
            unit += rows.pop(0)[0]["outcome"]
            sheet.remarks.append(
                f"{first.name}, gives the unit {first['outcome']!r:.40}, and no result."
            )
        filled = {row.number: None for row, _ in rows if not is_blank(row["outcome"])}
        check_shown(table, list(filled), len({row.number for row, _ in rows}))
        # Our own export numbers its rows, and has one for each visit to a cell.
        numbered = table.header[:3] == ["order", "row", "col"] or table.header[:2] == [
            "order",
            "id",
        ]
        own = OWN_COLUMNS | set(map(plain, space.describe(space.from_index(0))))
        unread = {n for n, name in enumerate(table.header) if plain(name) not in own}
        unread, lost = unread - set(columns.values()), set[int]()
        for row, texts in rows:
            name = f"{row.name}, visit {row['visit']}" if wide else row.name
            with naming(f"Nothing was recorded. {name}"):
                if told := measurement_in(row, self.outcomes, bool(_PERCENT.search(unit))):
                    _check_exact(table, {n: texts[n].strip() for n in unread})
                    sheet.rows[name] = told = {"cell": place_in(row, among)} | told
                    lost.update(n for n in unread if texts[n].strip())
                    self._check_new(
                        name, row, told["cell"], told.get("visit") or (numbered and texts[0])
                    )
                elif any(all(row[key] for key in keys) for keys in PLACES):
                    sheet.unvisited += 1
                    sheet.unkept += [f"row {row.number}, {row['note']!r:.60}"] * bool(row["note"])
        sheet.remarks += _remarks(table, lost, doubts)
        sheet.remarks += among.remarks(table.name) if isinstance(among, SiteFinder) else []

    def _check_new(self, name: str, row: Row, place: object, visit: object) -> None:
        said = {key: row[key] for key in row.fields}
        other, same = self._first.setdefault((place, visit), (name, said))
        visits = ", or number them in a visit column" * (self.outcomes == "detection")
        if other != name and row["id"]:
            raise InputError(
                f"The id {row['id']!r:.60} is also in {other}; keep one of the rows{visits}."
            )
        if same != said:
            raise InputError(f"It is in cell {place}, as {other} is; merge the two rows{visits}.")


def _is_units(row: Row, among: Grid | SiteFinder) -> bool:
    """Whether the first row has a word for its outcome, and is at no place."""
    text = row["outcome"]
    if is_blank(text) or text.casefold() in WORDS or not _UNIT.fullmatch(text):
        return False
    try:
        place_in(row, among)
    except InputError:
        return not any(map(str.isdigit, row["id"] + row["row"] + row["lat"] + row["y"]))
    return False


def _check_exact(table: Table, others: dict[int, str]) -> None:
    for n in (n for n, text in others.items() if _QUALIFIER.fullmatch(text)):
        raise InputError(
            f"The column {table.header[n].strip() or n + 1} holds the qualifier {others[n]}, so "
            "the outcome is only a bound; clear that to record the number, or clear the outcome."
        )


def _remarks(table: Table, lost: set[int], doubts: list[str]) -> Iterator[str]:
    if names := [table.header[n].strip() or f"number {n + 1}" for n in sorted(lost)]:
        yield (
            f"{table.name}: the column(s) {', '.join(names[:20])} are not recorded, and count for "
            "nothing. To keep a remark with a result, put it under note."
        )
    if doubts:
        others = f" So were {len(doubts) - 1} more like it." * (len(doubts) > 1)
        yield f"{doubts[0]}{others} If thousands were meant, amend the sheet."
