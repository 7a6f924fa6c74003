"""One outcome's column of a sheet, with those beside it that give qualifiers, units and limits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from diffatd.base.errors import InputError
from diffatd.formats.sheets.rows import WORDS, Row
from diffatd.formats.sheets.units import unit_in
from diffatd.formats.tables.amounts import amount_in
from diffatd.formats.tables.columns import is_blank
from diffatd.formats.tables.delimited import plain

SIDES = {"<": "<", "≤": "<", "lt": "<", "le": "<", ">": ">", "≥": ">", "gt": ">", "ge": ">"}
EXACT = {"=", "==", "~", "≈", "eq"}
BESIDE = {
    "qualifier": re.compile(
        "(.*?)(qualifier|qual|operator|relation|modifier|prefix|censor(ed|ing)?)"
    ),
    "unit": re.compile("(.*?)units?"),
    "limit": re.compile("(.*?)(l?lo[dq]|mdl|(detection|reporting)?limit(ofdetection)?)"),
}
_SIGN = re.compile(r"([<>≤≥])[<>]?=?\s*(.*)", re.DOTALL)
_UNDER = re.compile(
    r"(?:[<≤] ?|below )(?:l?lo[dq]|m?dl|rl)|bdl|bql|blq|blod|not detected|n\.? ?d\.?", re.I
)
_FAILED = re.compile(r"fail(ed|ure)?\b.*|error|invalid|lost|no result|rejected|contaminated", re.I)
_PERCENT = re.compile("%|percent", re.IGNORECASE)


class Result(NamedTuple):
    number: float
    side: str
    """`<` or `>` for a bound."""
    unit: str

    def told(self) -> float | str:
        return f"{self.side}{self.number!r}" if self.side else self.number


@dataclass(frozen=True)
class Column:
    key: str
    """Among a row's fields. Those beside it add ` qualifier`, ` unit` or ` limit`."""
    kind: str
    heading: str
    """With any unit from a row of units."""
    limit: float | None
    """Of detection, for rows that state none."""
    unit: str
    """The heading's."""

    def failed(self, row: Row) -> bool:
        return any(_FAILED.fullmatch(row[key]) for key in (self.key, f"{self.key} qualifier"))

    def result_in(self, row: Row) -> Result | None:
        """None for a blank, or a failure."""
        text, side, unit = row[self.key], self._qualifier(row), row[f"{self.key} unit"]
        if self.failed(row):
            return None
        if _UNDER.fullmatch(text) or (side == "<" and is_blank(text) and row[f"{self.key} limit"]):
            text, side = self._limit(row, text), "<"
        elif match := _SIGN.fullmatch(text):
            if side not in ("", SIDES[match[1]]):
                raise InputError(f"{self.key} is {text!r:.40}, but its qualifier is {side}.")
            side, text = SIDES[match[1]], match[2]
            if not any(map(str.isdigit, text)):
                raise InputError(
                    f"{self.key} is {row[self.key]!r:.40}; write its limit, as in {side}10."
                )
        amount = amount_in(text) if self.kind == "value" else None
        if amount and amount.exact and unit_in(amount.unit):
            if unit and unit_in(unit) != unit_in(amount.unit):
                raise InputError(f"{self.key} is {text!r:.40}, but its unit is {unit!r:.20}.")
            text, unit = amount.number, amount.unit
        if text != row[self.key]:  # Otherwise it may be a number that a workbook stored as one.
            row = replace(row, fields=row.fields | {self.key: text})
        number = self._number(row, bool(_PERCENT.search(self.heading + unit)))
        unit = "" if is_blank(unit) or self.kind != "value" else unit_in(unit) or unit
        return None if number is None else Result(number, side, unit or self.unit)

    def _qualifier(self, row: Row) -> str:
        text = row[f"{self.key} qualifier"].strip("'\"").casefold()
        if is_blank(text) or text in EXACT or _FAILED.fullmatch(text):
            return ""
        if _UNDER.fullmatch(text):
            return "<"
        if (side := SIDES.get(text[:1] if _SIGN.fullmatch(text) else text)) is None:
            raise InputError(f"The qualifier of {self.key} is {text!r:.40}; write <, > or =.")
        return side

    def _limit(self, row: Row, text: str) -> str:
        if not is_blank(stated := row[f"{self.key} limit"]):
            return stated.lstrip("<≤ ")
        if self.limit is not None:
            return f"{self.limit:.14e}"
        undone = " If it was not done, clear it." * text.casefold().startswith("n")
        raise InputError(
            f"{self.key} is {text!r:.40}, which needs its limit; write it as in <0.5, add a column "
            f"LOD, or give `limit` (--limit).{undone}"
        )

    def _number(self, row: Row, percent: bool) -> float | None:
        text, kind, shares = row[self.key], self.kind, self.kind in ("share", "detection")
        percent = percent or text.endswith("%")
        if (outcome := WORDS.get(text.casefold())) is not None:
            if kind == "value" or (outcome and not shares):
                remedy = "how many" if kind == "count" else "the number"
                raise InputError(
                    f"The outcome is {text}, but this search takes {kind}s; write {remedy}."
                )
            return outcome
        # Raw values often have three decimals, so a point is in doubt only among commas.
        pointed = kind == "value" and "," not in text and row.marks.get(self.key) != ","
        doubtful = not (shares or percent or pointed)
        if (outcome := row.quantity(self.key, doubtful, "%")) is None:
            return None
        if percent and kind == "count":
            raise InputError(f"The outcome {text} is a percentage, but this search takes counts.")
        return float(f"{outcome / 100:.14g}") if percent and shares else outcome


def columns_beside(
    header: Sequence[str], outcomes: Mapping[str, int], kinds: Mapping[str, str], free: set[int]
) -> dict[str, int]:
    """By their keys. Those that name no outcome go with the outcomes in turn, if each has one."""
    found = dict[str, int]()
    for role, pattern in BESIDE.items():
        able = [key for key, kind in kinds.items() if kind == "value" or role != "unit"]
        keys = sorted(filter(outcomes.__contains__, able), key=outcomes.__getitem__)
        names, nameless = {plain(header[outcomes[key]]): key for key in keys}, list[int]()
        for n in sorted(free) if keys else ():
            if (match := pattern.fullmatch(plain(header[n]))) and match[1] in names:
                found.setdefault(f"{names[match[1]]} {role}", n)
            elif match and match[1] in ("", "result", "value", "standard", "activity"):
                nameless.append(n)
        if nameless and len(able) > 1 and not len(nameless) == len(keys) > 1:
            raise InputError(
                f"The column {header[nameless[0]].strip()} may be for any outcome; say which by "
                f"its heading, as in `{keys[0]} {role}`."
            )
        found = {f"{key} {role}": n for key, n in zip(keys, nameless, strict=False)} | found
    return found
