"""A search's record, kept in step with its store, and what is derived from it."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from diffatd import __version__
from diffatd.campaign.costs import Costs
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.settings import Settings
from diffatd.disk.arrays import Arrays, pack, unpack
from diffatd.errors import FileError, InputError, whole_number
from diffatd.events import Event
from diffatd.priors.prior import Prior, from_bytes
from diffatd.state import SearchState, saved_beliefs
from diffatd.store.file import SearchFile
from diffatd.store.memory import Memory
from diffatd.store.sqlite import damaged

CACHE_SECONDS = 0.25  # Beliefs are saved once they hold this much work that is not yet saved.


class Record:
    """The prior and the maps are read from the file only when they are first needed."""

    def __init__(self, settings: Settings, store: Memory | SearchFile, device: str) -> None:
        self.settings, self.store, self.device = settings, store, device
        self.lock = threading.RLock()
        self._ledger = Ledger(settings.grid, settings.budget, settings.cost_budget)
        self._state: tuple[int, SearchState] | None = None
        self._unsaved_seconds = 0.0

    @cached_property
    def prior(self) -> Prior | None:
        return from_bytes(*self._part("prior")) if self.settings.dtype else None

    @cached_property
    def maps(self) -> Arrays:
        """`hint` and `cost`, where the search has them."""
        return unpack(*self._part("maps"), "restore it from a copy")[1]

    @cached_property
    def costs(self) -> Costs | None:
        settings, grid = self.settings, self.settings.grid
        if settings.travel is None:
            return None
        measuring = np.broadcast_to(self.maps["cost"], (grid.rows, grid.cols))
        starts = {team: grid.at((row, col)) for team, row, col in settings.starts}
        return Costs(grid, measuring, settings.travel, starts)

    def ledger(self) -> Ledger:
        """With whatever other processes have recorded since the last look."""
        with self.lock:
            for event in self.store.read(len(self._ledger.events)):
                self._ledger.apply(event)
            return self._ledger

    def state(self) -> SearchState:
        if self._state is None or self._state[0] != self._ledger.rewritten:
            state = SearchState(
                self.settings,
                self._ledger,
                prior=self.prior,
                hint=self.maps.get("hint"),
                costs=self.costs,
                device=self.device,
                saved=self._read_cache(),
            )
            self._state = self._ledger.rewritten, state
        return self._state[1]

    def snapshot(self, events: int | None) -> "Record":
        """In memory, with the first `events`. One of the present starts from the saved beliefs."""
        with self.lock:
            known, cache = (
                self.ledger().events,
                self.store.part("cache") if events is None else None,
            )
            if events is not None and whole_number("events", events, least=0) > len(known):
                raise InputError(f"The search has only {len(known)} events, not {events}.")
            copy = Record(self.settings, Memory(cache), self.device)
            copy.prior, copy.maps = self.prior, self.maps
            for event in known[:events]:
                copy._ledger.apply(event)
            return copy

    def add(self, decide: Callable[[Ledger], Sequence[Event]], slow: bool = False) -> list[Event]:
        """Record the events that `decide` gives for the latest ledger, in one commit.

        It first decides with the file unlocked, and again under the lock only if someone wrote
        meanwhile. A `slow` decision builds beliefs, so its time counts towards saving them.
        """
        with self.lock:
            started, known = time.monotonic(), len(self.ledger().events)
            decided = decide(self._ledger)
            self._unsaved_seconds += slow * (time.monotonic() - started)
            if not decided:
                return []
            with self.store.writing():
                if len(self.ledger().events) > known:
                    decided = decide(self._ledger)
                first, now = len(self._ledger.events), time.time()
                events = [
                    replace(event, number=number, first=first, time=now)
                    for number, event in enumerate(decided, first)
                ]
                self.store.append(events)
                if slow and self._unsaved_seconds > CACHE_SECONDS:
                    self._write_cache()
            for event in events:
                self._ledger.apply(event)
            return events

    def _part(self, name: str) -> tuple[bytes, str]:
        assert isinstance(self.store, SearchFile)
        with self.lock:
            data = self.store.part(name)
        if data is None:
            raise damaged(self.store.path, f"its {name} part is missing")
        return data, f"The {name} part of {self.store.path}"

    def _cache_key(self) -> list[object]:
        return [__version__, self.device, self._ledger.rewritten]

    def _write_cache(self) -> None:
        if isinstance(self.store, SearchFile) and (arrays := saved_beliefs(self.state())):
            told = len(self._ledger.measurements)
            self.store.put("cache", pack({"key": self._cache_key(), "told": told}, arrays))
        self._unsaved_seconds = 0

    def _read_cache(self) -> Arrays:
        with suppress(FileError):  # The events suffice, so a missing or damaged cache is no loss.
            about, arrays = unpack(self.store.part("cache") or b"", "", "")
            if about["key"] == self._cache_key() and about["told"] <= len(
                self._ledger.measurements
            ):
                return arrays
        return {}
