"""The learned predictors, run on a search's measurements."""

from itertools import product

import numpy as np

from diffatd.beliefs.nearby import Region
from diffatd.boed.kriging import Array
from diffatd.disk.arrays import Arrays
from diffatd.events import Measurement
from diffatd.grid import Cell, Grid
from diffatd.priors import evidence
from diffatd.priors.predictor import WINDOW, Predictor

WHOLE_SIDE = 40
TILE = 20
MARGIN = (WINDOW - TILE) // 2

Tile = tuple[int, int]


class Learned:
    """`logits` is (predictors, 3, rows, cols), as `Predictor` defines the three.

    A grid of more than `WHOLE_SIDE` cells a side is cut into tiles. Each is forecast from the
    measurements within `MARGIN` of it, and only when it is read after one of those has changed.
    """

    def __init__(self, grid: Grid, weights: list[Arrays]) -> None:
        self.grid = grid
        self.nets = [Predictor(arrays) for arrays in weights]
        self.whole = max(grid.rows, grid.cols) <= WHOLE_SIDE
        self.side = WHOLE_SIDE if self.whole else TILE
        self.logits = np.zeros((len(weights), 3, grid.rows, grid.cols), np.float32)
        self._fresh: set[Tile] = set()
        self._order = np.full((grid.rows, grid.cols), -1, np.int32)
        self._count, bands = 0, min(grid.shape[2], evidence.MAX_BANDS)
        self._outcomes, self._visits = np.zeros((2, 0), np.float32)
        self._has_content = np.zeros(0, bool)
        self._spots = np.zeros((bands, 0, evidence.SPOTS), np.float32)

    def update(self, measurement: Measurement) -> None:
        self._fresh -= self.tiles_near(measurement.cell, MARGIN)
        place = measurement.cell.row, measurement.cell.col
        if self._order[place] < 0:
            self._make_room()
            self._order[place], self._count = self._count, self._count + 1
        index = self._order[place]
        self._visits[index] += 1
        self._outcomes[index] += (measurement.outcome - self._outcomes[index]) / self._visits[index]
        if measurement.content is not None:
            self._has_content[index] = True
            self._spots[:, index] = evidence.to_spots(measurement.content)

    def tiles_near(self, cell: Cell, radius: int) -> set[Tile]:
        spans = (
            range(max(at - radius, 0) // self.side, min(at + radius, size - 1) // self.side + 1)
            for at, size in zip(cell, self._order.shape, strict=True)
        )
        return set(product(*spans))  # type: ignore[arg-type]

    def region(self, tile: Tile, margin: int = 0) -> Region:
        rows, cols = (
            slice(max(n * self.side - margin, 0), min((n + 1) * self.side + margin, size))
            for n, size in zip(tile, self._order.shape, strict=True)
        )
        return rows, cols

    def forecast(self, tile: Tile) -> None:
        if tile in self._fresh:
            return
        kept, window = self.region(tile), self.region(tile, MARGIN)
        rows, cols = (
            slice(k.start - w.start, k.stop - w.start) for k, w in zip(kept, window, strict=True)
        )
        self.logits[:, :, *kept] = self._run(self._order[window])[:, :, rows, cols]
        self._fresh.add(tile)

    def _run(self, order: np.ndarray) -> Array:
        seen = order >= 0
        used = order[seen]
        features = evidence.frame_features(len(order), order.shape[1], self.grid.cell, self.whole)
        features[seen, evidence.FRAME_FEATURES :] = evidence.cell_features(
            self._outcomes[used], self._spots[:, used], self._has_content[used]
        )
        return np.stack([net(features) for net in self.nets]).transpose(0, 3, 1, 2)

    def _make_room(self) -> None:
        if self._count == len(self._outcomes):
            more = (0, max(self._count, 64))
            self._outcomes, self._visits = np.pad(self._outcomes, more), np.pad(self._visits, more)
            self._has_content = np.pad(self._has_content, more)
            self._spots = np.pad(self._spots, ((0, 0), more, (0, 0)))
