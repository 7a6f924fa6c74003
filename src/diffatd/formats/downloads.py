"""The table inside a download, zipped or not, as a stream of text."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from diffatd.disk.files import encoding_of
from diffatd.errors import FileError

MAX_UNPACKED = 2**35
TABLES = ("occurrence.txt", "observations.csv")  # The core of GBIF's and iNaturalist's archives.


@contextmanager
def open_table(path: Path) -> Iterator[io.TextIOWrapper]:
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(path.open("rb"))
            if stream.peek().startswith(b"PK\3\4"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_member(path, archive)))
            elif stream.peek().startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            start = stream.read(2**18)
            stream.seek(0)
            # Cut after a line, and so not within a character. UTF-16 is cut at an even length.
            whole = start if b"\0" in start else start[: start.rfind(b"\n") + 1] or start
            encoding = encoding_of(whole, path).replace("utf_8", "utf_8_sig")
            counted = io.BufferedReader(_Limited(stream, path), 2**20)
            yield io.TextIOWrapper(counted, encoding, errors="replace", newline="")
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(f"Cannot read {path} ({cause}); check it, or download it again.") from error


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


def _member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    names = {member: PurePosixPath(member.filename).name.lower() for member in archive.infolist()}
    tables = [m for m, name in names.items() if name in TABLES] or [
        member
        for member, name in names.items()
        if name.endswith((".csv", ".tsv", ".txt")) and not name.startswith((".", "readme"))
    ]
    if len(tables) != 1:
        raise FileError(
            f"{path} holds {len(tables)} tables; unzip it, and give the one of records."
        )
    _check_size(path, tables[0].file_size)
    return tables[0]


def _check_size(path: Path, size: int) -> None:
    if size > MAX_UNPACKED:
        raise FileError(f"{path} unpacks to over {MAX_UNPACKED >> 30} GB; download a smaller area.")
