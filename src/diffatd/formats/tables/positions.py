"""Micro-Manager's lists of stage positions, as its versions 1 and 2 save them."""

import json
import re
from pathlib import Path
from typing import Any, TextIO

from diffatd.base.errors import FileError
from diffatd.formats.tables.columns import Columns, as_column

_MARK = re.compile(rb'"Micro-Manager (XY-position list|Property Map)"')

Position = tuple[str, str, dict[str, list[float]]]
"""Its label, the name of its usual stage, and where each device stands along its own axes."""


def is_position_list(data: bytes) -> bool:
    """By its content, as they are saved as .pos, .json and .txt."""
    return data[:99].lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{" and bool(_MARK.search(data))


def position_columns(path: Path, text: TextIO) -> Columns:
    """`id`, `x` and `y`, in micrometres. The focus says nothing of where a position is."""
    try:
        saved = json.load(text)
        if "map" in saved:
            positions = list(map(_second, saved["map"]["StagePositions"]["array"]))
        else:
            positions = list(map(_first, saved["POSITIONS"]))
        rows = [(label, *_place(label, stage, devices)) for label, stage, devices in positions]
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise FileError(
            f"Cannot read {path} as Micro-Manager's positions ({error}); save the list again."
        ) from error
    names = ("id", "x", "y")
    return Columns(
        str(path), {name: as_column([row[n] for row in rows]) for n, name in enumerate(names)}
    )


def _first(position: dict[str, Any]) -> Position:
    devices = {
        device["DEVICE"]: [device[axis] for axis in "XYZ"[: device.get("AXES", 2)]]
        for device in position["DEVICES"]
    }
    return position["LABEL"], position.get("DEFAULT_XY_STAGE", ""), devices


def _second(position: dict[str, Any]) -> Position:
    devices = {
        device["Device"]["scalar"]: device["Position_um"]["array"]
        for device in position["DevicePositions"]["array"]
    }
    return position["Label"]["scalar"], position.get("DefaultXYStage", {}).get("scalar"), devices


def _place(label: str, stage: str, devices: dict[str, list[float]]) -> tuple[float, float]:
    stages = {name: axes for name, axes in devices.items() if len(axes) > 1}
    if stage not in stages and len(stages) != 1:
        raise ValueError(f"{label} has {len(stages)} XY stages, and none is its default")
    x, y, *_ = stages.get(stage, next(iter(stages.values())))
    return float(x), float(y)
