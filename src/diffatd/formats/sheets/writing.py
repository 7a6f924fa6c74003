"""Rows as a sheet that a spreadsheet opens unchanged."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from diffatd.formats.tables.numerals import doubtful_mark

# What a spreadsheet would take for a formula, or reading would trim, if not for an apostrophe.
_FRAGILE = re.compile(r"'*[\s=+\-@]|.*\s\Z", re.DOTALL)


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_field(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def workbook(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """The same as an xlsx file, in which text such as 007, =1 or #N/A stays text."""
    from xlsxwriter import Workbook

    data = io.BytesIO()
    with Workbook(data, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet, text = book.add_worksheet("Sheet"), book.add_format({"quote_prefix": True})
        for number, row in enumerate([columns, *(list(map(row.get, columns)) for row in rows)]):
            for column, value in enumerate(row):
                if isinstance(value, str):
                    safe = value == unguarded(value)
                    sheet.write_string(number, column, value if safe else f"'{value}", text)
                else:
                    sheet.write(number, column, value)
    return data.getvalue()


def unguarded(typed: str) -> str:
    """Text as it was before it was written on a sheet."""
    return typed[1:] if typed[:1] == "'" and _FRAGILE.match(typed[1:]) else typed.strip()


def _field(value: Any) -> Any:
    """Text is kept as it is, and 1.234 from reading back as a thousand."""
    if isinstance(value, str):
        return f"'{value}" if _FRAGILE.match(value) else value
    return f"{value}0" if doubtful_mark(str(value)) else value
