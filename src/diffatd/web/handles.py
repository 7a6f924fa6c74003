"""The search file as the server holds it. All that is kept in memory can be made again."""

import threading
from functools import lru_cache
from pathlib import Path

from diffatd.search import Search
from diffatd.search.looks import looks_of
from diffatd.search.summary import summary_of
from diffatd.space.space import placed
from diffatd.views.frame import Layout
from diffatd.views.summary import Summary


class Handles:
    """Two handles on the file, so that a slow choice never holds up a look or a record."""

    def __init__(self, path: Path, device: str = "cpu", moved: Path | None = None) -> None:
        self.name, self._path, self._device = path.name, path, device
        self._thinking = threading.Lock()
        self._open()
        self.looks = looks_of(self.quick, path.parent, moved)
        self.layout = Layout(self.quick.space) if placed(self.quick.space) else None

    def replace(self, other: Path) -> None:
        """Put another search of the same places where this one is."""
        with self._thinking:
            other.replace(self._path)
            self._open()

    def _open(self) -> None:
        self.quick, self.slow = (
            Search.open(self._path),
            Search.open(self._path, device=self._device),
        )
        self._past = lru_cache(2)(self.quick.snapshot)
        self._summaries: dict[int, Summary] = {}

    def at(self, events: int | None) -> Search:
        """As it is, or as it was after so many events."""
        return self.quick if events is None else self._past(events)

    def summary(self, events: int | None) -> Summary:
        with self._thinking:
            now = len(self.quick.events)
            key = now if events is None else events
            if key not in self._summaries:
                made = summary_of(self.slow if key == now else self._past(key))
                if key == now and len(self.quick.events) > now:  # It may be of either moment.
                    return made
                self._summaries = dict([*self._summaries.items(), (key, made)][-2:])
            return self._summaries[key]
