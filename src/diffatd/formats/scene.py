"""A scene from a file, whatever its format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.errors import FileError, InputError
from diffatd.grid import Grid
from diffatd.place import Place

MAX_VALUES = 2**30
"""Height x width x channels that are ever held at once."""

Window = tuple[slice, slice]
WHOLE: Window = np.s_[:, :]


class Scene:
    """`scene[window]` gives pixels as (height, width, channels), in the file's own units."""

    path: Path
    place: Place | None = None

    def __init__(self, path: Path, pixels: NDArray[Any], valid: NDArray[np.bool_] | None = None):
        if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif" or not pixels.size:
            raise FileError(f"{path} holds {pixels.dtype} of shape {pixels.shape}, not an image.")
        self.path, self._pixels, self._valid = path, np.atleast_3d(pixels), valid
        self.shape: tuple[int, int, int] = self._pixels.shape

    def read(self, window: Window = WHOLE) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The pixels as stored, and (height, width) that is false for no-data, NaN and clear."""
        pixels = self._pixels[window]
        check_size(self.path, pixels.shape)
        pixels = np.array(pixels, pixels.dtype.newbyteorder("="))
        valid = np.isfinite(pixels).all(2)
        return pixels, valid if self._valid is None else valid & self._valid[window]

    def __getitem__(self, window: Window) -> NDArray[Any]:
        """Gaps take the median of the window, since a no-data marker would swamp any scaling."""
        pixels, valid = self.read(window)
        if not valid.all():
            pixels[~valid] = np.median(pixels[valid].astype(float), axis=0) if valid.any() else 0
        return pixels

    def _strips(self, step: int = 1) -> Iterator[Window]:
        """Windows that cover it from top to bottom, each a multiple of `step` rows high."""
        height, width, channels = self.shape
        rows = max(1, 2**22 // (width * channels * step)) * step
        return (np.s_[top : top + rows, :] for top in range(0, height, rows))

    def empty_cells(self, grid: Grid) -> NDArray[np.bool_]:
        """(rows, cols), true where a cell has no data at all."""
        valid = (self.read(strip)[1] for strip in self._strips(grid.cell[0]))
        return np.concatenate([Grid(part.shape, grid.cell).means(part) == 0 for part in valid])


Pixels = Scene | NDArray[Any]
"""Anything that gives its pixels by window."""


def check_size(path: Path, shape: tuple[int, ...]) -> None:
    if np.prod(shape, dtype=float) > MAX_VALUES:
        raise FileError(
            f"{path} would need {'x'.join(map(str, shape))} values at once, and the limit is "
            f"{MAX_VALUES:,}; crop or reduce it."
        )


def choose_slice(path: Path, count: int, index: int | None) -> int:
    """A stack's slice is never guessed."""
    if index is None and count == 1:
        return 0
    if index is None or not 0 <= index < count:
        raise InputError(
            f"{path} holds {count} slice(s); choose one from 0 to {count - 1} with --slice."
        )
    return index
