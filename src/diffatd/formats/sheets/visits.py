"""Detection histories, which have a row for each place and a column for each visit."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from diffatd.formats.tables.delimited import Table, plain
from diffatd.formats.tables.numerals import MISSING

STEMS = re.compile(
    r"(visit|survey|occasion|occ|outcome|detection|detected|det|rep(licate)?|session|round|night|"
    r"day|week|check|obs|pass|[vyost])s?(no)?|"
)
MARKS = {"y": "yes", "+": "yes", "present": "yes", "n": "no", "absent": "no"}
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)(?![a-z])", re.IGNORECASE)
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+( 00:00:00)?|\d\d?[- ][a-z]{3,9}([- ]\d+)?", re.IGNORECASE)


def visit_columns(header: list[str]) -> list[int]:
    """Those with one stem and a number, such as `visit1`, `y.2` or `3rd survey`; or else dates."""
    stems = defaultdict[str, dict[int, int]](dict)
    for position, heading in enumerate(header):
        numbers = re.findall(r"\d+", heading)
        if len(numbers) == 1 and len(numbers[0]) < 5 and not _DATE.fullmatch(heading.strip()):
            stem = plain(re.sub(r"\d", "", _ORDINAL.sub("", heading)))
            stems[stem][position] = int(numbers[0])
    usual = [visits for stem, visits in stems.items() if STEMS.fullmatch(stem)]
    found = usual or [visits for visits in stems.values() if len(visits) > 1]
    if len(found) == 1:
        return sorted(found[0], key=found[0].__getitem__)
    return [n for n, heading in enumerate(header) if not found and _DATE.fullmatch(heading.strip())]


def long_header(header: list[str]) -> list[str]:
    """With `outcome` and `visit` in place of the visits' columns, if it has any."""
    visits = visit_columns(header)
    kept = [heading for n, heading in enumerate(header) if n not in visits]
    return kept + ["outcome", "visit"] * bool(visits)


def long_table(table: Table) -> Table:
    """A row for each visit. A place's visits are numbered from 1, as a blank is no visit."""
    visits = visit_columns(table.header)

    def rows() -> Iterator[tuple[int, list[str]]]:
        for number, row in table.rows:
            kept = [text for n, text in enumerate(row) if n not in visits]
            marks = [row[n].strip() for n in visits]
            made = [mark for mark in marks if mark.casefold() not in {*MISSING, "."}]
            for visit, mark in enumerate(made or [""], 1):
                yield number, [*kept, MARKS.get(mark.casefold(), mark), str(visit)]

    return replace(table, header=long_header(table.header), rows=rows())
