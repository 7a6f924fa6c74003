"""The table of records in a download, zipped or not."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, TextIO

from diffatd.base.errors import FileError, InputError
from diffatd.base.text import decoding, encoding_of
from diffatd.formats.darwin_core import archive_table
from diffatd.formats.kinds import check_not_binary, check_not_misplaced
from diffatd.formats.tables.delimited import Names, Table, delimited, first_row, matches

MAX_UNPACKED = 2**35
CORES = ("occurrence.txt", "observations.csv")  # Of GBIF's and iNaturalist's archives.
# GBIF's and eBird's own files are not quoted, and may hold a quotation mark anywhere.
UNQUOTED = re.compile(r"gbifID\t|(GLOBAL UNIQUE|SAMPLING EVENT) IDENTIFIER\t")


@contextmanager
def open_records(path: Path, names: Names, encoding: str | None) -> Iterator[Table]:
    """The table that has the `lon` and `lat` of `names`."""
    check_not_binary(path, "a table of species records")
    try:
        with ExitStack() as stack, decoding(path):
            table = _records(path, names, encoding, stack)
            if table is None:
                check_not_misplaced(path, "a table of species records")
                raise InputError(
                    f"{path} has no longitude and latitude columns; give an export of GBIF, "
                    "iNaturalist, eBird or a Living Atlas."
                )
            yield table
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(f"Cannot read {path} ({cause}); check it, or download it again.") from error


def _records(path: Path, names: Names, encoding: str | None, stack: ExitStack) -> Table | None:
    def text_of(file: Any) -> TextIO:
        return _text(path, stack.enter_context(file.open("rb")), encoding)

    def table_in(file: Any) -> Table | None:
        find = first_row(lambda row: {"lon", "lat"} <= matches(row, names).keys())
        return delimited(str(path), text_of(file), find, UNQUOTED)

    if path.is_dir():
        return archive_table(str(path), path, names, text_of)
    stream = stack.enter_context(path.open("rb"))
    if not stream.peek().startswith(b"PK\3\4"):
        return archive_table(str(path), path.parent, names, text_of, path.name) or table_in(path)
    archive = stack.enter_context(zipfile.ZipFile(stream))
    _check_size(path, max((member.file_size for member in archive.infolist()), default=0))
    members = [PurePosixPath(name) for name in archive.namelist()]
    for folder in (member.parent for member in members if member.name == "meta.xml"):
        inside = zipfile.Path(archive, f"{folder}/".removeprefix("./"))
        if table := archive_table(str(path), inside, names, text_of):
            return table
    files = [member for member in members if member.name.lower() in CORES] or [
        member
        for member in members
        if member.suffix.lower() in (".csv", ".tsv", ".txt") and not member.name.startswith(".")
    ]
    tables = list(filter(None, (table_in(zipfile.Path(archive, str(file))) for file in files[:99])))
    # eBird also lists its checklists, which have places but no species.
    tables = [table for table in tables if "name" in matches(table.header, names)] or tables
    if len(tables) > 1:
        raise FileError(f"{path} holds {len(tables)} tables of records; unzip it, and give one.")
    return tables[0] if tables else None


def _text(path: Path, stream: Any, encoding: str | None) -> TextIO:
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=stream)
    # ASCII is the same in all of them, so the sample is the first block that has anything else.
    counted = io.BufferedReader(_Limited(stream, path))
    blocks = iter(partial(counted.read, 2**18), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    encoding = encoding_of(path, sample, encoding)
    stream.seek(0)
    return io.TextIOWrapper(io.BufferedReader(_Limited(stream, path), 2**20), encoding, newline="")


class _Limited(io.RawIOBase):
    """gzip does not declare its size, so the bytes are counted as they come."""

    def __init__(self, stream: Any, path: Path) -> None:
        self.stream, self.path, self.count = stream, path, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self.stream.readinto(buffer)
        self.count += size
        _check_size(self.path, self.count)
        return size


def _check_size(path: Path, size: int) -> None:
    if size > MAX_UNPACKED:
        raise FileError(f"{path} unpacks to over {MAX_UNPACKED >> 30} GB; download a smaller area.")
