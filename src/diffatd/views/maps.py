"""A search as maps that people read: what is revealed, what is expected, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from diffatd.base.arrays import Floats, Ints, Mask
from diffatd.campaign.events import Measurement
from diffatd.campaign.layers import GAP, Layer
from diffatd.space.grid import Grid
from diffatd.views.style import HIDDEN, SCORES, as_rgb

MAX_SIDE = 2048  # Of a picture. A larger map is thinned.
MOST_DOTS, MOST_CLASSES = 20_000, 12
UNKNOWN = "Not known before the first result."
ABOUT = {
    "expected": "The expected outcome of each place.",
    "uncertainty": "The standard deviation of each place's outcome.",
    "score": "What the policy chooses by: the highest, or with costs, the highest for its cost.",
    "swept": "The chance that the tracks and segments would have seen a target that lay here.",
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
        if name in ("expected", "uncertainty") and meaningful.any() and not shown.size:
            about = UNKNOWN
        return cls(np.where(meaningful & np.isfinite(values), values, np.nan), about, *ends)

    @property
    def known(self) -> bool:
        """Raw values have no forecast until one of them gives the scale."""
        return self.about != UNKNOWN

    def picture(self) -> NDArray[np.uint8]:
        return self._coloured(thinned(self.values))

    def colours(self, index: Ints) -> NDArray[np.uint8]:
        return self._coloured(self.values.ravel()[index])

    def _coloured(self, values: Floats) -> NDArray[np.uint8]:
        if not self.known:
            return np.broadcast_to(np.multiply(HIDDEN, 255), (*values.shape, 3)).astype(np.uint8)
        shares = (values - self.low) / ((self.high - self.low) or 1)
        return SCORES(np.nan_to_num(shares), bytes=True)[..., :3]


class Backdrop:
    """A layer in greys, or categories in pale colours, so that marks stand out on it."""

    def __init__(self, layer: Layer, shape: tuple[int, ...]) -> None:
        self.layer, self.shape, counts = layer, shape, layer.counts()
        self._table = np.tile(np.multiply(HIDDEN, 255), (GAP + 1, 1)).astype(np.uint8)
        self._classes = np.argsort(-counts, kind="stable")[:MOST_CLASSES]
        # The ends leave out a few wild values.
        shares = np.cumsum(counts) / max(counts.sum(), 1)
        self._ends = layer.levels[np.searchsorted(shares, [0.005, 0.995]).clip(0, len(counts) - 1)]
        if layer.categorical:
            self._table[self._classes] = colormaps["Set3"](range(len(self._classes)), bytes=True)[
                :, :3
            ]
        else:
            ends = self._ends if np.ptp(self._ends) else layer.levels[[0, -1]]
            self._ends, greys = ends, np.interp(layer.levels, ends, [60, 220])
            self._table[: len(counts)] = greys[:, None]

    def picture(self) -> NDArray[np.uint8]:
        return self._table[thinned(self.layer.codes.reshape(self.shape))]

    def colours(self, index: Ints) -> NDArray[np.uint8]:
        return self._table[self.layer.codes[index]]

    def legend(self) -> dict[str, Any]:
        """The `low` and `high` ends of its greys, or its `classes` with their colours."""
        if not self.layer.categorical:
            return {"low": float(self._ends[0]), "high": float(self._ends[1])}
        codes = self._classes.tolist()
        return {"classes": [(self.layer.level(n), to_hex(self._table[n] / 255)) for n in codes]}


class ColourBackdrop(Backdrop):
    """Three layers as red, green and blue, on one scale so that their balance stays."""

    def __init__(self, bands: Sequence[Layer], shape: tuple[int, ...]) -> None:
        self._bands, self.shape = bands, shape
        ends = [Backdrop(band, shape)._ends for band in bands]
        scale = np.min(ends), np.max(ends)
        self._tables = [np.full(GAP + 1, 255 * grey, np.uint8) for grey in HIDDEN]
        for table, band in zip(self._tables, bands, strict=True):
            table[: len(band.levels)] = np.interp(band.levels, scale, [0, 255])

    def picture(self) -> NDArray[np.uint8]:
        return self._coloured([thinned(band.codes.reshape(self.shape)) for band in self._bands])

    def colours(self, index: Ints) -> NDArray[np.uint8]:
        return self._coloured([band.codes[index] for band in self._bands])

    def legend(self) -> dict[str, Any]:
        return {"classes": []}

    def _coloured(self, codes: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
        return np.stack([table[one] for table, one in zip(self._tables, codes, strict=True)], -1)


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
