"""Connections to a search file, and SQLite's failures in users' words."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from diffatd.base.errors import FileError

WAIT_SECONDS = 10

_CAUSES = {
    sqlite3.SQLITE_BUSY: "is locked by another program; close that, or try again",
    sqlite3.SQLITE_READONLY: "is read-only, or its folder is; allow writing, or work on a copy",
    sqlite3.SQLITE_FULL: "cannot grow, as the disk is full; free some space and try again",
    sqlite3.SQLITE_IOERR: "could not be read or written; check the disk and its free space",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check the path, and that its folder is writable",
    sqlite3.SQLITE_NOTADB: "is not a diffatd search; give a file that `diffatd new` made",
    sqlite3.SQLITE_TOOBIG: "cannot hold a prior or map of more than 1 GB; use a smaller one",
}


def damaged(path: Path | str, reason: object) -> FileError:
    return FileError(f"{path} is damaged ({reason}); restore it from a backup.")


@contextmanager
def connect(path: Path, mode: str = "rw") -> Iterator[sqlite3.Connection]:
    """A connection for one job, so that nothing stays open for the weeks that a search lasts.

    Closing it rolls back whatever was not committed.
    """
    # An empty authority, as SQLite would refuse the server's name in a Windows network path.
    address = "file://" + path.as_uri().removeprefix("file:").replace("///", "/", 1)
    try:
        with closing(
            sqlite3.connect(f"{address}?mode={mode}", WAIT_SECONDS, isolation_level=None, uri=True)
        ) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        raise (FileError(f"{path} {cause}.") if cause else damaged(path, error)) from error
    except UnicodeDecodeError as error:  # SQLite's own message quoted damaged bytes.
        raise damaged(path, "it holds unreadable text") from error


def begin_writing(connection: sqlite3.Connection) -> None:
    # Another program may have turned on write-ahead logging, which stays on in the file. SQLite
    # answers with the mode that it is left in, and not always with an error.
    if connection.execute("PRAGMA journal_mode = DELETE").fetchone()[0] != "delete":
        raise FileError("Another program keeps the search in SQLite's WAL mode; close that.")
    # EXTRA also syncs the folder once the journal is gone, which is what makes a commit final.
    connection.execute("PRAGMA synchronous = EXTRA")
    connection.execute("PRAGMA fullfsync = ON")
    connection.execute("BEGIN IMMEDIATE")
