"""The search file as the server holds it. All that is kept in memory can be made again."""

import threading
from functools import lru_cache
from pathlib import Path

from diffatd.base.errors import InputError
from diffatd.search import Search
from diffatd.search.summary import summary_of
from diffatd.views.summary import Summary


class Handles:
    """Two handles on the file, so that a slow choice never holds up a look or a record."""

    def __init__(self, path: Path, device: str = "cpu") -> None:
        self.name = path.name
        self.quick, self.slow = Search.open(path), Search.open(path, device=device)
        if self.quick.sites:
            raise InputError("The page shows grids only; for sites, use `diffatd report`.")
        self._thinking = threading.Lock()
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
