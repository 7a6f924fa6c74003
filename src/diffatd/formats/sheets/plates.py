"""Plates: results laid out as the wells are, and the rows that are controls."""

import re
from collections.abc import Iterator
from dataclasses import replace
from string import ascii_uppercase

from diffatd.base.errors import InputError
from diffatd.formats.tables.delimited import Table, plain
from diffatd.space.sites import Sites
from diffatd.space.space import Space

LETTERS = [*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]
ROLES = {"type", "role", "welltype", "wellrole", "sampletype", "content", "contents", "control"}
_CONTROL = re.compile(
    r"(?<![a-z])(ctrl?s?|ctl|controls?|blanks?|dmso|vehicle|pos(itive)?|neg(ative)?|std|standard|"
    r"ref(erence)?|buffer|empty|ntc|qc|(pos|neg|hi|lo)(ctrl|control|con))(?![a-z])",
    re.IGNORECASE,
)


def is_control(text: str) -> bool:
    return bool(_CONTROL.search(text[:100]))


def marked_as_control(header: list[str], texts: list[str], among: set[int]) -> bool:
    """By one of some columns, which says what each well is for."""
    marks = ((plain(header[n]), texts[n].strip().casefold()) for n in among)
    return any(
        is_control(text) or (role == "control" and text in ("yes", "true", "1", "x"))
        for role, text in marks
        if role in ROLES
    )


def wells_in(header: list[str]) -> range:
    """The positions of the numbers 1, 2, 3 and so on, if a plate's top edge is all that it has."""
    texts = [text.strip().lstrip("0").removesuffix(".0") for text in header]
    first = texts.index("1") if "1" in texts else 0
    count = next((n for n, text in enumerate([*texts[first:], ""]) if text != str(n + 1)), 0)
    return range(first, first + count) if first and count >= 3 else range(0)


def long_plate(table: Table, space: Space, heading: str | None) -> tuple[Table, list[str]]:
    """A row for each well, and the wells that are no site. On a grid, A1 is the first cell.

    Of several outcomes there is no `heading`, and the plate's corner names one.
    """
    wells, body, strays = wells_in(table.header), list(table.rows), list[str]()
    block: list[tuple[int, str, list[str]]] = []
    for number, row in body:
        letter = row[wells[0] - 1].strip().upper()
        if letter in LETTERS and any(row[n].strip() for n in wells):
            if letter in (seen for _, seen, _ in block):
                raise InputError(
                    f"{table.name}, row {number}, starts a second plate; keep one to a file."
                )
            block.append((number, letter, row))
    if not block:
        raise InputError(f"{table.name} has a plate's column numbers, but no rows A, B and so on.")
    names = _by_well(space)

    def rows() -> Iterator[tuple[int, list[str]]]:
        for number, letter, row in block:
            for col, n in enumerate(wells):
                well = f"{letter}{col + 1}"
                if not isinstance(space, Sites):
                    yield number, [str(LETTERS.index(letter)), str(col), row[n]]
                elif well in names:
                    yield number, [names[well], row[n]]
                elif row[n].strip():
                    strays.append(well)

    listed = list(rows())
    if len(strays) > len(listed):
        raise InputError(
            f"{table.name} is laid out as a plate, but wells such as {strays[0]} are not among the "
            "sites' ids; give the results with the columns id and outcome."
        )
    place = ["id"] if isinstance(space, Sites) else ["row", "col"]
    header = [*place, heading or table.header[wells[0] - 1]]
    return replace(table, header=header, rows=iter(listed)), strays


def _by_well(space: Space) -> dict[str, str]:
    """The ids that name wells, in which A01 is A1."""
    ids = map(str, space.ids or ()) if isinstance(space, Sites) else ()
    return {re.sub(r"(?<=[A-Z])0+", "", name.upper()): name for name in ids if len(name) < 6}
