"""Where the header and the sites are in a table that also has titles, units and totals."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from diffatd.base.remarks import remark
from diffatd.formats.tables.amounts import amount_in
from diffatd.formats.tables.columns import is_number
from diffatd.formats.tables.delimited import Header, Rows, Table, plain
from diffatd.formats.tables.numerals import MISSING

FOOT = re.compile(r"(grand )?(totals?|sum|mean|average|summe|gesamt):?|`{3}", re.IGNORECASE)


def header_in(top: Rows, having: str | None) -> Header | None:
    """It may have two rows: headings, and the groups that they belong to above them."""
    if (index := _header_row(top, having)) is None:
        return None
    header = [heading.strip() for heading in top[index]]
    if index and (names := _joined(top[index - 1], header, header)):
        return index, names
    below = top[index + 1 : index + 21]
    if _heads_numbers(below) and (names := _joined(header, below[0], header)):
        return index + 1, names
    return index, top[index]


def _header_row(top: Rows, having: str | None) -> int | None:
    """The row with the heading, or else the first that is as full as the fuller rows."""
    # The first column does not count, as R and pandas give the row names no heading.
    filled = {n: sum(map(bool, map(str.strip, row[1:]))) for n, row in enumerate(top) if any(row)}
    if having or not filled:
        named = (n for n in filled if plain(having or "") in map(plain, top[n]))
        return max(named, key=filled.__getitem__, default=None)
    full = sorted(filled.values())[(len(filled) - 1) * 9 // 10]
    index = next(n for n in filled if filled[n] >= full)
    # A header that leaves some column unnamed is less full than the numbers under it.
    if any(map(is_number, top[index])) and filled.get(index - 1, -1) >= full / 2:
        index -= not any(map(is_number, top[index - 1]))
    return None if all(is_number(text) for text in top[index] if text.strip()) else index


def _joined(groups: list[str], headings: list[str], alone: list[str]) -> list[str] | None:
    """A name from both rows for each column, if that mends gaps or twins in the one row `alone`."""
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(groups, headings, fillvalue="")]
    pairs = [(a, b) if a != b else (a, "") for a, b in pairs]
    # A group's name stands over the first of its columns.
    for n, (group, heading) in enumerate(pairs[1:], 1):
        if heading and not group and all(pairs[n - 1]):
            pairs[n] = pairs[n - 1][0], heading
    names = [f"{group} {heading}".strip() for group, heading in pairs]
    named = list(filter(None, names))
    is_title = not any(map(str.strip, groups[1:]))
    mends = len(set(named)) == len(named) > len(set(alone) - {""})
    return names if mends and not is_title else None


def _heads_numbers(rows: Rows) -> bool:
    """Whether the first row has no numbers, and two or more words that stand above numbers."""
    if len(rows) < 2 or any(map(is_number, rows[0])):
        return False
    columns = zip_longest(*rows, fillvalue="")
    said = (column for column in columns if column[0].strip().casefold() not in MISSING)
    return sum(any(map(is_number, column)) for column in said) > 1


def site_rows(table: Table) -> Iterator[tuple[int, list[str]]]:
    """Without a row of units above them, or totals and footnotes below."""
    top, below = list(islice(table.rows, 20)), list[tuple[int, list[str]]]()
    left_out = [top.pop(0)] if _is_units(table.header, [row for _, row in top]) else []
    previous = top[0][0] if top else 0
    for number, row in chain(top, table.rows):
        apart, previous = bool(below) or number > previous + 1, number
        footnote = apart and len(row) > 2 and " " in row[0].strip() and not any(row[1:])
        if footnote or FOOT.fullmatch(next(filter(None, map(str.strip, row)))):
            below.append((number, row))
        else:
            yield from below
            yield number, row
            below.clear()
    for number, row in left_out + below:
        said = " ".join(filter(None, row))
        remark(f"{table.name}, row {number}, seems to be no site, and is left out: {said!r:.60}.")


def _is_units(header: list[str], rows: Rows) -> bool:
    """Whether the first row has no numbers, and either no name or words above numbers."""
    if len(rows) < 2 or any(amount_in(text.strip()) for text in rows[0]):
        return False
    unnamed = rows[0][0].strip().casefold() in {*MISSING, header[0].strip().casefold()}
    numeric = any(map(is_number, chain(*rows[1:])))
    return _heads_numbers(rows) or (numeric and unnamed and all(row[0] for row in rows[1:]))
