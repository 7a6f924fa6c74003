"""The store of a search with no file. Its ledger already holds its events."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from diffatd.campaign.events import Event


class Memory:
    name, lasting = "The search", False

    def __init__(self) -> None:
        self._parts: dict[str, bytes] = {}

    def part(self, name: str) -> bytes | None:
        return self._parts.get(name)

    def read(self, since: int) -> list[Event]:
        return []

    def writing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def append(self, events: Sequence[Event]) -> None:
        pass

    def put(self, name: str, data: bytes) -> None:
        self._parts[name] = data

    def receipt(self, key: str) -> bytes | None:
        return None

    def put_receipt(self, key: str, data: bytes) -> None:
        pass
