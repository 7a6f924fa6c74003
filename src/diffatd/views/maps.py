"""A search as maps that people read: what is revealed, what is expected, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats, Mask
from diffatd.campaign.events import Measurement
from diffatd.space.grid import Grid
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
class ShownMap:
    values: Floats
    about: str
    low: float
    high: float
    """The ends of its colour scale: its range. Cells where it means nothing are NaN."""

    @classmethod
    def of(cls, name: str, values: Floats, meaningful: Mask) -> "ShownMap":
        shown = values[meaningful & np.isfinite(values)]
        ends = (float(shown.min()), float(shown.max())) if shown.size else (0.0, 1.0)
        about = ABOUT.get(name, "A part of the policy's score.")
        return cls(np.where(meaningful, values, np.nan), about, *ends)

    def picture(self) -> NDArray[np.uint8]:
        shares = (thinned(self.values) - self.low) / ((self.high - self.low) or 1)
        return SCORES(np.nan_to_num(shares), bytes=True)[..., :3]


def thinned(values: NDArray[Any]) -> NDArray[Any]:
    down, across = (-(-side // MAX_SIDE) for side in values.shape[:2])
    return values[::down, ::across]


def revealed(
    grid: Grid, measurements: Sequence[Measurement], side: int | None = None
) -> NDArray[np.uint8] | None:
    """The measured pixels as RGBA, clear elsewhere. Nothing if no measurement has content.

    It is thinned to at most `side`, by default `MAX_SIDE`.
    """
    told = [(m.cell.window, m.content) for m in measurements if m.content is not None]
    if not told:
        return None
    height, width, bands = grid.shape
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
