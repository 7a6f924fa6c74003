"""Whole files in and out. A write leaves either the old file or all of the new one."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from diffatd.base.errors import FileError, InputError

PathLike = str | os.PathLike[str]
SEARCH_ID = b"dATD"
"""SQLite's `application_id` of a search file."""

Replaces = bool | Callable[[Path], bool]
"""Whether a file that exists may be replaced, or the test that says so."""


def write_atomically(path: PathLike, data: bytes, replaces: Replaces = False) -> None:
    """Write to a neighbouring file, flush it to disk, then rename it over `path`.

    A file that is replaced keeps its permissions, and a symbolic link stays one.
    """
    _check_replaceable(Path(path), replaces)
    path = _followed(path)
    with _draft(path) as draft:
        with draft.open("xb") as file:
            with suppress(OSError):  # It is new, or the file system has no permissions.
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    _sync(path.parent)


@contextmanager
def create_atomically(path: Path) -> Iterator[Path]:
    """Yields a draft to fill, which then becomes `path` in one step. It never overwrites."""
    check_new(path)
    with _draft(path) as draft:
        yield draft
        try:
            path.hardlink_to(draft)  # Unlike a rename, this fails if another process was first.
        except OSError:  # Or the file system has no links, as on most memory cards.
            check_new(path)
            draft.rename(path)
    _sync(path.parent)


def check_new(path: Path) -> None:
    _remove_abandoned_drafts(path)
    if os.path.lexists(path):
        raise FileError(
            f"{path} already exists, and is left as it is; open it, or use another name."
        )


def check_writable(path: PathLike, replaces: Replaces = False) -> None:
    """Fail now, rather than after the long work that `path` is to hold."""
    _check_replaceable(path := Path(path), replaces)
    _remove_abandoned_drafts(path)
    with _draft(_followed(path)) as draft:
        draft.touch()


def read_whole(
    path: PathLike, most: int = 2**32, remedy: str = "check that it is the right one"
) -> bytes:
    """A file of at most `most` bytes."""
    try:
        if Path(path).stat().st_size > most:
            raise FileError(
                f"{path} is over the limit of {most >> 20} MB for such a file; {remedy}."
            )
        return Path(path).read_bytes()
    except OSError as error:
        raise FileError(f"Cannot read {path} ({error.strerror}); check the path.") from error


def file_and_part(name: PathLike) -> tuple[Path, str | None]:
    """A file that exists, and the layer or data set in it that `FILE::PART` names."""
    file, _, part = str(name).partition("::")
    if Path(name).exists():
        return Path(name), None
    if not Path(file).exists():
        raise FileError(f"There is no file {file}; check the path.")
    return Path(file), part.replace(os.sep, "/")


def opening_of(path: Path, length: int) -> bytes:
    """Its first bytes, or none if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(length)
    return b""


def _check_replaceable(path: Path, replaces: Replaces) -> None:
    """What is there may be a filled sheet by now, or the scene itself."""
    if path.is_dir():
        raise FileError(f"Cannot write {path}, which is a folder; give a file name.")
    if not path.exists():
        return
    if path.is_file() and opening_of(path, 72)[68:] == SEARCH_ID:
        raise FileError(f"{path} is a search, which is never replaced; use another name.")
    if not (replaces(path) if callable(replaces) else replaces):
        raise InputError(
            f"{path} already exists; use another name, or replace it with --overwrite (in Python, "
            "overwrite=True)."
        )


def _followed(path: PathLike) -> Path:
    return Path(os.path.realpath(path) if Path(path).is_symlink() else path)


def _sync(folder: Path) -> None:
    """Until then a power cut can undo a rename."""
    with suppress(OSError):  # Windows and some network drives cannot.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    draft = path.parent / f".{path.name}.{os.getpid()}-{secrets.token_hex(4)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write {path} ({error.strerror}); choose another place.") from error


def _remove_abandoned_drafts(path: Path) -> None:
    """Those of a writer that was killed, with any journal that SQLite kept beside them."""
    for draft in path.parent.glob(".*.part*"):
        from psutil import pid_exists

        named = re.fullmatch(r"\.(.+)\.(?:(\d{1,9})-)?[0-9a-f]{8}\.part(-journal)?", draft.name)
        if named and not (named[2] and pid_exists(int(named[2]))):
            with suppress(OSError):
                # In a shared folder, another file's writer may be alive on another computer.
                if named[1] == path.name or time.time() - draft.stat().st_mtime > 3600:
                    draft.unlink()
