"""Sites by their ids, though a spreadsheet has made numbers or dates of some."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Context, Decimal
from unicodedata import normalize

from diffatd.base.errors import InputError
from diffatd.space.sites import Site, Sites

MONTHS = "january february march april may june july august september october november december"
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?")
_DATE = re.compile(r"(\d+|[a-z]{3,})[-/. ]*(\d+|[a-z]{3,})(?:[-/. ]+(\d+))?(?: 00:00(?::00)?)?")

Reading = Decimal | tuple[int, int] | str
"""What a spreadsheet takes a text for: a number, a month and a day, or its letters."""


class SiteFinder:
    def __init__(self, sites: Sites) -> None:
        self.sites = sites
        self.restored: dict[str, Site] = {}
        """By what the table said."""
        self._by_reading: dict[int, dict[Reading, list[int]]] = {}

    def find(self, text: str) -> Site:
        """The site with this id, or else the only one whose id a spreadsheet would turn into it."""
        try:
            return self.sites.at(str(text))
        except InputError:
            if not (fitting := [self.sites[index] for index in self._fitting(text)]):
                raise
        if len(fitting) > 1:
            raise InputError(
                f"A spreadsheet seems to have changed an id into {text!r:.60}, which may be "
                f"{fitting[0]} or {fitting[1]}; format the column as text, and type it again."
            )
        self.restored[text] = fitting[0]
        return fitting[0]

    def remarks(self, name: str) -> list[str]:
        pairs = [f"{text} as {site}" for text, site in self.restored.items()]
        said = f"{name}: {len(pairs):,} id(s) that a spreadsheet changed are read back"
        return [f"{said}: {', '.join(pairs[:5])}."] * bool(pairs)

    def _fitting(self, text: str) -> list[int]:
        # It shows a long number as 1.23457E+15, and keeps 15 digits of any.
        shown = re.fullmatch(r"([1-9](?:[.,]\d+)?)[eE]\+\d+", text)
        digits = min(max(len(shown[1]) - 1, 3), 15) if shown else 15
        if digits not in self._by_reading:
            self._by_reading[digits] = defaultdict(list)
            for index, name in enumerate(self.sites.ids or ()):
                for reading in _readings(str(name), digits):
                    self._by_reading[digits][reading].append(index)
        known = self._by_reading[digits]
        return sorted({n for reading in _readings(text, digits) for n in known.get(reading, ())})


def _readings(text: str, digits: int) -> Iterator[Reading]:
    if not text.isascii():  # macOS stores an accent apart from its letter, and keyboards do not.
        yield normalize("NFC", text)
    if len(text) < 100 and _NUMBER.fullmatch(text):
        rounding = "ROUND_DOWN" if digits == 15 else "ROUND_HALF_UP"
        yield Context(digits, rounding).create_decimal(text.replace(",", "."))
    elif len(text) < 30 and (match := _DATE.fullmatch(text.lower())):
        first, second, third = match.groups()
        if third and len(first) == 4:
            yield from _days(second, third)
        elif third or first.isalpha() or second.isalpha() or not text.isalnum():
            yield from _days(first, second)
            yield from _days(second, first)


def _days(month: str, day: str) -> Iterator[Reading]:
    names = enumerate(MONTHS.split(), 1)
    number = (
        int(month)
        if month.isdecimal()
        else next((n for n, name in names if name.startswith(month)), 0)
    )
    if day.isdecimal() and 1 <= number <= 12 and 1 <= int(day) <= 31:
        yield number, int(day)
