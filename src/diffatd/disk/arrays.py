"""Named arrays and JSON settings as one safetensors file, with the checksum that it lacks."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from diffatd.errors import FileError

Arrays = dict[str, NDArray[Any]]


def pack(settings: Mapping[str, Any], arrays: Arrays) -> bytes:
    text = json.dumps(settings, sort_keys=True)
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(arrays, {"settings": text, "sha256": _digest(text, arrays)})


def unpack(data: bytes, name: str, remedy: str) -> tuple[dict[str, Any], Arrays]:
    """Undo `pack`. `name` and `remedy` complete the message if the bytes are not what it wrote."""
    try:
        arrays = safetensors.numpy.load(data)
        # The library reads metadata only from a path. It is in the JSON that follows its length.
        metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
        text, digest = metadata["settings"], metadata["sha256"]
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise FileError(f"{name} is truncated or was not written by diffatd; {remedy}.") from error
    if digest != _digest(text, arrays):
        raise FileError(f"{name} was altered or damaged, as its checksum does not match; {remedy}.")
    return json.loads(text), arrays


def nest(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def _digest(text: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
