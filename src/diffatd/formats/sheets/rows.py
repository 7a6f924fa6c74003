"""One row of a sheet, and what it says of a measurement."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from diffatd.base.errors import InputError
from diffatd.formats.motions import time_in
from diffatd.formats.sheets.writing import unguarded
from diffatd.formats.tables.delimited import Table
from diffatd.formats.tables.numerals import NotANumber, decimal_mark, doubtful_mark, number_in

WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
NUMBERS = ("effort", "cost", "detection", "when", "lon", "lat", "x", "y")


@dataclass(frozen=True)
class Row:
    table: Table
    number: int
    fields: dict[str, str]
    marks: Mapping[str, str]
    """The decimal mark of each column for which the other rows show it."""
    doubts: list[str]

    @property
    def name(self) -> str:
        return f"{self.table.name}, row {self.number}"

    def __getitem__(self, key: str) -> str:
        return self.fields.get(key, "").strip()

    def text(self, key: str) -> str:
        return unguarded(self.fields.get(key, ""))

    def quantity(self, key: str, may_be_large: bool = True, unit: str = "") -> float | None:
        text = self[key].removesuffix(unit)
        try:
            value = number_in(text)
        except NotANumber as error:
            raise InputError(f"{key} is {text!r:.60}, which is {error}; correct it.") from None
        mark = doubtful_mark(self.fields[key]) if may_be_large and value else None
        if value and mark not in (None, self.marks.get(key)):
            # Between commas, a point is a decimal point. Elsewhere either mark may be either.
            if (mark, self.table.delimiter) != (".", ","):
                raise InputError(
                    f"{key} {text} could mean {1000 * value:.0f} or {value:.4f}; write it as one "
                    "of those."
                )
            self.doubts.append(
                f"{self.name}: {key} {text} was read as {value:g}, not as {1000 * value:.0f}."
            )
        return value


def _time(row: Row) -> float | datetime | None:
    try:
        number_in(row["when"])
    except NotANumber:
        return time_in(row["when"].replace(",", "."))
    return row.quantity("when", False)


def decimal_marks(
    rows: list[list[str]], columns: Mapping[str, int], outcomes: Container[str]
) -> dict[str, str]:
    """A comma in one column speaks for the others. A point does not, as we may have written it."""
    own = {
        key: {
            decimal_mark([text.lstrip("<>≤≥= ") if text[:1] in "<>≤≥" else text])
            for text in {row[n] for row in rows}
        }
        - {""}
        for key, n in columns.items()
        if key in NUMBERS or key in outcomes
    }
    anywhere = set[str]().union(*own.values()) & {","}
    return {
        key: min(marks or anywhere) for key, marks in own.items() if len(marks or anywhere) == 1
    }


def details_in(row: Row) -> dict[str, Any]:
    """All of its measurement but the place and the outcome."""
    told: dict[str, Any] = {}
    if (effort := row.quantity("effort")) is not None:
        told["effort"] = effort
    if WORDS.get(row["earlier"].casefold(), row["earlier"] == "1"):
        told["earlier"] = True
    if (cost := row.quantity("cost")) is not None:
        told["cost"] = cost
    if (visit := row.quantity("visit")) is not None:
        told["visit"] = visit if visit % 1 else int(visit)
    if (detection := row.quantity("detection", False, "%")) is not None:
        told["detection"] = detection / 100 if row["detection"].endswith("%") else detection
    if (when := _time(row)) is not None:
        told["when"] = when
    return told | {key: row.text(key) for key in ("team", "note") if row.text(key)}
