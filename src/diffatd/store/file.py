"""The search file: settings, prior, maps and events in one SQLite database."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from diffatd.base.errors import FileError
from diffatd.base.files import PathLike, create_atomically
from diffatd.base.packing import pack, unpack
from diffatd.campaign.events import Event
from diffatd.campaign.settings import Settings
from diffatd.store.encoding import from_rows, to_row, version_of
from diffatd.store.layers import Part
from diffatd.store.sites import sites_in
from diffatd.store.sqlite import begin_writing, connect, damaged

FORMAT_VERSION = 2
"""The newest. A file has the oldest that holds it, so that older releases read it."""
APPLICATION_ID = int.from_bytes(b"dATD")
SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    "CREATE TABLE search (id TEXT NOT NULL, events INTEGER NOT NULL)",
    "CREATE TABLE parts (name TEXT PRIMARY KEY, data BLOB NOT NULL)",
    """CREATE TABLE events (number INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL,
        details TEXT NOT NULL, data BLOB, checksum INTEGER NOT NULL)""",
)
_PUT = "INSERT OR REPLACE INTO parts VALUES (?, ?)"
_ADD = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)"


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
            self._id = connection.execute("SELECT id FROM search").fetchall()
        self.settings = Settings.from_json(
            self._opened("settings")[0], lambda: sites_in(self._opened("sites"))
        )

    def _opened(self, name: str) -> Part:
        return unpack(self.part(name) or b"", str(self.path), "restore it from a copy")

    @classmethod
    def create(
        cls,
        path: PathLike,
        settings: Settings,
        parts: Iterable[tuple[str, bytes]],
        events: Sequence[Event],
    ) -> "SearchFile":
        path = Path(path).absolute()
        with create_atomically(path) as draft, connect(draft, "rwc") as connection:
            # A journal left by a deleted search of this name would be played into the new one.
            Path(f"{path}-journal").unlink(missing_ok=True)
            begin_writing(connection)
            for statement in SCHEMA:
                connection.execute(statement)
            version = max([settings.version, *map(version_of, events)])
            connection.execute(f"PRAGMA user_version = {version}")
            connection.execute(
                "INSERT INTO search VALUES (?, ?)", [secrets.token_hex(16), len(events)]
            )
            connection.executemany(_PUT, chain([("settings", pack(settings.to_json(), {}))], parts))
            connection.executemany(_ADD, [to_row(event, settings.space) for event in events])
            connection.execute("COMMIT")
        return cls(path)

    def part(self, name: str) -> bytes | None:
        with self._connected() as connection:
            query = "SELECT CAST(data AS BLOB) FROM parts WHERE name = ?"
            rows = connection.execute(query, [name]).fetchall()
        return rows[0][0] if rows else None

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
        version = max(map(version_of, events), default=1)
        if version > 1 and version > self._writer.execute("PRAGMA user_version").fetchone()[0]:
            self._writer.execute(f"PRAGMA user_version = {version}")
        self._writer.execute("UPDATE search SET events = events + ?", [len(rows)])
        if rows:
            self._last = rows[-1][0], rows[-1][-1]

    def put(self, name: str, data: bytes) -> None:
        assert self._writer is not None
        self._writer.execute(_PUT, [name, data])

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
            owner, version = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
        if owner != APPLICATION_ID:
            raise FileError(f"{self.path} is not a diffatd search; give a file that it made.")
        if version > FORMAT_VERSION:
            raise FileError(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade diffatd."
            )
