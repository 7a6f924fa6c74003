"""Folders of results, which a command may fill again without harm to what others put there."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from diffatd.base.files import check_writable, write_atomically

LIST = ".diffatd-outputs"


@dataclass(frozen=True)
class Outputs:
    """A file is replaced only if it is still as a command wrote it, by the folder's list of hashes.

    A name would not do, nor a header: a simulation's measurements look just like real ones.
    """

    folder: Path
    overwrite: bool = False

    def check(self, names: Iterable[str]) -> None:
        for name in names:
            check_writable(self.folder / name, self.overwrite or self._is_listed)

    def write(self, name: str, data: bytes) -> None:
        self.check([name])
        # Listed first, so that an interruption leaves no file of ours unlisted.
        if (line := f"{hashlib.sha256(data).hexdigest()} {name}") not in self._lines():
            with (self.folder / LIST).open("a", encoding="utf-8") as file:
                file.write(f"\n{line}")
        write_atomically(self.folder / name, data, self.overwrite or self._is_listed)

    def _is_listed(self, path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {path.name}" in self._lines()
        return False

    def _lines(self) -> list[str]:
        with suppress(OSError):
            return (self.folder / LIST).read_text("utf-8", "replace").splitlines()
        return []
