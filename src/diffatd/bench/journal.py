"""Each finished search as a line of JSON, so that a benchmark resumes where it stopped."""

import json
from contextlib import suppress
from pathlib import Path

from diffatd import __version__
from diffatd.base.errors import FileError
from diffatd.base.files import check_writable
from diffatd.bench.task import Row


class Journal:
    """Rows by key, from this version of diffatd. A key covers all that a search was given."""

    def __init__(self, path: Path) -> None:
        check_writable(path, replaces=True)  # It is only ever added to.
        self.path, self.rows = path, dict[str, Row]()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, KeyError, TypeError):  # An interruption may cut a line short.
                entry = json.loads(line)
                if entry["version"] == __version__:
                    self.rows[entry["key"]] = entry["row"]

    def finished(self, key: str) -> bool:
        return key in self.rows and "error" not in self.rows[key]

    def add(self, key: str, row: Row) -> None:
        self.rows[key] = row
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({"version": __version__, "key": key, "row": row}))
        except OSError as error:
            raise FileError(f"Cannot write {self.path} ({error.strerror}); make room.") from error
