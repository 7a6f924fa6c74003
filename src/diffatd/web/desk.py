"""The search file as the server holds it. All that is kept in memory can be made again."""

import threading
from functools import lru_cache
from pathlib import Path

from diffatd.search import Search
from diffatd.views.layers import Forecast


class Desk:
    """Two handles on the file, so that a slow choice never holds up a look or a record."""

    def __init__(self, path: Path, device: str = "cpu") -> None:
        self.name = path.name
        self.quick, self.slow = Search.open(path), Search.open(path, device=device)
        self._thinking = threading.Lock()
        self._past = lru_cache(2)(self.quick.snapshot)
        self._forecasts: dict[int, Forecast] = {}

    def at(self, events: int | None) -> Search:
        """As it is, or as it was after so many events."""
        return self.quick if events is None else self._past(events)

    def forecast(self, events: int | None) -> Forecast:
        with self._thinking:
            now = len(self.quick.events)
            key = now if events is None else events
            if key not in self._forecasts:
                made = Forecast.of(self.slow if key == now else self._past(key))
                if key == now and len(self.quick.events) > now:  # It may be of either moment.
                    return made
                self._forecasts = dict([*self._forecasts.items(), (key, made)][-2:])
            return self._forecasts[key]
