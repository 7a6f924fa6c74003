"""The measurements on a sheet that was filled in."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

from diffatd.base.errors import InputError, naming
from diffatd.base.files import PathLike
from diffatd.base.headings import heading_for
from diffatd.base.remarks import keeping_remarks
from diffatd.formats.kinds import check_not_misplaced
from diffatd.formats.sheets.headings import (
    OWN_COLUMNS,
    PLACES,
    REPLICATES,
    Kinds,
    columns_in,
    kinds_by_key,
)
from diffatd.formats.sheets.places import place_in
from diffatd.formats.sheets.plates import is_control, long_plate, marked_as_control, wells_in
from diffatd.formats.sheets.results import Column, Result, columns_beside
from diffatd.formats.sheets.rows import WORDS, Row, decimal_marks, details_in
from diffatd.formats.sheets.units import converted, unit_of_heading, usual_unit
from diffatd.formats.sheets.visits import long_header, long_table
from diffatd.formats.tables.columns import Columns, is_blank
from diffatd.formats.tables.delimited import Table, first_row, matches, plain, single
from diffatd.formats.tables.files import MAX_ROWS, check_rows, check_shown, read_unpacked, tables_in
from diffatd.formats.tables.ids import SiteFinder
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites
from diffatd.space.space import Space, Spot, grid_of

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
    failed: list[Spot] = field(default_factory=list)
    """Places whose rows say that they failed, and that have no result."""
    skipped: list[str] = field(default_factory=list)
    """Worksheets that have no header with the columns."""
    remarks: list[str] = field(default_factory=list)
    """How anything was read that could have been read otherwise."""


@dataclass(frozen=True)
class Form:
    """What a search expects of a sheet."""

    space: Space
    outcomes: Kinds = "share"
    missed: bool = False
    """Whether visits can miss."""
    limit: float | None = None
    """Of detection, for `<LOD` where the sheet states none."""
    units: Mapping[str, str | None] = field(default_factory=dict)
    """By outcome, that of the results so far. None if numbers were given, but no unit."""
    timed: bool = False
    """Whether the target moves, so that a column `when` gives hours or a `datetime`."""

    def columns(self, header: list[str]) -> dict[str, list[int]]:
        missed = self.missed or self.outcomes == "detection"
        found = columns_in(header, self.space, self.outcomes, missed)
        return found | matches(header, {"when": ["when"]}) if found and self.timed else found

    def is_header(self, row: list[str]) -> bool:
        return bool(self.columns(row) or self.columns(long_header(row, self.outcomes)))


def read_sheet(path: PathLike, space: Space, *, encoding: str | None = None, **terms: Any) -> Sheet:
    """Read a CSV, TSV or xlsx file with the outcomes, and the columns that name a cell or a site.

    It may have a column for each visit, or be laid out as a plate. `terms` are those of `Form`.
    """
    path, form = Path(path), Form(space, **terms)
    data = read_unpacked(path, MAX_BYTES, "split it")
    for is_header in (form.is_header, wells_in):
        with keeping_remarks() as remarks:
            tables, skipped = tables_in(path, data, first_row(is_header), "split it", encoding)
        if tables:
            break
    else:
        check_not_misplaced(path, "a sheet with an outcome column")
        outcome = " or ".join(list(kinds_by_key(form.outcomes))[:3])
        needed = f"id and {outcome}"
        if isinstance(space, Grid):
            other = "x and y" if space.stage else "lon and lat"
            needed = f"{outcome}, row and col (or {outcome}, {other})"
        raise InputError(
            f"{path} has no header with the columns {needed}; add those names above the values."
        )
    reader = _Reader(form, Sheet(skipped=skipped, remarks=remarks))
    for table in tables:
        if form.columns(table.header):
            reader.read(table)
        elif form.is_header(table.header):
            reader.read(long_table(table, form.outcomes), "visit")
        else:
            reader.read_plate(table)
    return reader.finished()


def results_in(table: Columns, headings: Sequence[str], form: Form) -> Sheet:
    """From columns of the table that the sites themselves came from, as the last of them."""
    sites = form.space
    assert isinstance(sites, Sites)
    ids = (str(sites[index]) for index in range(sites.size - table.rows, sites.size))
    rows = map(list, zip(ids, *(table[heading] for heading in headings), strict=True))
    if isinstance(form.outcomes, str):
        unit = "%" if _PERCENT.search(headings[0]) else unit_of_heading(headings[0])
        header = [f"outcome ({unit})" if unit else "outcome"] * len(headings)
    else:
        header = [heading_for(heading, "outcome") for heading in headings]
    numbered, reader = zip(table.positions, rows, strict=True), _Reader(form, Sheet())
    if len(form.columns(["id", *header])) <= len(set(header)):
        raise InputError(f"The outcomes are {', '.join(form.outcomes)}, not {', '.join(headings)}.")
    reader.read(Table(table.name, ["id", *header], numbered, table.delimiter))
    return reader.finished()


class _Reader:
    """Adds each of a file's tables to one sheet."""

    def __init__(self, form: Form, sheet: Sheet) -> None:
        self.form, self.space, self.sheet = form, form.space, sheet
        self.kinds, self._results = kinds_by_key(form.outcomes), dict[str, dict[str, Result]]()
        self._names = defaultdict[tuple[object, object], list[tuple[str, Row]]](list)
        self._units = dict[str, str]()  # That the headings give.

    def read_plate(self, table: Table) -> None:
        heading = "outcome" if isinstance(self.form.outcomes, str) else None
        table, strays = long_plate(table, self.space, heading)
        if not self.form.columns(table.header):
            raise InputError(f"{table.name} is a plate; write its outcome's name in its corner.")
        self.read(table, "id" if "id" in table.header else "col")
        said = f"{table.name}: wells that are no site are skipped: {', '.join(strays[:24])}."
        self.sheet.remarks += [said] * bool(strays)

    def read(self, table: Table, part: str = "") -> None:
        """`part` is the column that tells apart the results of one of the file's rows."""
        sheet, space, doubts = self.sheet, self.space, list[str]()
        columns, unread = self._columns(table, part)
        among = SiteFinder(space) if isinstance(space, Sites) else grid_of(space)
        body = list(islice(table.rows, MAX_ROWS + 1))
        check_rows(table.name, len(body), "split it")
        marks = decimal_marks([texts for _, texts in body], columns, self.kinds)
        rows = [
            (
                Row(table, number, {key: texts[n] for key, n in columns.items()}, marks, doubts),
                texts,
            )
            for number, texts in body
        ]
        outcomes = self._outcomes(table, columns, rows, among)
        filled = {row.number: None for row, _ in rows for key in outcomes if not is_blank(row[key])}
        check_shown(table, list(filled), len({row.number for row, _ in rows}))
        # Our own export numbers its rows, and has one for each visit to a cell.
        numbered = table.header[0] == "order" and table.header[1] in ("row", "id")
        replicate = [n for n, name in enumerate(table.header) if plain(name) in REPLICATES]
        lost, controls = set[int](), list[str]()
        for row, texts in rows:
            name = f"{row.name}, {part} {row[part]}" if part else row.name
            with naming(f"Nothing was recorded. {name}"):
                if marked_as_control(table.header, texts, unread) or _is_control(row, among):
                    controls.append(row["id"] or f"row {row.number}")
                    continue
                results = {key: got for key, own in outcomes.items() if (got := own.result_in(row))}
                if results:
                    _check_exact(table, {n: texts[n].strip() for n in unread})
                    sheet.rows[name] = told = {"cell": place_in(row, among)} | details_in(row)
                    self._results[name] = results
                    lost.update(n for n in unread if texts[n].strip())
                    visit = told.get("visit") or (numbered and texts[0]) or told.get("when")
                    self._check_new(name, row, (told["cell"], visit), bool(replicate))
                elif any(own.failed(row) for own in outcomes.values()):
                    sheet.failed.append(place_in(row, among))
                elif any(all(row[key] for key in keys) for keys in PLACES):
                    sheet.unvisited += 1
                    sheet.unkept += [f"row {row.number}, {row['note']!r:.60}"] * bool(row["note"])
        sheet.remarks += _remarks(table, lost, doubts, controls)
        sheet.remarks += among.remarks(table.name) if isinstance(among, SiteFinder) else []

    def finished(self) -> Sheet:
        """With each row's outcomes in one unit, and with replicates numbered."""
        sheet, outcomes = self.sheet, self.form.outcomes
        names = dict(
            zip(self.kinds, self.kinds if isinstance(outcomes, str) else outcomes, strict=True)
        )
        units = {key: self._unit(key, name) for key, name in names.items()}
        for name, results in self._results.items():
            with naming(f"Nothing was recorded. {name}"):
                told = {names[key]: _in(units[key], one).told() for key, one in results.items()}
            sheet.rows[name]["outcome"] = told["outcome"] if isinstance(outcomes, str) else told
            if own := {names[key]: units[key] for key in results if units[key]}:
                sheet.rows[name]["units"] = own
        twice = {place: rows for (place, _), rows in self._names.items() if len(rows) > 1}
        for rows in twice.values():
            for visit, (name, _) in enumerate(rows, 1):
                sheet.rows[name]["visit"] = visit
        said = f"{len(twice):,} place(s) have several rows, which are kept as replicates."
        sheet.remarks += [said] * bool(twice)
        measured = {told["cell"] for told in sheet.rows.values()}
        sheet.failed = [spot for spot in dict.fromkeys(sheet.failed) if spot not in measured]
        return sheet

    def _columns(self, table: Table, part: str) -> tuple[dict[str, int], set[int]]:
        """Those that are read, by their keys, and the others."""
        columns, space = single(table, self.form.columns(table.header)), self.space
        columns |= {"visit": len(table.header) - 1} if part == "visit" else {}
        own = [
            *space.describe(space.from_index(0)),
            *(space.columns.names if isinstance(space, Sites) else ()),
        ]
        ours = OWN_COLUMNS | REPLICATES | set(map(plain, own))
        unread = {n for n, name in enumerate(table.header) if plain(name) not in ours}
        unread -= set(columns.values())
        outcomes = {key: n for key, n in columns.items() if key in self.kinds}
        with naming(table.name):
            columns |= columns_beside(table.header, outcomes, self.kinds, unread)
        unread -= set(columns.values())
        absent = [key for key in self.kinds if key not in columns]
        for heading in (table.header[n].strip() for n in sorted(unread) if absent):
            for name in get_close_matches(heading, absent, 1, 0.8):
                raise InputError(
                    f"{table.name}: there is no outcome {heading!r:.60}. Head that column {name} "
                    "if it is that one, or remove it."
                )
        return columns, unread

    def _outcomes(
        self,
        table: Table,
        columns: dict[str, int],
        rows: list[tuple[Row, list[str]]],
        among: Grid | SiteFinder,
    ) -> dict[str, Column]:
        """A first row that gives their units is taken out of the `rows`."""
        headings = {key: table.header[columns[key]] for key in self.kinds if key in columns}
        if rows and (keys := [key for key in headings if _is_units(rows[0][0], key, among)]):
            first = rows.pop(0)[0]
            headings |= {key: f"{headings[key]} ({first[key].strip('()[]')})" for key in keys}
            self.sheet.remarks.append(
                f"{first.name}, gives the unit {first[keys[0]]!r:.40}, and no result."
            )
        for key, heading in headings.items():
            if self.kinds[key] == "value" and (unit := unit_of_heading(heading)):
                self._units[key] = unit
        limit = self.form.limit
        return {
            key: Column(key, self.kinds[key], text, limit, self._units.get(key, ""))
            for key, text in headings.items()
        }

    def _unit(self, key: str, name: str) -> str:
        """That of the search so far, or of the heading, or else of most of the rows."""
        known, given = (
            self.form.units.get(name, ""),
            [r[key].unit for r in self._results.values() if key in r],
        )
        unit, kinds = known or self._units.get(key) or usual_unit(given), sorted(set(given))
        if len(kinds) > 1 and (not kinds[0] or (known is None and key not in self._units)):
            said = " and ".join(one or "no unit" for one in kinds[:3])
            raise InputError(
                f"Nothing was recorded. {name} is given in {said}; say which unit the search is in "
                f"by a heading such as `{key} ({kinds[-1]})`."
            )
        if others := [one for one in kinds if one not in ("", unit)]:
            self.sheet.remarks.append(
                f"{name} is recorded in {unit}, also where it was given in {' or '.join(others)}."
            )
        return unit

    def _check_new(self, name: str, row: Row, visit: tuple[object, object], marked: bool) -> None:
        """Rows of one place are replicates if they are `marked` so, or hold values."""
        earlier = self._names[visit]
        # Two spellings of one id are likelier a spreadsheet's work than replicates.
        alike = all(first["id"] == row["id"] for _, first in earlier) and not visit[1]
        if not earlier or (alike and (marked or "value" in self.kinds.values())):
            return earlier.append((name, row))
        (other, first), missed = earlier[0], self.form.missed or self.form.outcomes == "detection"
        visits = f", or number them in a {'visit' if missed else 'replicate'} column"
        if row["id"]:
            raise InputError(
                f"The id {row['id']!r:.60} is also in {other}; keep one of the rows{visits}."
            )
        if any(first[key] != row[key] for key in row.fields):
            raise InputError(
                f"It is in cell {visit[0]}, as {other} is; merge the two rows{visits}."
            )


def _in(unit: str, result: Result) -> Result:
    return result._replace(number=converted(result.number, result.unit or unit, unit))


def _is_control(row: Row, among: Grid | SiteFinder) -> bool:
    """Whether its id is no site's, and reads as a control's."""
    if isinstance(among, Grid) or not is_control(row["id"]):
        return False
    try:
        among.find(row.text("id"))
    except InputError:
        return True
    return False


def _is_units(row: Row, key: str, among: Grid | SiteFinder) -> bool:
    """Whether the first row has a word for its outcome, and is at no place."""
    text = row[key]
    if (
        is_blank(text)
        or is_control(row["id"])
        or text.casefold() in WORDS
        or not _UNIT.fullmatch(text)
    ):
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
            "the outcome may be only a bound; if it is, head that column qualifier."
        )


def _remarks(table: Table, lost: set[int], doubts: list[str], controls: list[str]) -> Iterator[str]:
    if controls:
        named = ", ".join(list(dict.fromkeys(controls))[:8])
        yield f"{table.name}: {len(controls):,} row(s) of controls are skipped: {named}."
    if names := [table.header[n].strip() or f"number {n + 1}" for n in sorted(lost)]:
        yield (
            f"{table.name}: the column(s) {', '.join(names[:20])} are not recorded, and count for "
            "nothing. To keep a remark with a result, put it under note."
        )
    if doubts:
        others = f" So were {len(doubts) - 1} more like it." * (len(doubts) > 1)
        yield f"{doubts[0]}{others} If thousands were meant, amend the sheet."
