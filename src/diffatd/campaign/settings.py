"""What is fixed when a search is made, and what that allows a measurement to be."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.errors import InputError
from diffatd.events import Measurement
from diffatd.grid import Cell, CellLike, Grid

MAX_COUNT = 1e15


@dataclass(frozen=True)
class Settings:
    grid: Grid
    seed: int
    dtype: str | None
    """That of the prior's images, if there is a prior."""
    needs_content: bool
    outcomes: str
    """`"share"` or `"count"`."""

    def measurement(self, place: CellLike, outcome: Any, content: ArrayLike | None) -> Measurement:
        """Check what a user tells, and keep a copy of it."""
        cell = self.grid.at(place)
        if content is None and self.needs_content:
            raise InputError(
                f"This policy learns from pixels, so give the content of cell {cell} too, or use "
                "a policy that needs none, such as 'auto'."
            )
        pixels = None if content is None else self._content(cell, content)
        return Measurement(cell, self._outcome(cell, outcome), pixels)

    def _outcome(self, cell: Cell, outcome: Any) -> float:
        value = outcome.item() if getattr(outcome, "ndim", None) == 0 else outcome
        most = 1 if self.outcomes == "share" else MAX_COUNT
        if not isinstance(value, Real) or not 0 <= float(value) <= most:
            expected = (
                "a share between 0 and 1; give the fraction of the cell that is target, or make "
                "the search with outcomes='count'"
                if self.outcomes == "share"
                else f"a count between 0 and {MAX_COUNT:g}; give how much target the cell holds"
            )
            raise InputError(f"Outcome {value!r} for cell {cell} is not {expected}.")
        return float(value)

    def _content(self, cell: Cell, content: ArrayLike) -> NDArray[Any]:
        rows, cols = cell.window
        shape = (rows.stop - rows.start, cols.stop - cols.start, self.grid.shape[2])
        subject = f"The content of cell {cell}"
        try:
            # A copy, since a view would keep the whole scene alive and within a policy's reach.
            pixels = np.asarray(content).copy()
        except ValueError:
            pixels = np.array(None)
        if pixels.dtype.kind not in "buif" or np.ma.is_masked(content):
            raise InputError(f"{subject} is not a full array of numbers; give its pixels.")
        if [n for n in pixels.shape if n > 1] != [n for n in shape if n > 1]:
            raise InputError(
                f"{subject} has shape {pixels.shape}, but the cell is {shape[0]}x{shape[1]} pixels "
                f"with {shape[2]} channel(s); give scene[cell.window]."
            )
        if not np.isfinite(pixels).all():
            raise InputError(f"{subject} holds NaN or infinity; fill the gaps or measure it again.")
        if self.dtype and not _same_units(pixels, np.dtype(self.dtype)):
            raise InputError(
                f"{subject} is {pixels.dtype.name} but the prior was fitted on {self.dtype} "
                "images; convert it to their dtype and units."
            )
        pixels = pixels.reshape(shape)
        pixels.flags.writeable = False
        return pixels


def _same_units(pixels: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """A change of dtype usually means a change of scale, as from 0-255 to 0-1."""
    if pixels.dtype == np.int64 and dtype.kind in "ui":  # What a list of whole numbers becomes.
        return bool((pixels.astype(dtype) == pixels).all())
    return pixels.dtype.name == dtype.name or pixels.dtype.kind == dtype.kind == "f"
