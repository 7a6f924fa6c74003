"""Where a search stands: the sum of its events."""

import numpy as np

from diffatd.events import Event, Measurement
from diffatd.grid import Cell, Grid


class Ledger:
    def __init__(self, grid: Grid, budget: int) -> None:
        self.budgets = [budget]
        self.events: list[Event] = []
        self.measurements: list[Measurement] = []
        self.measured: dict[Cell, Measurement] = {}
        self.pending: list[Cell] = []
        self.free = np.ones((grid.rows, grid.cols), bool)

    @property
    def budget(self) -> int:
        return self.budgets[-1]

    def apply(self, event: Event) -> None:
        self.events.append(event)
        self.free[event.cell.row, event.cell.col] = False
        if event.measurement is None:
            self.pending.append(event.cell)
        else:
            self.pending = [cell for cell in self.pending if cell != event.cell]
            self.measurements.append(event.measurement)
            self.measured[event.cell] = event.measurement
