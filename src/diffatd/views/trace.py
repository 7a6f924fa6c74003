"""What is kept of a simulated search, to draw it afterwards."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from diffatd.grid import Cell
from diffatd.policies import Scores
from diffatd.search import Search
from diffatd.views.style import HIDDEN, ORANGE, Palette

FRAMES = 50
MAX_FRAME_VALUES = 2**24


class Trace:
    """Runs `steps` to their end. `frames[n]` holds the maps that chose measurement `n`, from 0."""

    def __init__(
        self,
        name: str,
        search: Search,
        steps: Iterable[Cell],
        scene: NDArray[Any],
        target: NDArray[Any],
    ) -> None:
        self.name, self.search, self.scene, self.target = name, search, scene, target
        self.palette = Palette(scene)
        self.frames: dict[int, Scores] = {}
        self.figures: list[dict[str, float]] = []
        count = min(FRAMES, max(4, MAX_FRAME_VALUES // scene.size))
        kept = set(np.linspace(0, search.budget - 1, count).astype(int).tolist())
        for number, _ in enumerate(steps):
            assert search.scores is not None
            self.figures.append(search.scores.figures)
            if number in kept:
                self.frames[number] = search.scores
        self.measurements = search.measurements
        self.found = np.cumsum([0, *(m.outcome for m in self.measurements)])

    def revealed(self, count: int) -> NDArray[np.float64]:
        """The scene after `count` measurements, with the target found so far tinted."""
        seen = np.zeros(self.target.shape, bool)
        for measurement in self.measurements[:count]:
            seen[measurement.cell.window] = True
        return np.where(seen[..., None], self.truth(), HIDDEN)

    def caption(self, count: int) -> str:
        return f"found {self.found[count]:.0f} in {count} cells"

    def truth(self) -> NDArray[np.float64]:
        tint = 0.6 * (self.target > 0)[..., None]
        return self.palette(self.scene) * (1 - tint) + tint * to_rgb(ORANGE)

    def panels(self, number: int) -> dict[str, NDArray[Any]]:
        """The pictures behind measurement `number`. Cells already measured are NaN."""
        scores = self.frames[number]
        taken = np.zeros(scores.total.shape, bool)
        for measurement in self.measurements[:number]:
            taken[measurement.cell.row, measurement.cell.col] = True
        panels = {"Revealed": self.revealed(number + 1)}
        if scores.scene is not None:
            panels["Belief's mean"] = self.palette(scores.scene)
        for name, values in (scores.parts | {"total": scores.total}).items():
            panels[name.capitalize()] = np.where(taken, np.nan, values)
        return panels
