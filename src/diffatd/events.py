"""What can happen in a search. The list of events is its whole record."""

from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

from diffatd.grid import Cell


@dataclass(frozen=True)
class Measurement:
    cell: Cell
    outcome: float
    content: NDArray[Any] | None = field(default=None, compare=False, repr=False)
    """A read-only copy of the cell's pixels, as (height, width, channels)."""


@dataclass(frozen=True)
class Event:
    number: int
    """Its place in the log, from 0."""
    time: float
    """Seconds since 1970, UTC."""
    kind: Literal["asked", "told"]
    cell: Cell
    measurement: Measurement | None = None
