"""NumPy files."""

from pathlib import Path

import numpy as np

from diffatd.formats.scene import Scene, Slice, choose_slice
from diffatd.space.grid import check_channels_last


def open_numpy(path: Path, index: Slice) -> Scene:
    pixels = np.load(path, mmap_mode="r")
    if index is ...:
        return Scene(path, pixels)
    if pixels.ndim == 4 or index is not None:
        pixels = pixels[choose_slice(path, len(pixels) if pixels.ndim > 2 else 0, index)]
    else:
        remedy = "save it as (height, width, channels), or choose one with --slice"
        check_channels_last(f"The shape of {path}", pixels.shape, remedy)
    return Scene(path, pixels)
