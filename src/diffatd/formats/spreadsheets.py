"""The tables in a file that a spreadsheet saved."""

import io
from pathlib import Path

from diffatd.base.errors import FileError
from diffatd.base.files import encoding_of, read_whole
from diffatd.formats.delimited import Finder, Table, delimited, table_of
from diffatd.formats.kinds import check_not_search
from diffatd.formats.workbooks import worksheets

MAX_ROWS = 1_048_576


def read_tables(path: Path, find: Finder, most: int, remedy: str) -> tuple[list[Table], list[str]]:
    """From CSV, TSV or xlsx of at most `most` bytes; and the worksheets that have no header."""
    data = read_whole(path, most, remedy)
    check_not_search(path, "a CSV, TSV or xlsx table")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise FileError(f"{path} is an old or encrypted Excel file; save it as .xlsx or CSV.")
    if data.startswith(b"PK\3\4"):
        tables = {
            title: table_of(f"{path} ({title})", rows, find)
            for title, rows in worksheets(str(path), data).items()
        }
        return list(filter(None, tables.values())), [t for t in tables if not tables[t]]
    check_rows(path, data.count(b"\n"), remedy)
    text = io.TextIOWrapper(io.BytesIO(data), encoding_of(data), "replace", newline="")
    return list(filter(None, [delimited(str(path), text, find)])), []


def check_rows(name: object, count: int, remedy: str) -> None:
    if count > MAX_ROWS:
        raise FileError(f"{name} has more than {MAX_ROWS:,} rows; {remedy}.")
