"""A learned predictor, run on a search's measurements."""

import numpy as np

from diffatd.base.arrays import Floats, Index, Ints, indices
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


class Evidence:
    """The measurements as predictors are shown them."""

    def __init__(self, grid: Grid, outcome: Outcome) -> None:
        self.grid, self.outcome, self.n_measurements = grid, outcome, 0
        self.whole = max(grid.map_shape) <= WHOLE_SIDE
        self._order = np.full(grid.map_shape, -1, np.int32)
        self._visits: list[list[float]] = []
        self._outcomes, self._has_content = np.zeros(0, np.float32), np.zeros(0, bool)
        bands = min(grid.shape[2], evidence.MAX_BANDS)
        self._spots = np.zeros((bands, 0, evidence.SPOTS), np.float32)
        self._latest: tuple[Region, evidence.Floats] | None = None

    def update(self, measurement: Measurement) -> None:
        place = measurement.cell.index
        if self._order.flat[place] < 0:
            self._make_room()
            self._order.flat[place] = len(self._visits)
            self._visits.append([])
        number = self._order.flat[place]
        self._visits[number].append(measurement.outcome)
        self._outcomes[number] = self.outcome.combine(self._visits[number])
        if measurement.content is not None:
            self._has_content[number] = True
            self._spots[:, number] = evidence.to_spots(measurement.content)
        self.n_measurements, self._latest = self.n_measurements + 1, None

    def features(self, window: Region) -> evidence.Floats:
        if self._latest is None or self._latest[0] != window:
            order = self._order[window]
            seen = order >= 0
            used = order[seen]
            features = evidence.frame_features(
                len(order), order.shape[1], self.grid.cell, self.whole
            )
            features[seen, evidence.FRAME_FEATURES :] = evidence.cell_features(
                self._outcomes[used], self._spots[:, used], self._has_content[used]
            )
            self._latest = window, features
        return self._latest[1]

    def _make_room(self) -> None:
        if len(self._visits) == len(self._outcomes):
            more = (0, max(len(self._visits), 64))
            self._outcomes = np.pad(self._outcomes, more)
            self._has_content = np.pad(self._has_content, more)
            self._spots = np.pad(self._spots, ((0, 0), more, (0, 0)))


class TiledNetwork:
    """A grid of more than `WHOLE_SIDE` cells a side is cut into tiles.

    Each is forecast from the measurements within `MARGIN` of it, and only when it is read after
    one of those has changed.
    """

    def __init__(self, seen: Evidence, weights: Arrays) -> None:
        self.seen, self.grid, self.net = seen, seen.grid, Predictor(weights)
        self.side, self.n_measurements = WHOLE_SIDE if seen.whole else TILE, 0
        self._logits = np.zeros((3, *self.grid.map_shape), np.float32)
        self._fresh = np.zeros([-(-side // self.side) for side in self.grid.map_shape], bool)

    def update(self, measurement: Measurement) -> Ints | None:
        self.n_measurements += 1
        if self.seen.n_measurements < self.n_measurements:  # Several networks share it.
            self.seen.update(measurement)
        rows, cols = (
            slice(max(at - MARGIN, 0) // self.side, (at + MARGIN) // self.side + 1)
            for at in divmod(measurement.cell.index, self.grid.cols)
        )
        self._fresh[rows, cols] = False
        return None if self.seen.whole else self.grid.within(self._cells((rows, cols)))

    def predict(self, index: Index) -> Forecast:
        for row, col in self._stale_tiles(index):
            self._run(np.s_[row : row + 1, col : col + 1])
        logits = self._logits.reshape(3, -1)[:, index]
        return Forecast(logits[0], logits)

    def _stale_tiles(self, index: Index) -> list[tuple[int, int]]:
        if self.seen.whole:
            return [] if self._fresh[0, 0] else [(0, 0)]
        rows, cols = np.divmod(indices(index, self.grid.size), self.grid.cols)
        across = self._fresh.shape[1]
        tiles = rows // self.side * across + cols // self.side
        return [
            divmod(tile, across) for tile in np.unique(tiles[~self._fresh.flat[tiles]]).tolist()
        ]

    def _cells(self, tiles: Region, margin: int = 0) -> Region:
        rows, cols = (
            slice(
                max(span.start * self.side - margin, 0), min(span.stop * self.side + margin, size)
            )
            for span, size in zip(tiles, self.grid.map_shape, strict=True)
        )
        return rows, cols

    def _run(self, tile: Region) -> None:
        kept, window = self._cells(tile), self._cells(tile, MARGIN)
        rows, cols = (
            slice(k.start - w.start, k.stop - w.start) for k, w in zip(kept, window, strict=True)
        )
        logits: Floats = self.net(self.seen.features(window))
        self._logits[:, *kept], self._fresh[tile] = logits[rows, cols].transpose(2, 0, 1), True
