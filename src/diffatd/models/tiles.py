"""Models that forecast a grid tile by tile, from the measurements in and around each tile.

A grid of up to `WHOLE_SIDE` cells a side is one tile.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from diffatd.base.arrays import Floats, Index, Ints, Mask, distinct, indices
from diffatd.base.packing import Arrays
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcome import Outcome
from diffatd.models.model import Forecast
from diffatd.models.priors import evidence
from diffatd.models.priors.predictor import WINDOW, Predictor
from diffatd.space.grid import Grid, Region

WHOLE_SIDE = 40
TILE = 20
MARGIN = (WINDOW - TILE) // 2
REACH = 2  # A measurement further outside a tile waits to be shown until the tile next changes.


class Tiles:
    """The measurements, and which of them each tile is shown. Several models share it."""

    def __init__(self, grid: Grid, outcome: Outcome) -> None:
        self.grid, self.outcome, self.n_measurements = grid, outcome, 0
        self.shape, self.whole = grid.map_shape, max(grid.map_shape) <= WHOLE_SIDE
        self.side = WHOLE_SIDE if self.whole else TILE
        self._down, self._across = (-(-length // self.side) for length in self.shape)
        self.stamps = np.zeros(self._down * self._across)
        """When each last changed, as a sum that also tells apart outcomes on another scale."""
        self.changed: Ints | None = None
        """The cells of the tiles that the latest measurement changed."""
        self._stamp, self._shown = 0.0, [0] * len(self.stamps)
        self._order = np.zeros(self.shape, np.int32)  # Of the first visits, from 1.
        self._visits: list[list[float]] = []
        self._outcomes, self._has_content = np.zeros(0, np.float32), np.zeros(0, bool)
        bands = min(grid.shape[2], evidence.MAX_BANDS)
        self._spots = np.zeros((bands, 0, evidence.SPOTS), np.float32)
        self._features: dict[tuple[int, float], evidence.Floats] = {}

    def update(self, measurement: Measurement) -> None:
        place = row, col = divmod(measurement.cell.index, self.shape[1])
        # What a tile has been shown must not change behind its back.
        reach = MARGIN if (number := self._order.item(place)) else REACH
        if not number:
            self._make_room()
            self._visits.append([])
            number = self._order[place] = len(self._visits)
        self._visits[number - 1].append(measurement.outcome)
        self._outcomes[number - 1] = self.outcome.combine(self._visits[number - 1])
        if measurement.content is not None:
            self._has_content[number - 1] = True
            self._spots[:, number - 1] = evidence.to_spots(measurement.content)
        self.n_measurements += 1
        self._stamp += 1 + measurement.outcome
        rows, cols = self._span(row, reach, self._down), self._span(col, reach, self._across)
        for down, across in product(rows, cols):
            tile = down * self._across + across
            self.stamps[tile], self._shown[tile] = self._stamp, len(self._visits)
        self.changed = None if self.whole else self.grid.within(self._cells(rows, cols, 0))

    def locate(self, index: Ints) -> tuple[Ints, Ints]:
        """Each cell's tile, and its place in that."""
        rows, cols = np.divmod(index, self.shape[1])
        (down, row), (across, col) = np.divmod(rows, self.side), np.divmod(cols, self.side)
        return down * self._across + across, row * self.side + col

    def region(self, tile: int, margin: int = 0) -> Region:
        down, across = divmod(tile, self._across)
        return self._cells(range(down, down + 1), range(across, across + 1), margin)

    def inner(self, tile: int) -> Region:
        """Where a tile lies within itself and its margin."""
        kept, window = self.region(tile), self.region(tile, MARGIN)
        rows, cols = (
            slice(k.start - w.start, k.stop - w.start) for k, w in zip(kept, window, strict=True)
        )
        return rows, cols

    def outcomes(self, tile: int) -> tuple[Mask, Floats]:
        """Of a tile with its margin: which cells are measured, and the outcomes of those."""
        seen, used = self._seen(tile)
        return seen, self._outcomes[used]

    def features(self, tile: int) -> evidence.Floats:
        """Of a tile with its margin, as predictors take them."""
        if (key := (tile, self.stamps.item(tile))) not in self._features:
            # The last few are kept, for a second network.
            self._features = dict([*self._features.items()][-3:]) | {key: self._features_of(tile)}
        return self._features[key]

    def _features_of(self, tile: int) -> evidence.Floats:
        seen, used = self._seen(tile)
        features = evidence.frame_features(len(seen), seen.shape[1], self.grid.cell, self.whole)
        features[seen, evidence.FRAME_FEATURES :] = evidence.cell_features(
            self._outcomes[used], self._spots[:, used], self._has_content[used]
        )
        return features

    def _seen(self, tile: int) -> tuple[Mask, Ints]:
        order = self._order[self.region(tile, MARGIN)]
        seen = (order > 0) & (order <= self._shown[tile])
        return seen, order[seen] - 1

    def _span(self, at: int, reach: int, count: int) -> range:
        return range(max(at - reach, 0) // self.side, min((at + reach) // self.side + 1, count))

    def _cells(self, rows: range, cols: range, margin: int) -> Region:
        side, (bottom, right) = self.side, self.shape
        return (
            slice(max(rows.start * side - margin, 0), min(rows.stop * side + margin, bottom)),
            slice(max(cols.start * side - margin, 0), min(cols.stop * side + margin, right)),
        )

    def _make_room(self) -> None:
        if len(self._visits) == len(self._outcomes):
            more = (0, max(len(self._visits), 64))
            self._outcomes = np.pad(self._outcomes, more)
            self._has_content = np.pad(self._has_content, more)
            self._spots = np.pad(self._spots, ((0, 0), more, (0, 0)))


class Tiled:
    """A tile is forecast only when it is read after a change, and takes memory only then."""

    def __init__(self, tiles: Tiles, forecast: Callable[[int], Floats], depth: int) -> None:
        """`forecast` gives (rows, cols, depth) logits for a tile with its margin."""
        self.tiles, self._forecast, self.n_measurements = tiles, forecast, 0
        self._stamps = np.full(len(tiles.stamps), -1.0)
        self._slots, self._n_slots = np.full(len(tiles.stamps), -1), 0
        shape = tiles.shape if tiles.whole else (tiles.side, tiles.side)
        # Many tiles are saved with a search, and so are kept small.
        self._logits = np.zeros((1, *shape, depth), np.float32 if tiles.whole else np.float16)

    def update(self, measurement: Measurement) -> Ints | None:
        self.n_measurements += 1
        if self.tiles.n_measurements < self.n_measurements:
            self.tiles.update(measurement)
        return self.tiles.changed

    def predict(self, index: Index) -> Forecast:
        tiles, depth = self.tiles, self._logits.shape[-1]
        if tiles.whole:
            if self._stamps[0] != tiles.stamps[0]:
                self._run(0)
        else:
            tile, within = tiles.locate(indices(index, tiles.grid.size))
            for stale in distinct(tile[self._stamps[tile] != tiles.stamps[tile]]).tolist():
                self._run(stale)
            index = self._slots[tile] * tiles.side**2 + within
        logits = self._logits.reshape(-1, depth)[index].T.astype(np.float32, order="C")
        return Forecast(logits[0], logits if depth > 1 else None)

    def save(self) -> Arrays:
        logits = self._logits[: max(self._n_slots, 1)]
        return {"stamps": self._stamps, "slots": self._slots, "logits": logits}

    def load(self, arrays: Arrays) -> None:
        self._stamps, self._slots, self._logits = (
            arrays[name].copy() for name in ("stamps", "slots", "logits")
        )
        self._n_slots = int(self._slots.max()) + 1

    def _run(self, tile: int) -> None:
        logits = self._forecast(tile)[self.tiles.inner(tile)]
        if self._slots[tile] < 0:
            if self._n_slots == len(self._logits):
                self._logits = np.concatenate([self._logits, np.zeros_like(self._logits)])
            self._slots[tile], self._n_slots = self._n_slots, self._n_slots + 1
        self._logits[self._slots[tile], : len(logits), : logits.shape[1]] = logits
        self._stamps[tile] = self.tiles.stamps[tile]


def network(tiles: Tiles, weights: Arrays) -> Tiled:
    """A learned predictor."""
    net = Predictor(weights)
    return Tiled(tiles, lambda tile: net(tiles.features(tile)), 3)


def first_rate(grid: Grid, weights: Arrays) -> float:
    """What a predictor expects of a cell with no measurement, on the largest grid that is whole."""
    features = evidence.frame_features(WHOLE_SIDE, WHOLE_SIDE, grid.cell, whole=True)
    return float(np.mean(1 / (1 + np.exp(-Predictor(weights)(features)[..., 0]))))
