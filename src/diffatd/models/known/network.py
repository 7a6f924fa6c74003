"""A U-Net's forecast from the measured cells and their pixels, tile by tile.

A grid of up to `WHOLE_SIDE` cells a side is one tile. A tile is forecast only when it is read. One
more blank in a row, or one more full cell of the same object, is no news, and may wait a little.
"""

from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from itertools import product

import numpy as np
from scipy.special import expit, logit

from diffatd.base.arrays import Floats, Ints, distinct
from diffatd.base.packing import Arrays
from diffatd.campaign.events import Measurement
from diffatd.models.priors import evidence
from diffatd.models.priors.predictor import DISCOVERY_CAP, WINDOW, Predictor
from diffatd.models.tuning import TUNING, Tuning
from diffatd.space.grid import Grid

WHOLE_SIDE, TILE = 40, 20
MARGIN = (WINDOW - TILE) // 2
REACH = 2  # A measurement further outside a tile waits to be shown until the tile next changes.
FEW_TILES = 64  # With more, the network does not run on a tile that has no find.


class Network:
    """Outcomes are from 0 to 1. Of a cell's visits, it is shown the first."""

    def __init__(self, grid: Grid, weights: Arrays, tuning: Tuning = TUNING) -> None:
        self.grid, self.net, self.tuning = grid, Predictor(weights), tuning
        self.whole = max(grid.map_shape) <= WHOLE_SIDE
        self.side = WHOLE_SIDE if self.whole else TILE
        self._down, self._across = (-(-length // self.side) for length in grid.map_shape)
        self._told, self._spots = list[Measurement](), dict[int, Floats]()
        self._order = np.zeros(grid.map_shape, np.int32)  # Of the first visits, from 1.
        self._changes = defaultdict[int, list[int]](lambda: [0])
        """For each tile, how many measurements there were at each time that it changed."""
        self._maps = np.zeros((2, *grid.map_shape), np.float16)
        self._shown, self._due = np.zeros((2, self._down * self._across), int) - [[1], [0]]
        """How many measurements each tile's map rests on, and should."""
        self._past: dict[int, float] = {}
        self._waiting: list[tuple[int, int]] = []
        """The measured cells that no tile is due to be shown yet."""

    def update(self, measurement: Measurement) -> None:
        place = divmod(index := measurement.cell.index, self.grid.cols)
        if self._shown[tile := int(self._tile(index))] == self._due[tile]:
            self._past.setdefault(len(self._told), float(self._maps[0][place]))
        news = self._is_news(measurement.outcome, *place)
        self._told.append(measurement)
        if not self._order[place]:
            self._order[place] = len(self._told)
            self._waiting.append(place)
        if news or len(self._waiting) > self.tuning.patience:
            for tile in {tile for place in self._waiting for tile in self._tiles_near(place)}:
                self._changes[tile].append(len(self._told))
                self._due[tile] = len(self._told)
            self._waiting = []

    def logit(self, index: Ints) -> Floats:
        return self._read(0, index) + np.log(self._unspoilt(index))

    def leads(self, index: Ints) -> Floats:
        """The further target that each unit of target found here would lead to."""
        return self._read(1, index)

    def _is_news(self, outcome: float, row: int, col: int) -> bool:
        if not (self._told and self._told[-1].outcome == outcome and outcome in (0, 1)):
            return True
        around = self._order[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2]
        return outcome == 1 and not any(self._told[n - 1].outcome for n in around[around > 0])

    def _unspoilt(self, index: Ints) -> Floats | float:
        """The share of the odds that is left, beside the blanks that the network has yet to see."""
        if not self._waiting or self._told[-1].outcome:
            return 1.0
        (rows, cols), (down, across) = np.divmod(index, self.grid.cols), np.array(self._waiting).T
        squares = ((rows - down[:, None]) ** 2 + (cols - across[:, None]) ** 2).min(0) + 0.1
        return 1 - 0.5 ** (squares / self.tuning.blank_reach**2)

    def _tiles_near(self, place: tuple[int, int]) -> list[int]:
        spans = (
            range(max(at - REACH, 0) // self.side, min((at + REACH) // self.side + 1, most))
            for at, most in zip(place, (self._down, self._across), strict=True)
        )
        return [down * self._across + across for down, across in product(*spans)]

    def past(self, number: int) -> float:
        """What it said of a measurement's cell just before it."""
        if number not in self._past:
            index = self._told[number].cell.index
            changes = self._changes[tile := int(self._tile(index))]
            self._run(tile, changes[bisect_right(changes, number) - 1])
            self._past[number] = float(self._maps[0].flat[index])
        return self._past[number]

    def save(self) -> Arrays:
        return {"past": np.array(list(self._past.items())).reshape(-1, 2)}

    def load(self, arrays: Arrays) -> None:
        self._past = {int(number): logit for number, logit in arrays["past"].tolist()}

    def _tile(self, index: Ints | int) -> Ints:
        rows, cols = np.divmod(index, self.grid.cols)
        return rows // self.side * self._across + cols // self.side

    def _read(self, which: int, index: Ints) -> Floats:
        tiles = np.zeros(1, int) if self.whole else self._tile(index)
        for tile in distinct(tiles[self._shown[tiles] != self._due[tiles]]).tolist():
            self._run(tile, self._due[tile])
        return self._maps[which].take(index).astype(np.float32)

    def _run(self, tile: int, count: int) -> None:
        top, left = (self.side * at for at in divmod(int(tile), self._across))
        above, before = min(top, MARGIN), min(left, MARGIN)
        rows, cols = slice(top, top + self.side), slice(left, left + self.side)
        order = self._order[top - above : rows.stop + MARGIN, left - before : cols.stop + MARGIN]
        seen = (order > 0) & (order <= count)
        numbers = (order[seen] - 1).tolist()
        outcomes = np.array([self._told[number].outcome for number in numbers], np.float32)
        maps, self._shown[tile] = self._maps[:, rows, cols], count
        if not (self.whole or outcomes.any() or (numbers and len(self._due) <= FEW_TILES)):
            maps[0], maps[1] = self._blank[0] - np.log1p(len(numbers)), self._blank[1]
            return
        features = evidence.frame_features(len(seen), seen.shape[1], self.grid.cell, self.whole)
        if numbers:
            pictured = np.array([self._told[number].content is not None for number in numbers])
            spots = np.array(list(map(self._spots_of, numbers))).swapaxes(0, 1)
            cells = evidence.cell_features(outcomes, spots, pictured)
            features[seen, evidence.FRAME_FEATURES :] = cells
        maps[:] = self._forecast(features)[
            :, above : above + self.side, before : before + self.side
        ]

    def _forecast(self, features: Floats) -> Floats:
        """(2, rows, cols): the logit and the leads."""
        logits = self.net(features)
        mean, discovery = logits[..., 0].clip(-12, 12), logits[..., 2]
        return np.array([mean, DISCOVERY_CAP * np.minimum(expit(discovery) / expit(mean), 4)])

    @cached_property
    def _blank(self) -> Floats:
        """What stands for it in a tile of which little is known: the mean over an unseen grid."""
        features = evidence.frame_features(WHOLE_SIDE, WHOLE_SIDE, self.grid.cell, whole=True)
        said, leads = self._forecast(features)
        return np.array([logit(expit(said).mean()), leads.mean()])

    def _spots_of(self, number: int) -> Floats:
        if number not in self._spots:
            content, blank = self._told[number].content, np.zeros((1, 1, self.grid.shape[2]))
            self._spots[number] = evidence.to_spots(blank if content is None else content)
        return self._spots[number]
