"""Any scene as 8-bit colours, on a scale that many scenes can share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import FileError, InputError
from diffatd.base.files import PathLike
from diffatd.formats.images import open_image
from diffatd.formats.scene import COLOURS, WHOLE, Scene, Window

Scale = tuple[float, float]


def picture_in(path: PathLike) -> NDArray[Any]:
    """(height, width, 1 or 3). A stack gives the brightest of its slices at each pixel."""
    try:
        scene = open_image(path)
    except InputError:
        return open_image(path, ...)[WHOLE].max(2, keepdims=True)
    if not scene.read()[1].any():
        raise FileError(f"{path} has only gaps, and no data.")
    return shown_bands(scene, WHOLE)


def shown_bands(scene: Scene, window: Window) -> NDArray[Any]:
    """Those named red, green and blue; or else the first three, or the first."""
    names = [band.name.lower() for band in scene.bands]
    named = [names.index(colour.name) for colour in COLOURS if colour.name in names]
    return scene[window][..., named if len(named) == 3 else [0, 1, 2] if names[2:] else [0]]


def scale_of(pictures: Iterable[NDArray[Any]]) -> Scale:
    """The values for black and white. One scale for all, or an empty tile would show its noise."""
    samples = [one.ravel()[:: one.size // 2**14 | 1] for one in pictures if one.dtype != np.uint8]
    if not samples:
        return 0, 255
    values = np.concatenate(samples).astype(float)
    low, high = np.quantile(values, [0.001, 0.999]).tolist()
    return (low, high) if low < high else (min(low, values.min()), max(low + 1, values.max()))


def coloured(pixels: NDArray[Any], scale: Scale) -> NDArray[np.uint8]:
    """(height, width, 3)."""
    if pixels.dtype != np.uint8:
        shares = (pixels.astype(np.float32) - scale[0]) / (scale[1] - scale[0])
        pixels = (255 * shares.clip(0, 1)).round().astype(np.uint8)
    return pixels.repeat(3 // pixels.shape[2], 2)
