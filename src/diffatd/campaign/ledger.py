"""Where a search stands: the sum of its events. `actions` decides which are allowed."""

import copy
import math
from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from diffatd.events import Event, Measurement
from diffatd.grid import Cell, Grid


class Ledger:
    def __init__(self, grid: Grid, budget: int, cost_budget: float | None) -> None:
        self.grid, self.cost_budget = grid, cost_budget
        self.budgets = [budget]
        """The first budget, then the total after each extension."""
        self.events: list[Event] = []
        self.measurements: list[Measurement] = []
        self.visits: dict[Cell, tuple[Measurement, ...]] = {}
        self.pending: dict[Cell, Event] = {}
        """Each with the event that asked for it, oldest first."""
        self.withdrawn: dict[Cell, Event] = {}
        """Requests that an exclusion took back. Their sheet may still be in the field."""
        self.orders: dict[int, int] = {}
        """By event number, each request's place among its team's. Its waypoint keeps that."""
        self.asks = Counter[str | None]()
        self.excluded = np.zeros((grid.rows, grid.cols), bool)
        self.free = ~self.excluded
        self.spent = 0.0
        self.undoable: dict[int, tuple[list[Event], Measurement | None]] = {}
        """By event number, with the requests and the measurement that the event displaced."""
        self.rewritten = -1
        """The last event that changed the past, which no belief from before it survives."""

    @property
    def budget(self) -> int:
        return self.budgets[-1]

    @property
    def left(self) -> int:
        """Measurements that are neither made nor reserved."""
        return self.budget - len(self.measurements) - len(self.pending)

    @property
    def reserved(self) -> float:
        """The planned cost of the pending cells."""
        return math.fsum(ask.cost or 0 for ask in self.pending.values())

    @property
    def cost_left(self) -> float:
        if self.cost_budget is None:
            return math.inf
        return self.cost_budget - self.spent - self.reserved

    @property
    def found(self) -> float:
        return math.fsum(self.outcomes().values())

    def outcomes(self) -> dict[Cell, float]:
        """Each measured cell's outcome: the mean, if it was visited more than once."""
        told = defaultdict(list)
        for measurement in self.measurements:
            told[measurement.cell].append(measurement.outcome)
        return {cell: math.fsum(values) / len(values) for cell, values in told.items()}

    def teams(self) -> set[str]:
        """Every team that has asked or told."""
        return {team for event in self.events if (team := (event.measurement or event).team)}

    def copy(self) -> "Ledger":
        """To try events on, before any of them is recorded."""
        trial = copy.copy(self)
        vars(trial).update({name: copy.copy(value) for name, value in vars(self).items()})
        return trial

    def apply(self, event: Event) -> None:
        self.events.append(event)
        if event.undoes is not None:
            self._undo(self.events[event.undoes], *self.undoable.pop(event.undoes))
        elif event.kind == "asked":
            self.asks[event.team] += 1
            self.orders[event.number] = self.asks[event.team]
            self._hand_out(event)
        else:
            self.undoable[event.number] = self._change(event)
        if event.kind in ("amended", "undone"):
            self.rewritten = event.number

    def _change(self, event: Event) -> tuple[list[Event], Measurement | None]:
        if event.area is not None:
            return self._close(event.area, event.kind == "excluded"), None
        if event.cell is None:
            self._extend(event, 1)
            return [], None
        asked = [self.pending.pop(event.cell)] if event.cell in self.pending else []
        return asked, self._revise(event.cell, int(event.kind == "amended"), event.measurement)

    def _undo(self, event: Event, requests: list[Event], measurement: Measurement | None) -> None:
        if event.area is not None:
            self._close(event.area, event.kind == "included")
        elif event.cell is None:
            self._extend(event, -1)
        elif event.measurement:
            self._revise(event.cell, 1, measurement)
        for asked in requests:
            # Unless its cell, or its place in the budget, has gone to another request since.
            if asked.cell and self.left and self.free[asked.cell.row, asked.cell.col]:
                self._hand_out(asked)
        if requests:
            self.pending = dict(sorted(self.pending.items(), key=lambda item: item[1].number))

    def _hand_out(self, asked: Event) -> None:
        assert asked.cell is not None
        self.pending[asked.cell] = asked
        self.free[asked.cell.row, asked.cell.col] = False

    def _revise(self, cell: Cell, drop: int, new: Measurement | None) -> Measurement | None:
        """Drop the cell's latest visit if `drop` is 1, and put `new` in its place or at the end."""
        visits, index = self.visits.pop(cell, ()), len(self.measurements)
        old = visits[-1] if drop else None
        if old:
            index = next(n for n in reversed(range(index)) if self.measurements[n] is old)
        added = (new,) if new else ()
        self.measurements[index : index + drop] = added
        if visits := visits[: len(visits) - drop] + added:
            self.visits[cell] = visits
        self.spent += ((new and new.cost) or 0) - ((old and old.cost) or 0)
        self.free[cell.row, cell.col] = not (visits or self.excluded[cell.row, cell.col])
        return old

    def _close(self, area: NDArray[np.integer], closed: bool) -> list[Event]:
        """Returns the requests that this withdraws."""
        self.excluded.flat[area] = closed
        withdrawn = {
            c: self.pending.pop(c) for c in list(self.pending) if self.excluded[c.row, c.col]
        }
        self.withdrawn |= withdrawn
        self.free = ~self.excluded
        for cell in (*self.visits, *self.pending):
            self.free[cell.row, cell.col] = False
        return list(withdrawn.values())

    def _extend(self, event: Event, sign: int) -> None:
        if event.budget:
            longer = [*self.budgets, self.budget + event.budget]
            self.budgets = longer if sign > 0 else self.budgets[:-1]
        if event.cost and self.cost_budget is not None:
            self.cost_budget += sign * event.cost
