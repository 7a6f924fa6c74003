"""Writes that leave either the old file or the whole new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from diffatd.errors import FileError

PathLike = str | os.PathLike[str]


def write_whole(path: PathLike, data: bytes) -> None:
    """Write to a neighbouring file, flush it to disk, then rename it over `path`."""
    with _draft(Path(path)) as draft:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def read_whole(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise FileError(f"Cannot read {path} ({error.strerror}); check the path.") from error


def check_writable(path: PathLike) -> None:
    """Fail now, rather than after the long work that `path` is to hold."""
    path = Path(path)
    if path.is_dir():
        raise FileError(f"Cannot write {path}, which is a folder; give a file name.")
    with _draft(path) as draft:
        draft.touch()


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write {path} ({error.strerror}); choose another place.") from error
