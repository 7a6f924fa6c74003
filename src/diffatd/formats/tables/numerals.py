"""Numbers and angles as people type them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

MAX_SIZE = 1e100
MISSING = {"", "na", "n/a", "nan", "null", "-", "–", "—"}
_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,4})?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
# Thousands set off by spaces, or by a mark that a second group or a decimal mark shows to be that.
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}"
    r"(?:([ '\u2019])\d{3}(?:\1\d{3})*|([.,])\d{3}(?:(?:\2\d{3})+|(?=[.,])))"
    r"(?!\2)(?:[.,]\d+)?"
)
_ANGLE_MARKS = re.compile("[°\u00ba\u02da'\"\u2018\u2019\u201c\u201d\u2032\u2033:]")


class NotANumber(ValueError):
    """Its message ends a sentence such as "The cost is 'lots', which is ..."."""


class TooLarge(NotANumber):
    """A number that would overflow the models."""


class Stored(str):
    """A number that a program stored as a number, so that its point is a decimal point."""


def number_in(text: str, mark: str = "") -> float | None:
    """A number with a decimal point or comma, None for a blank, or else `NotANumber`.

    1.234 and 1,234 are taken for decimals, unless the decimal `mark` is known to be the other.
    """
    if mark and doubtful_mark(text) not in (None, mark):
        text = re.sub("[.,]", "", _tidy(text))
    if not _PLAIN.fullmatch(text):
        text = _tidy(text)
        if text.casefold() in MISSING:
            return None
        if match := _GROUPED.fullmatch(text):
            text = text.replace(match[1] or match[2], "")
        if not _PLAIN.fullmatch(text):
            raise NotANumber("not a number")
    if abs(value := float(text.replace(",", "."))) > MAX_SIZE:
        raise TooLarge(f"beyond the limit of ±{MAX_SIZE:g}")
    return value


def doubtful_mark(text: str) -> str | None:
    """The mark in a number like 1.234, which may set off thousands or decimals."""
    match = None if isinstance(text, Stored) else _AMBIGUOUS.fullmatch(_tidy(text))
    return match[1] if match else None


def decimal_mark(texts: Iterable[str]) -> str:
    """The one that most of the typed numbers among `texts` use beyond doubt, if any does."""
    marks = Counter(
        match[1]
        for text in texts
        if (match := re.fullmatch(r"[+-]?[\d.,]*?([.,])\d+", _tidy(text)[:40]))
        and text.count(match[1]) == 1
        and not (isinstance(text, Stored) or doubtful_mark(text))
    )
    return max(marks, key=marks.__getitem__, default="")


def degrees_in(text: str, axis: str) -> float | None:
    """Decimal degrees, or degrees, minutes and seconds. `axis` is "lon" or "lat".

    It is None for a blank, and NaN for text that is no angle.
    """
    try:
        return _angle(text, axis)
    except ValueError:
        return math.nan


def _angle(text: str, axis: str) -> float | None:
    if _PLAIN.fullmatch(text) or _tidy(text).casefold() in MISSING:
        return number_in(text)
    hemispheres = "NS" if axis == "lat" else "EW"
    words = _tidy(_ANGLE_MARKS.sub(" ", text)).upper()
    bare = words.strip(hemispheres).strip()
    sides = [letter for letter in words if letter in hemispheres]
    parts = [number_in(part) for part in bare.split()]
    values = [part for part in parts if part is not None]
    if (
        not 0 < len(values) == len(parts) <= 3
        or len(sides) + bare.startswith("-") > 1
        or any(value % 1 for value in values[:-1])
        or not all(0 <= value <= 60 for value in values[1:])
    ):
        raise ValueError(text)
    size = sum(abs(value) / 60**place for place, value in enumerate(values))
    return -size if bare.startswith("-") or sides == [hemispheres[1]] else size


def _tidy(text: str) -> str:
    """A leading apostrophe tells a spreadsheet to leave a value alone."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    return text.strip().lstrip("'")
