"""The search file as the server holds it. All that is kept in memory can be made again."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from diffatd.search import Search
from diffatd.search.looks import looks_of
from diffatd.search.summary import summary_of
from diffatd.space.space import Space, placed
from diffatd.views.frame import Layout
from diffatd.views.summary import Summary

if TYPE_CHECKING:
    from diffatd.views.looks import Looks

Drawn = tuple[Space, "Looks | None", Layout | None]


class Handles:
    """Two handles on the file, so that a slow choice never holds up a look or a record."""

    def __init__(self, path: Path, device: str = "cpu", moved: Path | None = None) -> None:
        self.name, self._path, self._device = path.name, path, device
        self._thinking = threading.Lock()
        self._open()
        self._moved, self._kept = moved, self._draw(moved)

    @property
    def looks(self) -> "Looks | None":
        return self._drawn()[1]

    @property
    def layout(self) -> Layout | None:
        return self._drawn()[2]

    def _drawn(self) -> Drawn:
        """Again whenever sites are added."""
        if self._kept[0] is not self.quick.space:
            self._kept = self._draw(self._moved)
        return self._kept

    def _draw(self, moved: Path | None) -> Drawn:
        space, looks = self.quick.space, looks_of(self.quick, self._path.parent, moved)
        return space, looks, Layout(space) if placed(space) else None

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
