"""What is kept of a simulated search, to draw it afterwards."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from diffatd.formats.scene import Pixels
from diffatd.grid import Cell
from diffatd.policies import Scores
from diffatd.search import Search
from diffatd.views.style import HIDDEN, ORANGE, Palette

FRAMES = 50
SHOWN_PIXELS = 512
MAX_FRAME_VALUES = 2**24


class Trace:
    """Runs `steps` to their end. `frames[n]` holds the maps that chose measurement `n`, from 0."""

    def __init__(
        self,
        name: str,
        search: Search,
        steps: Iterable[Cell],
        scene: Pixels,
        target: NDArray[Any],
    ) -> None:
        self.name, self.search = name, search
        self.outcomes = search.grid.means(target)[~search.excluded]
        self.length = min(search.budget, len(self.outcomes))
        self._step = step = -(-max(target.shape) // SHOWN_PIXELS)
        small = scene[::step, ::step]
        self.palette = Palette(small)
        tint = 0.6 * (target[::step, ::step] > 0)[..., None]
        self.truth = self.palette(small) * (1 - tint) + tint * to_rgb(ORANGE)
        """The scene, with its target tinted."""
        self.frames: dict[int, Scores] = {}
        self.figures: list[dict[str, float]] = []
        count = min(FRAMES, max(4, MAX_FRAME_VALUES // max(small.size, 4 * search.grid.size)))
        kept = set(np.linspace(0, self.length - 1, count).astype(int).tolist())
        for number, _ in enumerate(steps):
            assert search.scores is not None
            self.figures.append(search.scores.figures)
            if number in kept:
                self.frames[number] = search.scores
        self.measurements = search.measurements
        self.found = np.array(search.curve())

    def revealed(self, count: int) -> NDArray[np.float64]:
        """The scene after `count` measurements, with the target found so far tinted."""
        (tall, wide), (height, width, _) = self.search.grid.cell, self.truth.shape
        rows, cols = np.arange(height) * self._step // tall, np.arange(width) * self._step // wide
        return np.where(self._taken(count)[rows][:, cols, None], self.truth, HIDDEN)

    def _taken(self, count: int) -> NDArray[np.bool_]:
        taken = np.zeros((self.search.grid.rows, self.search.grid.cols), bool)
        for measurement in self.measurements[:count]:
            taken[measurement.cell.row, measurement.cell.col] = True
        return taken

    def caption(self, count: int) -> str:
        return f"found {self.found[count]:.0f} in {count} cells"

    def panels(self, number: int) -> dict[str, NDArray[Any]]:
        """The pictures behind measurement `number`. Cells already measured are NaN."""
        scores, taken = self.frames[number], self._taken(number) | self.search.excluded
        panels = {"Revealed": self.revealed(number + 1)}
        if scores.scene is not None:
            panels["Belief's mean"] = self.palette(scores.scene)
        for name, values in (scores.parts | {"total": scores.total}).items():
            panels[name.capitalize()] = np.where(taken, np.nan, values)
        return panels
