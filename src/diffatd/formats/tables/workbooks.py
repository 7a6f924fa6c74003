"""Excel workbooks, as rows of text."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

from diffatd.base.errors import FileError
from diffatd.formats.tables.numerals import Stored

MAX_UNPACKED = 2**28
UNCOMPUTED = "a formula that was never calculated"
_PRINTED = re.compile(r'"[^"]*"|\\.|\[\$[^]]*\]')  # What a number's format shows as it stands.
_CONTROL = re.compile(r"_x(00[01][0-9A-F]|FFF[EF])_")  # How a workbook holds what XML cannot.


class Worksheet(NamedTuple):
    title: str
    rows: Iterator[list[str]]
    hidden: set[int]


class _Layout:
    """What openpyxl does not tell of a worksheet that it reads row by row. Rows count from 1."""

    def __init__(self, sheet: Any) -> None:
        from openpyxl.utils import coordinate_to_tuple, range_boundaries

        self.hidden = set[int]()
        self.uncomputed = set[tuple[int, int]]()
        self.merged = defaultdict[int, list[tuple[int, int]]](list)
        """By their first row: the first column of merged cells, from 0, and their last row."""
        number = 0
        with sheet._get_source() as source:
            for _, tag in iterparse(source):
                if tag.tag.endswith("}mergeCell"):
                    left, top, _, bottom = range_boundaries(tag.attrib["ref"])
                    self.merged[top].append((left - 1, bottom))
                elif tag.tag.endswith("}row"):
                    number = int(tag.get("r", number + 1))
                    if tag.get("hidden") in ("1", "true"):
                        self.hidden.add(number)
                    self.uncomputed.update(
                        coordinate_to_tuple(cell.attrib["r"])
                        for cell in tag.iterfind("*[@r]/{*}f/..")
                        # A formula whose result is empty text has the type "str".
                        if cell.get("t", "n") == "n" and not cell.findtext("{*}v")
                    )
                    tag.clear()


def worksheets(name: str, data: bytes) -> list[Worksheet]:
    """Those that are visible."""
    import openpyxl

    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > MAX_UNPACKED:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED >> 20} MB")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        shown = {page: _Layout(page) for page in book.worksheets if page.sheet_state == "visible"}
    except Exception as error:  # A damaged workbook fails in every way there is.
        raise _unreadable(name, error) from error
    return [
        Worksheet(sheet.title, _rows(name, sheet, layout), layout.hidden)
        for sheet, layout in shown.items()
    ]


def _rows(name: str, sheet: Any, layout: _Layout) -> Iterator[list[str]]:
    """A merged cell's value holds for all its rows, but only for its first column, as a title's."""
    # The size that a sheet declares is often wrong, and rows beyond it would be lost.
    sheet.reset_dimensions()
    merged = list[tuple[int, int, str]]()
    try:
        for number, cells in enumerate(sheet.rows, 1):
            row = [
                UNCOMPUTED if (number, column) in layout.uncomputed else _text(cell)
                for column, cell in enumerate(cells, 1)
            ]
            merged = [(column, last, text) for column, last, text in merged if last >= number]
            for column, _, text in merged if any(row) else ():
                row += [""] * (column + 1 - len(row))
                row[column] = text
            merged += [(n, last, row[n]) for n, last in layout.merged.get(number, ()) if row[n:]]
            yield row
    except Exception as error:
        raise _unreadable(name, error) from error


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if cell.data_type != "n":
        return _CONTROL.sub(lambda code: chr(int(code[1], 16)), str(cell.value))
    if "%" in (style := cell.number_format):
        scale = 100 if "%" in re.sub("[_*].", "", _PRINTED.sub("", style)) else 1
        if scale > 1 or "%" in "".join(_PRINTED.findall(style)):
            return Stored(f"{scale * cell.value:.13g}%")
    if isinstance(cell.value, int) and not style.strip("0"):  # As for the id 007.
        return Stored(f"{cell.value:0{len(style)}}")
    return Stored(cell.value)


def _unreadable(name: str, error: Exception) -> FileError:
    return FileError(f"Cannot read {name} as a workbook ({error}); save it as .xlsx or CSV.")
