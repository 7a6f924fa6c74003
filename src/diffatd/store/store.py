"""What a search needs of the place that it is kept in."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from diffatd.campaign.events import Event


class Store(Protocol):
    """Events in order, and named parts such as the prior."""

    name: str
    """For messages."""
    lasting: bool
    """Whether it outlives the process, so that saving slow beliefs is worth the time."""

    def part(self, name: str) -> bytes | None: ...

    def read(self, since: int) -> list[Event]:
        """The events from number `since` on that this handle has not itself appended."""

    def writing(self) -> AbstractContextManager[None]:
        """Keeps other writers out. What is written within it is kept whole, or not at all."""

    def append(self, events: Sequence[Event]) -> None: ...

    def put(self, name: str, data: bytes) -> None: ...

    def receipt(self, key: str) -> bytes | None:
        """What was kept of a request, so that it is carried out only once."""

    def put_receipt(self, key: str, data: bytes) -> None:
        """Only the latest are kept."""
