"""Tables as people save them, as rows of text under a header that is found by its names."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from diffatd.errors import FileError, InputError

HEADER_ROWS = 60
MAX_LINE = 2**24
MISSING = {"", "na", "n/a", "nan", "null", "-", "–", "—"}
AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # Thousands, or three decimals.
_SPLIT = re.compile(r"(^|,)\d+,\d+(,|$)")
# Thousands set off by spaces, or by a mark that a second group or a decimal mark shows to be that.
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}"
    r"(?:([ '\u2019])\d{3}(?:\1\d{3})*|([.,])\d{3}(?:(?:\2\d{3})+|(?=[.,])))"
    r"(?!\2)(?:[.,]\d+)?"
)

Names = Mapping[str, Sequence[str]]
"""For each column that is wanted, the headings it may have, as `plain` gives them."""


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    columns: dict[str, int]
    rows: Iterator[tuple[int, list[str]]]
    """Each with its number as a spreadsheet shows it. All are as long as the header."""
    delimiter: str = ""


def plain(heading: str) -> str:
    """Without case, spaces, punctuation, or a remark in brackets."""
    return re.sub(r"\([^()]*\)|\[[^][]*\]|[\W_]", "", heading.casefold())


def table_of(
    name: str,
    rows: Iterable[list[str]],
    names: Names,
    enough: Callable[[set[str]], bool],
    delimiter: str = "",
) -> Table | None:
    """The table under the first row whose columns are `enough`, if there is one near the top."""
    numbered = enumerate(rows, start=1)
    for _, header in islice(numbered, HEADER_ROWS):
        headings = [plain(heading) for heading in header]
        found = {
            key: next(heading for heading in options if heading in headings)
            for key, options in names.items()
            if set(options) & set(headings)
        }
        if enough(set(found)):
            if twice := [heading for heading in found.values() if headings.count(heading) > 1]:
                raise InputError(f"{name} has two columns named {twice[0]}; rename one of them.")
            columns = {key: headings.index(heading) for key, heading in found.items()}
            return Table(name, header, columns, _body(name, numbered, header, delimiter), delimiter)
    return None


def delimited(
    name: str, text: io.TextIOBase, names: Names, enough: Callable[[set[str]], bool]
) -> Table | None:
    """A table with commas, semicolons, tabs or bars: whichever makes a header appear."""
    lines = iter(lambda: text.readline(MAX_LINE), "")
    top = list(islice(lines, HEADER_ROWS))
    for delimiter in ",;\t|":
        # GBIF's downloads are not quoted, and a quotation mark in them is just a character.
        quoted = not (delimiter == "\t" and any("gbifID\t" in line for line in top[:1]))
        try:
            header_here = table_of(name, csv.reader(top, delimiter=delimiter), names, enough)
        except (csv.Error, FileError):
            header_here = None
        if header_here or not quoted:
            rows = _split(name, chain(top, lines), delimiter, quoted)
            return table_of(name, rows, names, enough, delimiter)
    return None


def _split(name: str, lines: Iterable[str], delimiter: str, quoted: bool) -> Iterator[list[str]]:
    if not quoted:
        yield from (line.rstrip("\r\n").split(delimiter) for line in lines)
        return
    # Strict, or a quotation mark left open would swallow the rows below it without a word.
    reader, begun = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            # Two ditto marks make one quoted field of the rows between them.
            if reader.line_num > begun and any(
                f.lstrip("\r").startswith("\n") and f.count(delimiter) > 1 for f in row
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
            row = row + [""] * (width - len(row))
        if any(row) and row != header:
            yield number, row


def number_in(text: str) -> float | None:
    """A number with a decimal point or comma, None for a blank, or else a ValueError."""
    text = unicodedata.normalize("NFKC", text).strip().lstrip("'")
    if text.casefold() in MISSING:
        return None
    text = text.replace("\N{MINUS SIGN}", "-")
    if match := _GROUPED.fullmatch(text):
        text = text.replace(match[1] or match[2], "")
    if not re.fullmatch(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?", text):
        raise ValueError(text)
    return float(text.replace(",", "."))
