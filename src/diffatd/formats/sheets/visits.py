"""Sheets that have a row for each place, and a column for each visit or replicate."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from diffatd.formats.sheets.headings import Kinds, kinds_by_key
from diffatd.formats.tables.delimited import Table, plain
from diffatd.formats.tables.numerals import MISSING

STEMS = re.compile(
    r"(visit|survey|occasion|occ|outcome|detection|detected|det|rep(licate)?|session|round|night|"
    r"day|week|check|obs|pass|count|[vyost])s?(no)?|"
)
NUMBERED = re.compile(r"(visit|survey|occasion|outcome|rep|replicate|round|count)s?(no)?")
MARKS = {"y": "yes", "+": "yes", "present": "yes", "n": "no", "absent": "no"}
_OF_ONE = re.compile(r"(.+?)[ _.-]?(?:(?:visit|rep|replicate|v|r)[ _.-]?)?(\d{1,3})")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)(?![a-z])", re.IGNORECASE)
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+( 00:00:00)?|\d\d?[- ][a-z]{3,9}([- ]\d+)?", re.IGNORECASE)


def visit_columns(header: list[str], loosely: bool) -> list[int]:
    """Those with one stem and a number, such as `visit1`, `y.2` or `3rd survey`; or else dates.

    Only `loosely` will any stem do, or dates: numbers under them may be different things.
    """
    stems = defaultdict[str, dict[int, int]](dict)
    for position, heading in enumerate(header):
        numbers = re.findall(r"\d+", heading)
        if len(numbers) == 1 and len(numbers[0]) < 5 and not _DATE.fullmatch(heading.strip()):
            stem = plain(re.sub(r"\d", "", _ORDINAL.sub("", heading)))
            stems[stem][position] = int(numbers[0])
    usual = [visits for stem, visits in stems.items() if STEMS.fullmatch(stem)]
    found = usual or [visits for visits in stems.values() if len(visits) > 1 and loosely]
    if not (loosely or any(NUMBERED.fullmatch(stem) for stem in stems)):
        return []
    if len(found) == 1:
        return sorted(found[0], key=found[0].__getitem__)
    return [n for n, heading in enumerate(header) if not found and _DATE.fullmatch(heading.strip())]


def visits_in(header: list[str], outcomes: Kinds) -> dict[str, dict[int, int]]:
    """For each outcome's key, the positions of its visits. Named ones are as in `frog_2`."""
    if isinstance(outcomes, str):
        positions = visit_columns(header, outcomes == "detection")
        return {"outcome": dict(enumerate(positions))} if positions else {}
    keys = dict(zip(map(str.casefold, outcomes), kinds_by_key(outcomes), strict=True))
    found = defaultdict[str, dict[int, int]](dict)
    for position, heading in enumerate(header):
        match = _OF_ONE.fullmatch(heading.strip().casefold()[:300])
        if match and match[1] in keys:
            found[keys[match[1]]][int(match[2])] = position
    return found


def long_header(header: list[str], outcomes: Kinds) -> list[str]:
    """With the outcomes and `visit` in place of the visits' columns, if it has any."""
    visits = visits_in(header, outcomes)
    taken = {n for own in visits.values() for n in own.values()}
    kept = [heading for n, heading in enumerate(header) if n not in taken]
    return kept + [*visits, "visit"] * bool(visits)


def long_table(table: Table, outcomes: Kinds) -> Table:
    """A row for each visit. A place's visits are numbered from 1, as a blank is no visit."""
    visits = list(visits_in(table.header, outcomes).values())
    taken = {n for own in visits for n in own.values()}
    numbers = sorted({number for own in visits for number in own})

    def mark(text: str) -> str:
        word = text.strip().casefold()
        return "" if word in MISSING or word == "." else MARKS.get(word, text)

    def rows() -> Iterator[tuple[int, list[str]]]:
        for number, row in table.rows:
            kept = [text for n, text in enumerate(row) if n not in taken]
            every = ([mark(row[own[n]]) if n in own else "" for own in visits] for n in numbers)
            for visit, marks in enumerate([*filter(any, every)] or [[""] * len(visits)], 1):
                yield number, [*kept, *marks, str(visit)]

    return replace(table, header=long_header(table.header, outcomes), rows=rows())
