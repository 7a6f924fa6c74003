"""What is kept of a simulated search, to draw it afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from diffatd.base.arrays import Floats, Mask
from diffatd.campaign.events import Measurement
from diffatd.formats.scene import Pixels
from diffatd.space.grid import Grid
from diffatd.views.style import HIDDEN, ORANGE, Palette

FRAMES = 50
SHOWN_PIXELS = 512
MAX_FRAME_VALUES = 2**24


class Frame(NamedTuple):
    """The maps that chose one measurement, and the belief's picture of the scene."""

    maps: Mapping[str, Floats]
    scene: Floats | None


@dataclass(frozen=True, eq=False)
class Trace:
    name: str
    grid: Grid
    scene: Pixels
    target: NDArray[Any]
    excluded: Mask
    outcomes: Floats
    """Of all the cells that could be measured."""
    length: int
    measurements: Sequence[Measurement]
    found: Floats
    frames: Mapping[int, Frame]
    """By the number of the measurement, from 0."""
    figures: Sequence[Mapping[str, float]]

    @cached_property
    def palette(self) -> Palette:
        return Palette(self.scene[:: _step(self.grid), :: _step(self.grid)])

    @cached_property
    def truth(self) -> Floats:
        """The scene, with its target tinted."""
        step = _step(self.grid)
        tint = 0.6 * (self.target[::step, ::step] > 0)[..., None]
        return self.palette(self.scene[::step, ::step]) * (1 - tint) + tint * to_rgb(ORANGE)

    def revealed(self, count: int) -> NDArray[np.float64]:
        """The scene after `count` measurements, with the target found so far tinted."""
        (tall, wide), (height, width, _) = self.grid.cell, self.truth.shape
        rows, cols = (
            np.arange(height) * _step(self.grid) // tall,
            np.arange(width) * _step(self.grid) // wide,
        )
        return np.where(self._taken(count)[rows][:, cols, None], self.truth, HIDDEN)

    def _taken(self, count: int) -> NDArray[np.bool_]:
        taken = np.zeros(self.grid.map_shape, bool)
        for measurement in self.measurements[:count]:
            taken.flat[measurement.cell.index] = True
        return taken

    def caption(self, count: int) -> str:
        return f"found {self.found[count]:.0f} in {count} cells"

    def panels(self, number: int) -> dict[str, NDArray[Any]]:
        """The pictures behind measurement `number`. Cells already measured are NaN."""
        frame, taken = self.frames[number], self._taken(number) | self.excluded
        panels = {"Revealed": self.revealed(number + 1)}
        if frame.scene is not None:
            panels["Belief's mean"] = self.palette(frame.scene)
        for name, values in frame.maps.items():
            panels[name.capitalize()] = np.where(taken, np.nan, values)
        return panels


def frame_numbers(length: int, grid: Grid) -> set[int]:
    """The measurements whose maps are kept: evenly spaced, and few enough to fit in memory."""
    shown = int(np.prod(grid.shape)) // _step(grid) ** 2
    count = min(FRAMES, max(4, MAX_FRAME_VALUES // max(shown, 4 * grid.size)))
    return set(np.linspace(0, length - 1, count).astype(int).tolist())


def _step(grid: Grid) -> int:
    return -(-max(grid.shape[:2]) // SHOWN_PIXELS)
