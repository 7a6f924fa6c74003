"""The way into a search for the page, the commands and the pictures. It is not for users."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol, runtime_checkable

from diffatd.base.arrays import Floats
from diffatd.base.packing import Arrays
from diffatd.campaign.costs import Costs
from diffatd.campaign.events import Event
from diffatd.campaign.layers import Layer
from diffatd.formats.sheets.reading import Sheet
from diffatd.models.problem import Problem
from diffatd.search import sheets
from diffatd.search.record import RECEIPT, Decide, Record


@runtime_checkable
class Recorded(Protocol):
    """A `Search`, to the parts that it imports and that so cannot name it."""

    _record: Record


class Moment:
    """Where a search stands now. Nothing here changes it, and only the methods read its layers."""

    def __init__(self, record: Record) -> None:
        self._record, self.ledger = record, record.ledger()
        self.settings = self.ledger.settings

    @property
    def costs(self) -> Costs | None:
        return self._record.costs

    @property
    def detection(self) -> Floats | None:
        return self._record.detection

    @property
    def maps(self) -> Arrays:
        """The `cost`, and any `hint` and maps of `detection` and `travel`."""
        maps, hint = self._record.maps | self._record.prices, self._record.hint
        maps.pop("hint", None)
        return maps if hint is None else maps | {"hint": hint}

    @property
    def has_file(self) -> bool:
        return self._record.store.lasting

    def layers(self) -> dict[str, Layer]:
        return self._record.layers()

    def part(self, name: str) -> bytes | None:
        return self._record.store.part(name)

    def problem(self) -> Problem:
        return self._record.problem()


@contextmanager
def reading(search: Recorded) -> Iterator[Moment]:
    """Within it, no other thread changes the search."""
    with search._record.lock:
        yield Moment(search._record)


def tell_sheet(search: Recorded, sheet: Sheet, amend: bool, **every: Any) -> tuple[int, list[str]]:
    return sheets.record_sheet(search._record, sheet, amend, every)


def change(search: Recorded, decide: Decide) -> list[Event]:
    """Record the events that `decide` gives for the latest ledger."""
    return search._record.add(decide)


def keep_part(search: Recorded, name: str, data: bytes) -> None:
    with search._record.lock, search._record.store.writing():
        search._record.store.put(name, data)


def receipt(search: Recorded, key: str) -> bytes | None:
    with search._record.lock:
        return search._record.store.receipt(key)


def keep_receipt(search: Recorded, key: str, data: bytes) -> None:
    with search._record.lock, search._record.store.writing():
        search._record.store.put_receipt(key, data)


@contextmanager
def leaving_receipt(key: str, data: bytes) -> Iterator[None]:
    """A change that this thread makes within it is stored with the receipt, or not at all."""
    token = RECEIPT.set((key, data))
    try:
        yield
    finally:
        RECEIPT.reset(token)
