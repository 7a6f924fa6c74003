"""Named arrays and JSON settings as one safetensors file, with the checksum that it lacks."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from diffatd.base.errors import FileError
from diffatd.base.files import opening_of

Arrays = dict[str, NDArray[Any]]
METADATA = "__metadata__"
MAX_HEADER = 10**7


def pack(settings: Mapping[str, Any], arrays: Arrays) -> bytes:
    """The same content gives the same bytes, so their hash can stand for it."""
    text = json.dumps(settings, sort_keys=True)
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    metadata = {"settings": text, "sha256": _digest(text, arrays)}
    data = safetensors.numpy.save(arrays, metadata)
    # The library writes metadata in an order that changes from call to call.
    header, end = _header(data)
    ordered = json.dumps(header | {METADATA: metadata}, separators=(",", ":"), ensure_ascii=False)
    return data[:8] + ordered.encode().ljust(end - 8) + memoryview(data)[end:]


def unpack(data: bytes, name: str, remedy: str) -> tuple[dict[str, Any], Arrays]:
    """Undo `pack`. `name` and `remedy` complete the message if the bytes are not what it wrote."""
    try:
        arrays = safetensors.numpy.load(data)
        metadata = _header(data)[0][METADATA]  # The library reads it only from a path.
        text, digest = metadata["settings"], metadata["sha256"]
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise FileError(f"{name} is truncated or was not written by diffatd; {remedy}.") from error
    if digest != _digest(text, arrays):
        raise FileError(f"{name} was altered or damaged, as its checksum does not match; {remedy}.")
    return json.loads(text), arrays


def settings_in(path: Path) -> dict[str, Any]:
    """Those of a file that `pack` wrote, from its header alone. Any other file has none."""
    with suppress(ValueError, KeyError, TypeError):
        length = min(int.from_bytes(opening_of(path, 8), "little"), MAX_HEADER)
        return dict(json.loads(_header(opening_of(path, 8 + length))[0][METADATA]["settings"]))
    return {}


def of_format(name: str) -> Callable[[Path], bool]:
    """The test of whether a file is one of ours, with this `format` among its settings."""
    return lambda path: settings_in(path).get("format") == name


def nest(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def _header(data: bytes) -> tuple[dict[str, Any], int]:
    """The JSON that follows its own length at the start of the file, and where it ends."""
    end = 8 + int.from_bytes(data[:8], "little")
    return json.loads(data[8:end]), end


def _digest(text: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
