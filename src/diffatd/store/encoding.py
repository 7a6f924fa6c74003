"""Events as rows of the search file. docs/formats.md describes the format."""

import json
import zlib
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
import safetensors.numpy

from diffatd.campaign.bounds import bound_in
from diffatd.campaign.events import Event, Measurement
from diffatd.campaign.several import Results, plain
from diffatd.space.grid import Cell
from diffatd.space.sites import Site
from diffatd.space.space import Space, Spot

Row = tuple[int, float, str, str, bytes | None, int]
"""number, time, kind, details as JSON, pixels or area or arrays, checksum."""
EVENT_DETAILS = "team", "cost", "budget", "undoes", "change", "visit", "chance", "route", "limit"
MEASUREMENT_DETAILS = "cost", "team", "note", "detection", "when", "effort", "earlier", "units"


def to_row(event: Event, space: Space) -> Row:
    details: dict[str, Any] = {name: getattr(event, name) for name in EVENT_DETAILS}
    details["first"], data = event.first, None
    details |= {"legs": event.legs or None, "when": event.when, "about": event.about or None}
    if event.arrays:
        arrays = {name: np.ascontiguousarray(array) for name, array in event.arrays.items()}
        data = zlib.compress(safetensors.numpy.save(arrays), 1)
    if isinstance(cell := event.cell, Cell):
        details |= {"row": cell.row, "col": cell.col}
    elif cell:
        details["site"] = cell.index
        if cell.index >= space.size:  # It was added, and so is not in the first list.
            details["as"] = cell.id, cell.position
    if told := event.measurement:
        details |= {name: getattr(told, name) for name in MEASUREMENT_DETAILS}
        details["outcome"] = plain(told.outcome)
        if told.content is not None:
            details |= {"dtype": told.content.dtype.str, "shape": told.content.shape}
            data = told.content.tobytes()
    if event.area is not None:
        area = np.zeros(max(space.size, event.area.max(initial=0) + 1), bool)
        area[event.area] = True
        data = zlib.compress(np.packbits(area).tobytes())
    text = json.dumps({name: value for name, value in details.items() if value is not None})
    row = (event.number, event.time, event.kind, text, data)
    return *row, _checksum(*row)


def from_rows(rows: Iterable[Row], space: Space) -> list[Event]:
    """Raises ValueError if a row is not as it was written."""
    at = cache(space.at)  # A place is named by several events, which can share it.
    return [_from_row(row, space, at) for row in rows]


def _from_row(row: Row, space: Space, at: Callable[[tuple[int, int]], Spot]) -> Event:
    number, time, kind, text, data, checksum = row
    if not isinstance(data, bytes | None) or checksum != _checksum(*row[:5]):
        raise ValueError(f"event {number} does not match its checksum")
    details = json.loads(text)
    cell = at((details.pop("row"), details.pop("col"))) if "row" in details else None
    if "as" in details:
        name, position = details.pop("as")
        cell = Site(details.pop("site"), name, position and tuple(position))
    elif "site" in details:
        cell = space.from_index(details.pop("site"))
    first, legs = details.pop("first"), tuple(map(tuple, details.pop("legs", ())))
    match kind:
        case "told" | "amended":
            assert cell is not None
            if data is not None:
                pixels = np.frombuffer(data, details.pop("dtype"))
                details["content"] = pixels.reshape(details.pop("shape"))
            visit, details["outcome"] = details.pop("visit", None), _outcome(details["outcome"])
            details = {"measurement": Measurement(cell, **details), "visit": visit}
        case "excluded" | "included" | "blocked":
            bits = np.unpackbits(np.frombuffer(zlib.decompress(data or b""), np.uint8))
            details = {"area": np.flatnonzero(bits)}
        case _ if data is not None:
            details["arrays"] = safetensors.numpy.load(zlib.decompress(data))
    return Event(kind, cell, number=number, first=first, time=time, legs=legs, **details)  # type: ignore[arg-type]


def _outcome(stored: Any) -> Any:
    if isinstance(stored, dict):
        return Results({name: _outcome(value) for name, value in stored.items()})
    return bound_in(stored) if isinstance(stored, str) else stored


def _checksum(number: int, time: float, kind: str, text: str, data: bytes | None) -> int:
    return zlib.crc32(data or b"", zlib.crc32(f"{number} {time!r} {kind} {text}".encode()))
