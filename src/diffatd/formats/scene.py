"""A scene from a file, whatever its format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats
from diffatd.base.errors import FileError, InputError
from diffatd.space.grid import Grid
from diffatd.space.place import Place
from diffatd.space.stage import Stage

MAX_VALUES = 2**30
"""Height x width x channels that are ever held at once."""

Window = tuple[slice, slice]
WHOLE: Window = np.s_[:, :]

Slice = int | EllipsisType | None
"""Which slice of a stack. `...` takes them all, as bands."""


@dataclass(frozen=True)
class Band:
    """What a file says of the numbers in one channel."""

    name: str = ""
    scale: float = 1
    offset: float = 0
    labels: bool = False
    """Whether they are indices into a palette."""


COLOURS = Band("red"), Band("green"), Band("blue")


class Scene:
    """`scene[window]` gives pixels as (height, width, channels), in the file's own units."""

    path: Path
    place: Place | None = None
    stage: Stage | None = None
    """From an ImageJ or OME TIFF that gives the size of its pixels, or from NeXus axes."""
    nodata: float | None = None
    """A value that the user says is a gap, beside any that the file declares."""

    def __init__(
        self,
        path: Path,
        pixels: NDArray[Any],
        valid: NDArray[np.bool_] | None = None,
        bands: Sequence[Band] = (),
    ) -> None:
        if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif" or not pixels.size:
            raise FileError(f"{path} holds {pixels.dtype} of shape {pixels.shape}, not an image.")
        self.path, self._pixels = path, np.atleast_3d(pixels)
        self.shape: tuple[int, int, int] = self._pixels.shape
        self._valid = np.broadcast_to(True if valid is None else np.atleast_3d(valid), self.shape)
        self.bands = list(bands) if len(bands) == self.shape[2] else [Band()] * self.shape[2]

    def read(self, window: Window = WHOLE) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The pixels as stored, and (height, width) that is false for no-data, NaN and clear."""
        pixels, valid = self._stored(window, slice(None))
        # A dark pixel may well equal the no-data value in some of its colours.
        return pixels, self._without_nodata(pixels, valid).any(2) & np.isfinite(pixels).all(2)

    def values(
        self, window: Window = WHOLE, bands: slice = slice(None), dtype: type = np.float64
    ) -> Floats:
        """What the pixels stand for, with scale and offset applied, and NaN for a band's gaps."""
        pixels, valid = self._stored(window, bands)
        valid = self._without_nodata(pixels, valid) & np.isfinite(pixels)
        values: Floats = np.where(valid, pixels, 0).astype(dtype, copy=False)
        values *= [band.scale for band in self.bands[bands]]
        values += [band.offset for band in self.bands[bands]]
        values[~valid] = np.nan
        return values

    def __getitem__(self, window: Window) -> NDArray[Any]:
        """Gaps take the median of the window, since a no-data marker would swamp any scaling."""
        pixels, valid = self.read(window)
        if not valid.all():
            pixels[~valid] = np.median(pixels[valid].astype(float), axis=0) if valid.any() else 0
        return pixels

    def channels_moved_last(self) -> "Scene":
        """Of an array that was saved as (channels, height, width)."""
        pixels, valid = (np.moveaxis(array, 0, 2) for array in (self._pixels, self._valid))
        return Scene(self.path, pixels, valid, self.bands[:1] * self.shape[0])

    def _stored(self, window: Window, bands: slice) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """A copy of the pixels, and the file's own mask of each band."""
        pixels = self._pixels[window][..., bands]
        check_size(self.path, pixels.shape)
        return np.array(pixels, pixels.dtype.newbyteorder("=")), self._valid[window][..., bands]

    def _without_nodata(self, pixels: NDArray[Any], valid: NDArray[np.bool_]) -> NDArray[np.bool_]:
        if self.nodata is None:
            return valid
        # Nobody types all the digits of a marker such as -3.4028235e38.
        rounding = 0 if pixels.dtype.kind != "f" else 1e-2 if abs(self.nodata) > 1e30 else 1e-7
        with np.errstate(over="ignore"):
            return valid & ~np.isclose(pixels, np.float64(self.nodata), rounding, 0)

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


def choose_slice(path: Path, count: int, index: Slice) -> int:
    """A stack's slice is never guessed."""
    if count == 1 and index in (None, ...):
        return 0
    if index is None or index is ... or not 0 <= index < count:
        raise InputError(
            f"{path} holds {count} slice(s); choose one from 0 to {count - 1} with --slice."
        )
    return index
