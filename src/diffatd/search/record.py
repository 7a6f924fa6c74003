"""A search's record, kept in step with its store, and what is derived from it."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, count
from typing import Any

import numpy as np

from diffatd import __version__
from diffatd.base.arrays import Floats
from diffatd.base.checks import whole_number
from diffatd.base.errors import NO_MEMORY, FileError, InputError, OutOfMemory
from diffatd.base.files import PathLike
from diffatd.base.packing import Arrays, pack, unpack
from diffatd.campaign.actions import still_open
from diffatd.campaign.additions import joined_layer, padded
from diffatd.campaign.costs import Costs
from diffatd.campaign.detection import MAP, UNKNOWN
from diffatd.campaign.events import Event
from diffatd.campaign.layers import Layer
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.replanning import with_new_legs
from diffatd.campaign.settings import Settings
from diffatd.campaign.story import story_of
from diffatd.models.priors.prior import Prior, from_bytes, to_bytes
from diffatd.models.problem import Problem
from diffatd.policies.state import SearchState, saved_beliefs
from diffatd.space.sites import Sites
from diffatd.store.file import SearchFile
from diffatd.store.layers import UNKNOWN_GAPS, Part, layer_in
from diffatd.store.memory import Memory
from diffatd.store.sites import sites_part
from diffatd.store.sqlite import damaged
from diffatd.store.store import Store

CACHE_SECONDS = 0.25  # Beliefs are saved once they hold this much work that is not yet saved.
WHOLE_ATTEMPTS = 2  # At a whole batch. After those, the cells that are still free will do.
MODEL_REVISION = 6  # Raise it when a change to a model makes its saved beliefs wrong.

Decide = Callable[[Ledger], Sequence[Event]]
RECEIPT = ContextVar[tuple[str, bytes] | None]("receipt", default=None)
"""A key and its receipt, to be stored in one transaction with this thread's next change."""


class Record:
    """The prior and the maps are read from the file only when they are first needed."""

    def __init__(self, settings: Settings, store: Store, device: str) -> None:
        self.first, self.store, self.device = settings, store, device
        """`first` is the settings as the search was made."""
        self.lock = threading.RLock()
        self._ledger = Ledger(settings)
        self.parts: dict[str, Part] = {}
        """Those of the maps and layers that have been read or made so far."""
        self._state: tuple[int, SearchState] | None = None
        self._costs: tuple[Settings, Costs] | None = None
        self._replayed: dict[tuple[Hashable, ...], Any] = {}
        self._unsaved_seconds = 0.0
        self._earlier: Ledger | None = None

    @property
    def settings(self) -> Settings:
        """As of the last look at the store."""
        return self._ledger.settings

    @cached_property
    def prior(self) -> Prior | None:
        return from_bytes(*self._part("prior")) if self.settings.dtype else None

    @property
    def maps(self) -> Arrays:
        """The `cost`, and any first `hint`, and maps of `detection` and `travel`."""
        return self._maps("maps", self._ledger)

    @property
    def prices(self) -> Arrays:
        """The present `cost`, and any map or table of `travel`."""
        maps = self._maps(self._ledger.prices, self._ledger)
        return {name: maps[name] for name in ("cost", "travel") if name in maps}

    @property
    def hint(self) -> Floats | None:
        return (
            self._maps(self._ledger.hint, self._ledger).get("hint") if self._ledger.hint else None
        )

    def _maps(self, part: str, ledger: Ledger) -> Arrays:
        maps, size = self.part(part)[1], ledger.space.size
        return {n: padded(one, size, np.nan if n == "hint" else None) for n, one in maps.items()}

    def part(self, name: str) -> Part:
        if name not in self.parts:
            self.parts[name] = unpack(*self._part(name), "restore it from a backup")
        return self.parts[name]

    def features_of(self, sites: Sites) -> dict[str, Layer]:
        """The first layers, for the sites as they are or once were."""
        layers = self._layers(self.first.layers).items()
        return {name: replace(one, codes=one.codes[: sites.size]) for name, one in layers}

    def layers(self) -> dict[str, Layer]:
        return self._layers(self.ledger().layers)

    def is_categorical(self, name: str) -> bool:
        """Whether the search has such a layer now, and it holds categories."""
        home = self.ledger().layers.get(name)
        return bool(home and layer_in(self.part(home), name).categorical)

    def _layers(self, homes: Mapping[str, str]) -> dict[str, Layer]:
        return {name: self._layer(name, home) for name, home in homes.items()}

    def _layer(self, name: str, home: str) -> Layer:
        """With its values at the sites that were added since it was set."""
        layer, more = layer_in(self.part(home), name), list[Layer | int]()
        for event, before in self._ledger.additions:
            if before.size >= len(layer.codes):
                part = self.part(own) if (own := event.about["features"]) else ({}, {})
                more.append(layer_in(part, name) if name in part[0] else event.about["sites"])
        return joined_layer(layer, more) if more else layer

    def create_file(self, path: PathLike) -> SearchFile:
        """Of a search that is in memory."""
        parts: Iterable[tuple[str, bytes]] = (
            (name, pack(*part)) for name, part in self.parts.items()
        )
        if isinstance(space := self.first.space, Sites):
            parts = chain(parts, [("sites", pack(*sites_part(space)))])
        prior = [("prior", to_bytes(self.prior))] if self.prior else []
        return SearchFile.create(path, self.first, chain(parts, prior), self._ledger.events)

    def backup(self, path: PathLike) -> None:
        with self.lock:
            if isinstance(self.store, SearchFile):
                self.store.backup(path)
            else:
                self.create_file(path)

    @property
    def costs(self) -> Costs | None:
        return self._costs_of(self._ledger)

    def _costs_of(self, ledger: Ledger) -> Costs | None:
        settings = ledger.settings
        if settings.travel is None:
            return None
        blocked = ledger.blockings and settings.space.has_ground and ledger.barriers.any()
        barriers = ledger.barriers if blocked else None
        known = self._costs
        if known is None or known[0] is not settings or known[1].barriers is not barriers:
            maps = self._maps(ledger.prices, ledger)
            measuring = np.broadcast_to(maps["cost"], settings.space.map_shape)
            if (prices := maps.get("travel")) is not None:  # NaN lies only under barriers.
                prices = np.where(np.isnan(prices), np.nanmax(prices), prices)
            terms = settings.travel, settings.starts, settings.axes, prices
            known = self._costs = settings, Costs(settings.space, measuring, *terms, barriers)
        return known[1]

    @property
    def detection(self) -> Floats | None:
        """As a map, if it is known."""
        given = self.settings.detection
        if given is None or given == UNKNOWN:
            return None
        chances = self.maps["detection"] if given == MAP else float(given)
        return np.broadcast_to(chances, self.settings.space.map_shape)

    def ledger(self) -> Ledger:
        """With whatever other processes have recorded since the last look."""
        with self.lock:
            for event in self.store.read(len(self._ledger.events)):
                self._ledger.apply(event)
            return self._ledger

    @property
    def known(self) -> Ledger:
        """As of the last look at the store."""
        return self._ledger

    def problem(self) -> Problem:
        settings, ledger = self.settings, self._ledger
        return Problem(
            space=settings.space,
            outcome=ledger.outcome,
            prior=self.prior,
            hint=self._hint_for_models(),
            seed=settings.seed,
            device=self.device,
            budgets=lambda: ledger.budgets,
            asked=ledger.answered,
            layers=self._layers(ledger.layers),
            earlier=self._layers(settings.earlier),
            detection=self.detection,
            one_target=bool(settings.n_targets),
            story=story_of(ledger, self._replayed),
        )

    def _hint_for_models(self) -> Floats | None:
        """One target's map may have gaps where the study area ends. Those are not in doubt."""
        if (hint := self.hint) is None or not self.settings.n_targets:
            return hint
        if self.part(self._ledger.hint or "maps")[0] != UNKNOWN_GAPS:
            return np.nan_to_num(hint)
        beyond = self._ledger.closed_at_first("excluded")
        return np.where(beyond.reshape(hint.shape) & np.isnan(hint), 0, hint)

    def state(self) -> SearchState:
        if self._state is None or self._state[0] != self._ledger.rewritten:
            state = SearchState(self.problem(), self._ledger, self.costs, self._read_cache())
            self._state = self._ledger.rewritten, state
        self._state[1].costs = self.costs
        return self._state[1]

    def earlier(self, events: int) -> Ledger:
        """The ledger as it was after so many events. It is quick if they are asked for in order."""
        if events == len(self._ledger.events):
            return self._ledger
        if self._earlier is None or len(self._earlier.events) > events:
            self._earlier = Ledger(self.first)
        for event in self._ledger.events[len(self._earlier.events) : events]:
            self._earlier.apply(event)
        return self._earlier

    def snapshot(self, events: int | None) -> "Record":
        """In memory, with the first `events`. One of the present starts from the saved beliefs."""
        with self.lock:
            known = self.ledger().events
            if events is not None and whole_number("events", events, least=0) > len(known):
                raise InputError(f"The search has only {len(known)} events, not {events}.")
            copy = Record(self.first, Memory(), self.device)
            if events is None and (cache := self.store.part("cache")):
                copy.store.put("cache", cache)
            for event in known[:events]:
                copy._ledger.apply(event)
            copy.prior, copy.parts = (
                self.prior,
                {name: self.part(name) for name in _parts_named(copy._ledger)},
            )
            return copy

    def add(self, decide: Decide, parts: Mapping[str, Part] | None = None) -> list[Event]:
        """Record the events that `decide` gives for the latest ledger, in one commit.

        It first decides with the file unlocked, and again under the lock only if someone wrote
        meanwhile. `parts` are those that the events name.
        """

        def whole(ledger: Ledger) -> Sequence[Event]:
            return with_new_legs(ledger, decide(ledger), self._costs_of)

        with self.lock:
            known = len(self.ledger().events)
            self.parts |= parts or {}
            if not (decided := whole(self._ledger)):
                return []
            packed = {
                name: pack(*part) for name, part in (parts or {}).items() if self.store.lasting
            }
            return self._commit(decided, known, whole, packed)

    def request(self, choose: Decide) -> list[Event]:
        """As `add`, for a policy's choice. That may be slow, so it never runs under the lock."""
        with self.lock:
            for attempt in count():
                started, known = time.monotonic(), len(self.ledger().events)
                try:
                    chosen = choose(self._ledger)
                except MemoryError as error:
                    self._state = None  # Its models may be half changed, and hold the memory.
                    raise OutOfMemory(NO_MEMORY) from error
                self._unsaved_seconds += time.monotonic() - started
                if not chosen:
                    break
                # Against a quicker rival, a large batch would never be free all at once.
                check = partial(still_open, chosen, known, attempt >= WHOLE_ATTEMPTS)
                if events := self._commit(chosen, known, check, self._cache_part()):
                    return events
            return []

    def _commit(
        self, decided: Sequence[Event], known: int, again: Decide, parts: Mapping[str, bytes]
    ) -> list[Event]:
        with self.store.writing():
            if len(self.ledger().events) > known:
                decided = again(self._ledger)
            first, now = len(self._ledger.events), time.time()
            events = [
                replace(event, number=number, first=first, time=now)
                for number, event in enumerate(decided, first)
            ]
            self.store.append(events)
            if receipt := RECEIPT.get():
                self.store.put_receipt(*receipt)
            for name, data in parts.items():
                self.store.put(name, data)
        for event in events:
            self._ledger.apply(event)
        return events

    def _part(self, name: str) -> tuple[bytes, str]:
        with self.lock:
            data = self.store.part(name)
        if data is None:
            raise damaged(self.store.name, f"its {name} part is missing")
        return data, f"The {name} part of {self.store.name}"

    def _cache_key(self) -> list[object]:
        return [__version__, MODEL_REVISION, self.device, self._ledger.rewritten]

    def _cache_part(self) -> dict[str, bytes]:
        if self._unsaved_seconds <= CACHE_SECONDS or not self.store.lasting:
            return {}
        self._unsaved_seconds, arrays = 0, saved_beliefs(self.state())
        about = {"key": self._cache_key(), "told": len(self._ledger.measurements)}
        return {"cache": pack(about, arrays)} if arrays else {}

    def _read_cache(self) -> Arrays:
        with suppress(FileError):  # The events suffice, so a missing or damaged cache is no loss.
            about, arrays = unpack(self.store.part("cache") or b"", "", "")
            if about["key"] == self._cache_key() and about["told"] <= len(
                self._ledger.measurements
            ):
                return arrays
        return {}


def _parts_named(ledger: Ledger) -> set[str]:
    """All that it needs now, or would after any undo or redo."""
    names: set[str | None] = {
        "maps",
        *ledger.settings.layers.values(),
        *ledger.settings.earlier.values(),
    }
    for change in (event.change or {} for event in ledger.events):
        names |= {change.get("hint"), change.get("prices"), *change.get("layers", {}).values()}
    names |= {event.about["features"] for event in ledger.events if event.kind == "added"}
    return set(filter(None, names))
