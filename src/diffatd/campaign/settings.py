"""What is fixed when a search is made, and what that allows a measurement to be."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.errors import InputError, amount, naming, text, whole_number
from diffatd.events import Measurement
from diffatd.grid import Cell, CellLike, Grid, to_numpy
from diffatd.place import Place

MAX_BUDGET = 1_000_000
MAX_COUNT = 1e15
KEYS = {"repeat", *(field.name for field in fields(Measurement))}

Rows = Iterable[Mapping[str, Any] | Measurement] | Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Settings:
    grid: Grid
    budget: int
    """Before any extension."""
    seed: int
    outcomes: str
    """`"share"` or `"count"`."""
    dtype: str | None
    """That of the prior's images, if there is a prior."""
    policy: dict[str, Any]
    """Its name and options."""
    needs_content: bool
    travel: float | None
    """None if the search has no costs at all."""
    cost_budget: float | None
    starts: list[tuple[str | None, int, int]]
    """Team, row and column."""
    opening: int = 0
    """How many events belong to making the search. They cannot be undone."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Settings":
        shape, cell, place = (data["grid"][name] for name in ("shape", "cell", "place"))
        if place:
            metres = place["metres"] and tuple(place["metres"])
            place = Place(tuple(place["transform"]), place["crs"], metres, place["middle"])
        return replace(cls(**data), grid=Grid(shape, cell, place))

    def measurement(
        self,
        cell: CellLike,
        outcome: Any,
        content: ArrayLike | None = None,
        cost: float | None = None,
        team: str | None = None,
        note: str | None = None,
    ) -> Measurement:
        """Check what a user tells, and keep a copy of it."""
        cell = self.grid.at(cell)
        if content is None and self.needs_content:
            raise InputError(
                f"This policy learns from pixels, so give the content of cell {cell} too, or use "
                "a policy that needs none, such as 'auto'."
            )
        pixels = None if content is None else self._content(cell, content)
        cost = None if cost is None else amount("cost", cost)
        outcome = self._outcome(cell, outcome)
        return Measurement(cell, outcome, pixels, cost, text("team", team), text("note", note))

    def rows(self, rows: Rows) -> dict[str, tuple[Measurement, bool]]:
        """`tell_many`'s rows, checked, each by its name and with its `repeat`."""
        numbered = ((f"Row {number}", row) for number, row in enumerate(rows, 1))
        checked = {}
        for name, row in rows.items() if isinstance(rows, Mapping) else numbered:
            with naming(f"Nothing was recorded. {name}"):
                given = vars(row) if isinstance(row, Measurement) else row
                if not isinstance(given, Mapping) or not {"cell", "outcome"} <= set(given) <= KEYS:
                    raise InputError(f"Give cell and outcome, and only keys in {sorted(KEYS)}.")
                given = dict(given)
                repeat = bool(given.pop("repeat", False))
                checked[name] = self.measurement(**given), repeat
        return checked

    def _outcome(self, cell: Cell, outcome: Any) -> float:
        value = outcome.item() if np.prod(getattr(outcome, "shape", 0)) == 1 else outcome
        counts = self.outcomes == "count"
        if isinstance(value, Real) and 0 <= value <= (MAX_COUNT if counts else 1):  # type: ignore[operator]
            return float(value)
        if shape := tuple(getattr(value, "shape", ())):
            raise InputError(
                f"The outcome for cell {cell} has shape {shape}; give one number, such as the "
                "mean of the cell's mask."
            )
        expected = (
            f"a count between 0 and {MAX_COUNT:g}; give how much target the cell holds"
            if counts
            else "a share between 0 and 1; give 35% as 0.35, or for counts make the search with "
            "`outcomes` set to count (--outcomes count)"
        )
        failed = value is None or value != value
        remedy = " If the measurement failed, release or exclude the cell." * failed
        raise InputError(f"Outcome {value!r:.40} for cell {cell} is not {expected}.{remedy}")

    def _content(self, cell: Cell, content: ArrayLike) -> NDArray[Any]:
        rows, cols = cell.window
        shape = (rows.stop - rows.start, cols.stop - cols.start, self.grid.shape[2])
        subject = f"The content of cell {cell}"
        try:
            # A copy, since a view would keep the whole scene alive and within a policy's reach.
            pixels = to_numpy(content).copy()
        except ValueError:
            pixels = np.array(None)
        if pixels.dtype.kind not in "buif" or np.ma.is_masked(content):
            raise InputError(f"{subject} is not a full array of numbers; give its pixels.")
        if [n for n in pixels.shape if n != 1] != [n for n in shape if n != 1]:
            raise InputError(
                f"{subject} has shape {pixels.shape}, but the cell is {shape[0]}x{shape[1]} pixels "
                f"with {shape[2]} channel(s); give scene[cell.window]."
            )
        if not np.isfinite(pixels).all():
            raise InputError(f"{subject} holds NaN or infinity; fill the gaps or measure it again.")
        if self.dtype and not _same_units(pixels, np.dtype(self.dtype)):
            raise InputError(
                f"{subject} is {pixels.dtype.name} but the prior was fitted on {self.dtype} "
                "images; convert it to their dtype and units."
            )
        pixels = pixels.reshape(shape)
        pixels.flags.writeable = False
        return pixels


def check_budget(budget: int, grid: Grid, revisits: int = 0) -> int:
    budget = whole_number("budget", budget)
    if budget > grid.size + revisits:
        raise InputError(
            f"A budget of {budget:,} is more than the grid's {grid.size:,} cells; lower it, or "
            "use smaller cells."
        )
    if budget > MAX_BUDGET:
        raise InputError(f"A budget of {budget:,} is over the limit of {MAX_BUDGET:,}; lower it.")
    return budget


def start_points(
    start: CellLike | Mapping[str, CellLike] | None, grid: Grid
) -> list[tuple[str | None, int, int]]:
    named: Any = start if isinstance(start, Mapping) else {} if start is None else {None: start}
    cells = {text("team", team): grid.at(place) for team, place in named.items()}
    return [(team, cell.row, cell.col) for team, cell in cells.items()]


def _same_units(pixels: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """A change of dtype usually means a change of scale, as from 0-255 to 0-1."""
    if pixels.dtype == np.int64 and dtype.kind in "ui":  # What a list of whole numbers becomes.
        return bool((pixels.astype(dtype) == pixels).all())
    return pixels.dtype.name == dtype.name or pixels.dtype.kind == dtype.kind == "f"
