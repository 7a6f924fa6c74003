"""Layers and hints as parts of a store. A part is named by its content, and never changes."""

import hashlib
from collections.abc import Mapping
from typing import Any

from diffatd.base.packing import Arrays, nest, unnest
from diffatd.campaign.layers import Layer

Part = tuple[dict[str, Any], Arrays]
PART_BYTES = 2**25
UNKNOWN_GAPS = {"gaps": "unknown"}
"""Said by a part that can hold a hint. Before format 3, one target could not be in a gap."""


def layer_parts(
    layers: Mapping[str, Layer], one_part: bool = False
) -> tuple[dict[str, str], dict[str, Part]]:
    """Which part holds each layer, and the parts."""
    names, homes, parts = list(layers), dict[str, str](), {}
    step = max(1, PART_BYTES // max((len(one.codes) for one in layers.values()), default=1))
    step = max(step, len(names) * one_part)
    for start in range(0, len(names), step):
        about, arrays = {}, Arrays()
        for number, name in enumerate(names[start : start + step]):
            layer = layers[name]
            about[name] = {
                "number": number,
                "categorical": layer.categorical,
                "labels": layer.labels,
            }
            for prefix, one in ((f"{number}", layer), (f"texture {number}", layer.texture)):
                arrays |= nest(prefix, {"codes": one.codes, "levels": one.levels} if one else {})
        home = part_name("layers", (about, arrays))
        homes, parts[home] = homes | dict.fromkeys(about, home), (about, arrays)
    return homes, parts


def layer_in(part: Part, name: str) -> Layer:
    about, arrays = part[0][name], part[1]
    number, texture = about["number"], None
    if f"texture {number}/codes" in arrays:
        texture = Layer(**unnest(f"texture {number}", arrays))  # type: ignore[arg-type]
    codes, levels = arrays[f"{number}/codes"], arrays[f"{number}/levels"]
    return Layer(codes, levels, about["categorical"], texture, tuple(about["labels"]))


def part_name(kind: str, part: Part) -> str:
    digest = hashlib.sha256(repr(part[0]).encode())
    for array in part[1].values():
        digest.update(array.tobytes())
    return f"{kind} {digest.hexdigest()[:24]}"
