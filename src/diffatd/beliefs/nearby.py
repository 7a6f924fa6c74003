"""What the measurements near each cell say, with no model."""

from collections.abc import Sequence

import numpy as np

from diffatd.events import Measurement
from diffatd.grid import Cell
from diffatd.state import SearchState

Region = tuple[slice, slice]
EXACT_CELLS = 4096  # On a larger grid, models look only near each cell.


def around(cell: Cell, radius: int, rows: int, cols: int) -> Region:
    """The cells within `radius` rows and columns of `cell`, as far as the grid goes."""
    return (
        slice(max(cell.row - radius, 0), min(cell.row + radius + 1, rows)),
        slice(max(cell.col - radius, 0), min(cell.col + radius + 1, cols)),
    )


class Gaps:
    """`distance` from each cell to the nearest measured one, in cells. It is 0 before any is."""

    def __init__(self, state: SearchState) -> None:
        self.distance = np.zeros((state.grid.rows, state.grid.cols), np.float32)
        self.told = self.reach = 0

    def update(self, measurement: Measurement) -> None:
        if not self.told:
            self.reach = sum(self.distance.shape)
            self.distance.fill(self.reach)
        self._shorten(measurement.cell)
        self.told += 1
        if self.told % 16 == 0:
            self.reach = int(self.distance.max()) + 1

    def _shorten(self, cell: Cell) -> None:
        """No cell beyond the widest gap can be brought nearer, so those are left alone."""
        rows, cols = around(cell, self.reach, *self.distance.shape)
        down = np.arange(rows.start - cell.row, rows.stop - cell.row, dtype=np.float32)
        across = np.arange(cols.start - cell.col, cols.stop - cell.col, dtype=np.float32)
        near = self.distance[rows, cols]
        np.minimum(near, np.sqrt(down[:, None] ** 2 + across**2), out=near)


class Crowding:
    """How near each cell is to a pending one, whose outcome will soon say much the same."""

    def __init__(self, state: SearchState) -> None:
        self._cells: Sequence[Cell] = ()
        self._distance = np.empty(state.free.shape, np.float32)

    def update(self, measurement: Measurement) -> None:
        pass

    def distance(self, pending: Sequence[Cell]) -> np.ndarray:
        """To the nearest of `pending`. A batch grows by one cell at a time, which is quick."""
        if not self._cells or pending[: len(self._cells)] != self._cells:
            self._cells = ()
            self._distance.fill(np.inf)
        down, across = (np.arange(self._distance.shape[n], dtype=np.float32) for n in (0, 1))
        for cell in pending[len(self._cells) :]:
            squares = np.square(down - cell.row)[:, None] + np.square(across - cell.col)
            np.minimum(self._distance, squares, out=self._distance)
        self._cells = pending
        return np.sqrt(self._distance)


def gaps(state: SearchState) -> np.ndarray:
    """A new map of the distance to the nearest cell that is measured or pending."""
    measured = state.belief(Gaps)
    if not state.pending:
        return measured.distance.copy()
    pending = state.belief(Crowding).distance(state.pending)
    return np.minimum(measured.distance, pending) if measured.told else pending


def overlap(state: SearchState, radius: float) -> np.ndarray | float:
    """1 at a pending cell, falling as a Gaussian of this radius to 0."""
    if not state.pending:
        return 0.0
    distance = state.belief(Crowding).distance(state.pending)
    return np.exp(-0.5 * np.square(np.minimum(distance / radius, 9)))


class Neighbours:
    """`mean` outcome of each cell's eight measured neighbours, shrunk towards a guess."""

    GUESS, GUESS_WEIGHT = 0.1, 0.5
    WEIGHTS = np.array([[0.4, 0.9, 0.4], [0.9, 0, 0.9], [0.4, 0.9, 0.4]])

    def __init__(self, state: SearchState) -> None:
        padded = (state.grid.rows + 2, state.grid.cols + 2)
        self._weight = np.full(padded, self.GUESS_WEIGHT, np.float32)
        self._mean = np.full(padded, self.GUESS, np.float32)
        self.mean = self._mean[1:-1, 1:-1]

    def update(self, measurement: Measurement) -> None:
        row, col = measurement.cell
        near = np.s_[row : row + 3, col : col + 3]
        self._weight[near] += self.WEIGHTS
        step = self.WEIGHTS / self._weight[near]
        self._mean[near] += step * (measurement.outcome - self._mean[near])
