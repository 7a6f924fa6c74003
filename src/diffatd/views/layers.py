"""A search as maps that people read: what is revealed, what is expected, and why."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.explanation import Explanation
from diffatd.grid import Cell
from diffatd.search import Search
from diffatd.state import SearchState
from diffatd.views.style import SCORES, as_rgb

MAX_SIDE = 2048  # Of a picture. A larger map is thinned.
ABOUT = {
    "expected": "The expected outcome of each cell.",
    "uncertainty": "The standard deviation of each cell's outcome.",
    "score": "What the policy chooses by: the highest, or with costs, the highest for its cost.",
    "discovery": "Further target that measuring here may lead to.",
    "exploration": "How much the imagined scenes disagree here.",
    "likelihood": "How closely the imagined scenes agree here.",
    "reward": "How much the imagined pixels look like target.",
    "exploitation": "Likelihood times reward.",
    "neighbours": "The mean outcome of the measured neighbours.",
    "distance": "A small bonus for being far from any measurement.",
}


@dataclass(frozen=True, eq=False)
class Layer:
    values: NDArray[np.floating[Any]]
    about: str
    low: float
    high: float
    """The ends of its colour scale: its range. Cells where it means nothing are NaN."""

    def picture(self) -> NDArray[np.uint8]:
        shares = (thinned(self.values) - self.low) / ((self.high - self.low) or 1)
        return SCORES(np.nan_to_num(shares), bytes=True)[..., :3]


@dataclass(frozen=True, eq=False)
class Forecast:
    why: Explanation
    layers: dict[str, Layer]
    free: NDArray[np.bool_]

    @classmethod
    def of(cls, search: Search) -> "Forecast":
        why, open_cells = search.explain(), ~search.excluded
        for told in search.measurements:
            open_cells[tuple(told.cell)] = False
        free = open_cells.copy()
        for cell in search.pending:
            free[tuple(cell)] = False
        maps = {"expected": why.expected, "uncertainty": why.uncertainty, "score": why.scores.total}
        layers = {}
        for name, values in (
            maps | {k: v for k, v in why.scores.parts.items() if k not in maps}
        ).items():
            # A measured cell has its outcome and no uncertainty, but its score means nothing.
            known = ~search.excluded if name in ("expected", "uncertainty") else open_cells
            shown = values[known & np.isfinite(values)]
            ends = (float(shown.min()), float(shown.max())) if shown.size else (0.0, 1.0)
            values = np.where(known, values, np.nan)
            layers[name] = Layer(values, ABOUT.get(name, "A part of the policy's score."), *ends)
        return cls(why, layers, free)

    def at(self, cell: Cell) -> dict[str, Any]:
        """Each layer's value, the share of free cells below it, and the cell's rank among them."""
        place, free = (cell.row, cell.col), int(self.free.sum())
        values = {}
        for name, layer in self.layers.items():
            value, others = float(layer.values[place]), layer.values[self.free]
            if np.isfinite(value):
                values[name] = {
                    "value": value,
                    "above": float((others < value).sum() / max(free, 1)),
                }
        total = self.why.scores.total
        rank = 1 + int((total[self.free] > total[place]).sum()) if self.free[place] else None
        return {"rank": rank, "free": free, "values": values}


def thinned(values: NDArray[Any]) -> NDArray[Any]:
    down, across = (-(-side // MAX_SIDE) for side in values.shape[:2])
    return values[::down, ::across]


def revealed(search: Search | SearchState, side: int | None = None) -> NDArray[np.uint8] | None:
    """The measured pixels as RGBA, clear elsewhere. Nothing if no measurement has content.

    It is thinned to at most `side`, by default `MAX_SIDE`.
    """
    told = [(m.cell.window, m.content) for m in search.measurements if m.content is not None]
    if not told:
        return None
    height, width, bands = search.grid.shape
    down, across = (-(-length // (side or MAX_SIDE)) for length in (height, width))
    picture = np.zeros((-(-height // down), -(-width // across), 4), np.uint8)
    parts = [
        (
            -(-rows.start // down),
            -(-cols.start // across),
            pixels[-rows.start % down :: down, -cols.start % across :: across],
        )
        for (rows, cols), pixels in told
    ]
    flat = np.concatenate([pixels.reshape(-1, 1, bands) for *_, pixels in parts])
    colours = as_rgb(flat) if flat.size else flat  # Converted together, to share one scale.
    for top, left, pixels in (part for part in parts if part[2].size):
        tall, wide, _ = pixels.shape
        patch = picture[top : top + tall, left : left + wide]
        patch[..., :3], patch[..., 3] = colours[: tall * wide].reshape(tall, wide, 3), 255
        colours = colours[tall * wide :]
    return picture
