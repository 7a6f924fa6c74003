"""A search that is kept nowhere. `SearchFile` does the same jobs on disk."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from diffatd.events import Event


class Memory:
    def __init__(self, cache: bytes | None = None) -> None:
        self._cache = cache

    def part(self, name: str) -> bytes | None:
        return self._cache if name == "cache" else None

    def read(self, since: int) -> list[Event]:
        """The events from number `since` on that others have recorded."""
        return []

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps other writers out. What is written within it is kept whole, or not at all."""
        yield

    def append(self, events: Sequence[Event]) -> None:
        pass
