"""Excel workbooks, as rows of text."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from diffatd.base.errors import FileError
from diffatd.formats.numerals import Stored

MAX_UNPACKED = 2**28
UNCOMPUTED = "a formula that was never calculated"


def worksheets(name: str, data: bytes) -> dict[str, Iterator[list[str]]]:
    """The rows of each visible worksheet, by its title."""
    import openpyxl

    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > MAX_UNPACKED:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED >> 20} MB")
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=computed)
                for computed in (True, False)
            )
    except Exception as error:  # A damaged workbook fails in every way there is.
        raise _unreadable(name, error) from error
    shown = [sheet for sheet in values.worksheets if sheet.sheet_state == "visible"]
    return {sheet.title: _rows(name, sheet, formulas[sheet.title]) for sheet in shown}


def _rows(name: str, values: Any, formulas: Any) -> Iterator[list[str]]:
    # The size that a sheet declares is often wrong, and rows beyond it would be lost.
    values.reset_dimensions()
    formulas.reset_dimensions()
    try:
        for cells, written in zip(values.rows, formulas.rows, strict=True):
            yield list(map(_text, cells, written))
    except Exception as error:
        raise _unreadable(name, error) from error


def _text(cell: Any, written: Any) -> str:
    if cell.value is None:
        # A formula whose result is empty text has the type "str".
        return UNCOMPUTED if written.data_type == "f" and cell.data_type == "n" else ""
    if cell.data_type != "n":
        return str(cell.value)
    if "%" in cell.number_format:
        return f"{100 * cell.value:.13g}%"
    if isinstance(cell.value, int) and not cell.number_format.strip("0"):  # As for the id 007.
        return Stored(f"{cell.value:0{len(cell.number_format)}}")
    return Stored(cell.value)


def _unreadable(name: str, error: Exception) -> FileError:
    return FileError(f"Cannot read {name} as a workbook ({error}); save it as .xlsx or CSV.")
