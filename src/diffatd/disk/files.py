"""Whole files in and out. A write leaves either the old file or all of the new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from diffatd.errors import FileError, InputError

PathLike = str | os.PathLike[str]
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def write_whole(path: PathLike, data: bytes) -> None:
    """Write to a neighbouring file, flush it to disk, then rename it over `path`."""
    with _draft(Path(path)) as draft:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def create_whole(path: Path) -> Iterator[Path]:
    """Yields a draft to fill, which then becomes `path` in one step. It never overwrites."""
    check_new(path)
    with _draft(path) as draft:
        yield draft
        try:
            path.hardlink_to(draft)  # Unlike a rename, this fails if another process was first.
        except OSError:  # Or the file system has no links, as on most memory cards.
            check_new(path)
            draft.rename(path)


def check_new(path: Path) -> None:
    if os.path.lexists(path):
        raise FileError(
            f"{path} already exists, and is left as it is; open it, or use another name."
        )


def read_text(path: PathLike, most: int) -> str:
    return decode(read_whole(path, most), path)


def decode(data: bytes, path: PathLike) -> str:
    return data.decode(encoding_of(data, path), "replace").removeprefix("\ufeff")


def encoding_of(data: bytes, path: PathLike) -> str:
    with suppress(UnicodeDecodeError):  # Valid UTF-8 is never chance, so it needs no guess.
        if data.decode().count("\0", 0, 20) < 2:
            return "utf_8"
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False).best()
    if match is None:
        raise FileError(f"{path} is not text in a known encoding; save it as UTF-8.")
    return match.encoding


def read_whole(path: PathLike, most: int = 2**32) -> bytes:
    """A file of at most `most` bytes."""
    try:
        if Path(path).stat().st_size > most:
            raise FileError(
                f"{path} is over the limit of {most >> 20} MB for such a file; split it."
            )
        return Path(path).read_bytes()
    except OSError as error:
        raise FileError(f"Cannot read {path} ({error.strerror}); check the path.") from error


def check_writable(path: PathLike, overwrite: bool = True) -> None:
    """Fail now, rather than after the long work that `path` is to hold."""
    path = Path(path)
    if path.is_dir():
        raise FileError(f"Cannot write {path}, which is a folder; give a file name.")
    if path.exists() and not overwrite:  # It may be a filled sheet by now, or the scene itself.
        raise InputError(
            f"{path} already exists; use another name, or replace it with --overwrite (in Python, "
            "overwrite=True)."
        )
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
