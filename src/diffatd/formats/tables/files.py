"""The tables in a file that a spreadsheet or an instrument saved, compressed or not."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from diffatd.base.errors import FileError
from diffatd.base.files import read_whole
from diffatd.base.text import decoding, encoding_of
from diffatd.formats.kinds import check_not_binary
from diffatd.formats.tables.delimited import Finder, Table, delimited, table_of
from diffatd.formats.tables.workbooks import worksheets

MAX_ROWS = 1_048_576
ZIP = b"PK\3\4"
UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}


def read_unpacked(path: Path, most: int, remedy: str) -> bytes:
    """The file, or the one file that is compressed in it, of at most `most` bytes."""
    data = read_whole(path, most, remedy)
    check_not_binary(path, "a CSV, TSV or xlsx table")
    too_large = FileError(f"{path} unpacks to over the limit of {most >> 20} MB; {remedy}.")
    try:
        data = inner.read(most + 1) if (inner := _compressed(data, most, too_large)) else data
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.error, zlib.error) as error:
        raise FileError(f"Cannot unpack {path} ({error}); copy it again.") from error
    if len(data) > most:
        raise too_large
    return data


def tables_in(
    path: Path, data: bytes, find: Finder, remedy: str, encoding: str | None
) -> tuple[list[Table], list[str]]:
    """From CSV, TSV or xlsx; and the worksheets that have no header."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise FileError(f"{path} is an old or encrypted Excel file; save it as .xlsx or CSV.")
    if data.startswith(ZIP):
        tables, skipped = [], []
        for title, rows, hidden in worksheets(str(path), data):
            if table := table_of(f"{path} ({title})", rows, find):
                tables.append(replace(table, hidden=hidden))
            else:
                skipped.append(title)
        return tables, skipped
    check_rows(path, data.count(b"\n"), remedy)
    return list(filter(None, [delimited(str(path), text_in(path, data, encoding), find)])), []


def text_in(path: Path, data: bytes, encoding: str | None) -> io.TextIOWrapper:
    encoding = encoding_of(path, data, encoding)
    with decoding(path):  # Now, so that no reader of its lines can fail.
        data.decode(encoding)
    return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")


def check_rows(name: object, count: int, remedy: str) -> None:
    if count > MAX_ROWS:
        raise FileError(f"{name} has more than {MAX_ROWS:,} rows; {remedy}.")


def check_shown(table: Table, numbers: list[int], among: int) -> None:
    """Rows that the user cannot see may be meant or not, so they are never guessed at."""
    if hidden := [number for number in numbers if number in table.hidden]:
        raise FileError(
            f"{table.name}: a filter, or Hide, hides {len(hidden):,} of the {among:,} rows, such "
            f"as row {hidden[0]}; show them all, or copy the rows that you want to a new workbook."
        )


def _compressed(data: bytes, most: int, too_large: FileError) -> Any:
    stream = io.BytesIO(data)
    if data.startswith(ZIP) and zipfile.is_zipfile(stream):
        archive = zipfile.ZipFile(stream)
        files = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        files = [name for name in files if not name.endswith("/")]
        if len(files) == 1 and archive.getinfo(files[0]).file_size > most:
            raise too_large
        return archive.open(files[0]) if len(files) == 1 else None
    return next((way(stream) for start, way in UNPACKERS.items() if data.startswith(start)), None)
