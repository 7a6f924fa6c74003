"""Events as rows of the search file. docs/formats.md describes the format."""

import json
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from diffatd.events import Event, Measurement
from diffatd.grid import Grid

Row = tuple[int, float, str, str, bytes | None, int]
"""number, time, kind, details as JSON, pixels or area, checksum."""


def to_row(event: Event, grid: Grid) -> Row:
    details: dict[str, Any] = {
        name: getattr(event, name) for name in ("team", "cost", "budget", "undoes")
    }
    details["first"], data = event.first, None
    if event.cell:
        details |= {"row": event.cell.row, "col": event.cell.col}
    if told := event.measurement:
        details |= {name: getattr(told, name) for name in ("outcome", "cost", "team", "note")}
        if told.content is not None:
            details |= {"dtype": told.content.dtype.str, "shape": told.content.shape}
            data = told.content.tobytes()
    if event.area is not None:
        area = np.zeros(grid.size, bool)
        area[event.area] = True
        data = zlib.compress(np.packbits(area).tobytes())
    text = json.dumps({name: value for name, value in details.items() if value is not None})
    row = (event.number, event.time, event.kind, text, data)
    return *row, _checksum(*row)


def from_row(row: Row, grid: Grid) -> Event:
    """Raises ValueError if the row is not as it was written."""
    number, time, kind, text, data, checksum = row
    if not isinstance(data, bytes | None) or checksum != _checksum(*row[:5]):
        raise ValueError(f"event {number} does not match its checksum")
    details = json.loads(text)
    cell = grid.at((details.pop("row"), details.pop("col"))) if "row" in details else None
    event = Event(kind, cell, number=number, first=details.pop("first"), time=time)  # type: ignore[arg-type]
    if cell and "outcome" in details:
        if data is not None:
            details["content"] = np.frombuffer(data, details.pop("dtype")).reshape(
                details.pop("shape")
            )
        return replace(event, measurement=Measurement(cell, **details))
    if data is not None:
        bits = np.unpackbits(np.frombuffer(zlib.decompress(data), np.uint8))
        return replace(event, area=np.flatnonzero(bits))
    return replace(event, **details)


def _checksum(number: int, time: float, kind: str, text: str, data: bytes | None) -> int:
    return zlib.crc32(data or b"", zlib.crc32(f"{number} {time!r} {kind} {text}".encode()))
