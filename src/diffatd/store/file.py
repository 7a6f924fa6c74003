"""The search file: settings, prior, maps and events in one SQLite database."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from diffatd.base.errors import FileError
from diffatd.base.files import SEARCH_ID, PathLike, create_atomically
from diffatd.base.packing import pack, unpack
from diffatd.campaign.events import Event
from diffatd.campaign.settings import Settings
from diffatd.store.encoding import from_rows, to_row
from diffatd.store.layers import Part
from diffatd.store.settings import FORMAT_VERSION, from_json, to_json
from diffatd.store.sites import sites_in
from diffatd.store.sqlite import begin_writing, connect, damaged

APPLICATION_ID = int.from_bytes(SEARCH_ID)
SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    "CREATE TABLE search (id TEXT NOT NULL, events INTEGER NOT NULL)",
    "CREATE TABLE parts (name TEXT PRIMARY KEY, data BLOB NOT NULL)",
    """CREATE TABLE events (number INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL,
        details TEXT NOT NULL, data BLOB, checksum INTEGER NOT NULL)""",
)
_PUT = "INSERT OR REPLACE INTO parts VALUES (?, ?)"
_ADD = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)"
_FORGET = """DELETE FROM parts WHERE rowid IN
    (SELECT rowid FROM parts WHERE name GLOB 'receipt *' ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
RECEIPTS = 1000


class SearchFile:
    """It uses the rollback journal, since write-ahead logging fails on network drives."""

    lasting = True

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).resolve()  # SQLite keeps the journal beside a link's target.
        self.name = str(self.path)
        self._writer: sqlite3.Connection | None = None
        self._last: tuple[int, int] | None = None
        self._check_format()
        with connect(self.path) as connection:
            connection.execute("BEGIN")  # Another process may be upgrading the file.
            self._id = connection.execute("SELECT id FROM search").fetchall()
            version, stored = self._version(connection), _part(connection, "settings")
        data = self._unpacked(stored)[0]
        try:
            self.settings = from_json(
                data, version, lambda: sites_in(self._unpacked(self.part("sites")))
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise damaged(self.path, f"its settings are not those of format {version}") from error

    def _unpacked(self, data: bytes | None) -> Part:
        return unpack(data or b"", str(self.path), "restore it from a backup")

    @classmethod
    def create(
        cls,
        path: PathLike,
        settings: Settings,
        parts: Iterable[tuple[str, bytes]],
        events: Sequence[Event],
    ) -> "SearchFile":
        with _new_database(path) as (_, connection):
            begin_writing(connection)
            for statement in SCHEMA:
                connection.execute(statement)
            connection.execute(
                "INSERT INTO search VALUES (?, ?)", [secrets.token_hex(16), len(events)]
            )
            _write_settings(connection, settings)
            connection.executemany(_PUT, parts)
            connection.executemany(_ADD, [to_row(event, settings.space) for event in events])
            connection.execute("COMMIT")
        return cls(path)

    def backup(self, path: PathLike) -> None:
        """A copy of one moment, whoever is writing. It is read back before it takes its name."""
        with _new_database(path) as (draft, copy):
            with self._connected() as source:  # Its read has the lock, so the copy never waits.
                source.backup(copy)
            try:
                SearchFile(draft)._check_whole()
            except FileError as error:
                cause = str(error).replace(str(draft.resolve()), self.name)
                raise FileError(f"No backup was made. {cause}") from error

    def part(self, name: str) -> bytes | None:
        with self._connected() as connection:
            return _part(connection, name)

    def read(self, since: int) -> list[Event]:
        with self._connected() as connection:
            query = "SELECT * FROM events WHERE number >= ? ORDER BY number"
            rows = connection.execute(query, [since - 1]).fetchall()
            # Kept apart from the events, so that damage cannot drop the last ones unnoticed.
            (count,) = connection.execute("SELECT events FROM search").fetchone() or [None]
        # The last event already known is read again, to notice a file swapped for an older copy.
        known = self._last if self._last and self._last[0] == since - 1 else None
        if known and (not rows or (rows[0][0], rows[0][-1]) != known):
            raise FileError(f"{self.path} was replaced by another copy; open it again.")
        rows = rows[1:] if since else rows
        if count != since + len(rows) or any(row[0] != n for n, row in enumerate(rows, since)):
            raise damaged(self.path, "events are missing")
        try:
            events = from_rows(rows, self.settings.space)
        except ValueError as error:
            raise damaged(self.path, error) from error
        if rows:
            self._last = rows[-1][0], rows[-1][-1]
        return events

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._connected(write=True) as connection:
            if self._version(connection) < FORMAT_VERSION:
                _write_settings(connection, self.settings)
            self._writer = connection
            try:
                yield
                connection.execute("COMMIT")
            finally:
                self._writer = None

    def append(self, events: Sequence[Event]) -> None:
        assert self._writer is not None
        rows = [to_row(event, self.settings.space) for event in events]
        self._writer.executemany(_ADD, rows)
        self._writer.execute("UPDATE search SET events = events + ?", [len(rows)])
        if rows:
            self._last = rows[-1][0], rows[-1][-1]

    def put(self, name: str, data: bytes) -> None:
        assert self._writer is not None
        self._writer.execute(_PUT, [name, data])

    def receipt(self, key: str) -> bytes | None:
        return self.part(f"receipt {key}")

    def put_receipt(self, key: str, data: bytes) -> None:
        assert self._writer is not None
        self.put(f"receipt {key}", data)
        self._writer.execute(_FORGET, [RECEIPTS])

    @contextmanager
    def _connected(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        if self._writer:
            yield self._writer
            return
        with connect(self.path) as connection:
            if write:
                begin_writing(connection)
            else:
                connection.execute("BEGIN")  # So that several queries see one state.
            if connection.execute("SELECT id FROM search").fetchall() != self._id:
                raise FileError(f"{self.path} was replaced by another search; open it again.")
            yield connection

    def _check_format(self) -> None:
        if not self.path.is_file():
            raise FileError(f"There is no search at {self.path}; check the path, or `diffatd new`.")
        # Read-only, to leave a foreign file untouched, unless a killed writer's journal must first
        # be rolled back.
        mode = "rw" if Path(f"{self.path}-journal").exists() else "ro"
        with connect(self.path, mode) as connection:
            if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise FileError(f"{self.path} is not a diffatd search; give a file that it made.")
            self._version(connection)

    def _version(self, connection: sqlite3.Connection) -> int:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise FileError(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade diffatd."
            )
        if version < 1:
            raise damaged(self.path, "it has no format version")
        return version

    def _check_whole(self) -> None:
        self.read(0)
        with self._connected() as connection:
            query = "SELECT name FROM parts WHERE name != 'cache'"
            for (name,) in connection.execute(query).fetchall():
                self._unpacked(_part(connection, name))


@contextmanager
def _new_database(path: PathLike) -> Iterator[tuple[Path, sqlite3.Connection]]:
    """A draft, which becomes `path` once it is filled."""
    path = Path(path).absolute()
    with create_atomically(path) as draft, connect(draft, "rwc") as connection:
        # A journal left by a deleted search of this name would be played into the new one.
        Path(f"{path}-journal").unlink(missing_ok=True)
        yield draft, connection


def _write_settings(connection: sqlite3.Connection, settings: Settings) -> None:
    connection.execute(_PUT, ["settings", pack(to_json(settings), {})])
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _part(connection: sqlite3.Connection, name: str) -> bytes | None:
    query = "SELECT CAST(data AS BLOB) FROM parts WHERE name = ?"
    rows = connection.execute(query, [name]).fetchall()
    return rows[0][0] if rows else None
