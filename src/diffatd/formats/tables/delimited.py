"""Tables as people save them, as rows of text under a header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, pairwise, zip_longest
from typing import TextIO

from diffatd.base.errors import FileError, InputError

HEADER_ROWS = 60
MAX_LINE = 2**24
_SPLIT = re.compile(r"(^|,)\d+,\d+(,|$)")
_PUBCHEM = re.compile(r"RESULT_[A-Z_]+|")

Rows = list[list[str]]
Names = Mapping[str, Sequence[str]]
"""For each column that is wanted, the headings it may have, as `plain` gives them."""
Header = tuple[int, list[str]]
"""The position of its last row, and the headings."""
Finder = Callable[[Rows], Header | None]
"""It is given a table's first rows."""


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    rows: Iterator[tuple[int, list[str]]]
    """Each with its number as a spreadsheet shows it. All are as long as the header."""
    delimiter: str = ""
    hidden: Container[int] = ()
    """The numbers of the rows that a spreadsheet does not show."""


def plain(heading: str) -> str:
    """Without case, spaces, punctuation, or a remark in brackets."""
    return re.sub(r"\([^()]*\)|\[[^][]*\]|[\W_]", "", heading.casefold())


def matches(header: Sequence[str], names: Names) -> dict[str, list[int]]:
    """For each wanted column that is there, the positions of the first of its headings."""
    headings = [plain(heading) for heading in header]
    first = {key: next((h for h in names[key] if h in headings), None) for key in names}
    return {
        key: [n for n, heading in enumerate(headings) if heading == first[key]]
        for key in names
        if first[key]
    }


def single(table: Table, found: Mapping[str, list[int]]) -> dict[str, int]:
    for key, positions in found.items():
        if len(positions) > 1:
            both = " and ".join(table.header[n].strip() for n in positions[:2])
            raise InputError(f"{table.name} has two columns named {key} ({both}); rename one.")
    return {key: positions[0] for key, positions in found.items()}


def first_row(is_header: Callable[[list[str]], object]) -> Finder:
    """Or else the first two rows that make one, where some headings stand above the others."""

    def find(top: Rows) -> Header | None:
        pairs = (
            (n, [below.strip() or above for above, below in zip_longest(*pair, fillvalue="")])
            for n, pair in enumerate(pairwise(top), 1)
        )
        return next(((n, row) for n, row in chain(enumerate(top), pairs) if is_header(row)), None)

    return find


def table_of(
    name: str, rows: Iterator[list[str]], find: Finder, delimiter: str = ""
) -> Table | None:
    """The table under the header, if there is one near the top."""
    top = list(islice(rows, HEADER_ROWS))
    if (found := find(top)) is None:
        return None
    index, header = found
    numbered = islice(enumerate(chain(top, rows), start=1), index + 1, None)
    # PubChem describes its columns in rows of their own.
    rest = dropwhile(lambda item: _PUBCHEM.fullmatch(next(filter(None, item[1]), "")), numbered)
    return Table(name, header, _body(name, rest, header, delimiter), delimiter)


def delimited(
    name: str, text: TextIO, find: Finder, unquoted: re.Pattern[str] | None = None
) -> Table | None:
    """A table with tabs, semicolons, bars or commas: whichever gives a header and even rows.

    If the first line matches `unquoted`, a quotation mark is just a character.
    """
    lines = iter(lambda: text.readline(MAX_LINE), "")
    top = list(islice(lines, HEADER_ROWS))
    top[:1] = (line.removeprefix("\ufeff") for line in top[:1])
    quote = "" if top and unquoted and unquoted.search(top[0]) else '"'

    def merit(delimiter: str) -> tuple[bool, tuple[int, int]]:
        try:
            rows = list(csv.reader(top, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            rows = [line.split(delimiter) for line in top[:1]]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return find(rows) is not None, max(
            ((n, width) for width, n in widths.items()), default=(0, 0)
        )

    merits = {delimiter: merit(delimiter) for delimiter in "\t;|,"}
    delimiter = max(merits, key=merits.__getitem__)
    if not merits[delimiter][0]:
        return None
    return table_of(name, split(name, chain(top, lines), delimiter, quote), find, delimiter)


def split(name: str, lines: Iterable[str], delimiter: str, quote: str) -> Iterator[list[str]]:
    if not quote:
        yield from (line.rstrip("\r\n").split(delimiter) for line in lines)
        return
    # Strict, or a quotation mark left open would swallow the rows below it without a word.
    reader = csv.reader(
        lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True
    )
    begun = 1
    try:
        for row in reader:
            # Two ditto marks make one quoted field of the rows between them.
            if reader.line_num > begun and any(
                f[0] in "\r\n" and f.endswith(delimiter) and f.count(delimiter) > 1
                for f in filter(None, row)
            ):
                raise csv.Error("a quoted value holds what looks like the next row")
            yield row
            begun = reader.line_num + 1
    except csv.Error as error:
        raise FileError(
            f"{name}, line {begun}, cannot be split into columns ({error}); look for a stray "
            "quotation mark."
        ) from error


def _body(
    name: str, numbered: Iterator[tuple[int, list[str]]], header: list[str], delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    width = len(header)
    for number, row in numbered:
        if len(row) != width:
            # Between commas even a blank surplus may come from an unquoted 0,5.
            if any(map(str.strip, row[width:])) or (
                delimiter == "," and len(row) > width and _SPLIT.search(",".join(row))
            ):
                raise InputError(
                    f"{name}, row {number}, has more columns than the header; write decimals with "
                    "a point, and put quotation marks around any text with a comma in it."
                )
            row = row[:width] + [""] * (width - len(row))
        if any(map(str.strip, row)) and row != header:
            yield number, row
