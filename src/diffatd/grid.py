"""The grid that hides a scene, and its cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.errors import InputError, whole_number
from diffatd.place import Place

MAX_CELLS = 2**24


@dataclass(frozen=True)
class Cell:
    """A place on the grid, counted from 0. `scene[cell.window]` is its pixels."""

    row: int
    col: int
    window: tuple[slice, slice] = field(compare=False, repr=False)

    def __iter__(self) -> Iterator[int]:
        return iter((self.row, self.col))

    def __str__(self) -> str:
        return f"({self.row}, {self.col})"


CellLike = Cell | tuple[int, int]


@dataclass(frozen=True, init=False)
class Grid:
    """Cells of `cell` pixels over a scene of `shape`. The last row and column may be smaller."""

    shape: tuple[int, int, int]
    """Height and width in pixels, and channels."""
    cell: tuple[int, int]
    place: Place | None
    """Where it lies on a map. `scene_grid` and `area_grid` give grids that have one."""

    def __init__(
        self, shape: Sequence[int], cell: int | Sequence[int] = 1, place: Place | None = None
    ) -> None:
        if np.ndim(shape) != 1 or len(shape) not in (2, 3):
            raise InputError(
                f"shape must be (height, width) or (height, width, channels), not {shape!r}."
            )
        sides: Any = cell if np.ndim(cell) else (cell, cell)
        if len(sides) != 2:
            raise InputError(f"cell must be one number of pixels or two, not {cell!r}.")
        shape = tuple(whole_number("Each side of shape", side) for side in (*shape, 1)[:3])
        cell = tuple(whole_number("cell", side) for side in sides)
        object.__setattr__(self, "shape", shape)
        object.__setattr__(self, "cell", (min(cell[0], shape[0]), min(cell[1], shape[1])))
        object.__setattr__(self, "place", place)
        if self.size > MAX_CELLS:
            raise InputError(
                f"The grid would have {self.size:,} cells, and the limit is {MAX_CELLS:,}; "
                "use larger cells, or search a part of the scene."
            )

    @property
    def rows(self) -> int:
        return -(-self.shape[0] // self.cell[0])

    @property
    def cols(self) -> int:
        return -(-self.shape[1] // self.cell[1])

    @property
    def size(self) -> int:
        """The number of cells."""
        return self.rows * self.cols

    def at(self, cell: CellLike) -> Cell:
        """The cell at `(row, col)`. One off the grid is refused."""
        try:
            row, col = (whole_number("An index", index, least=0) for index in cell)
        except (TypeError, ValueError):
            row = col = MAX_CELLS
        if row >= self.rows or col >= self.cols:
            raise InputError(
                f"Cell {cell} is not on the grid; give a row from 0 to {self.rows - 1} and a "
                f"column from 0 to {self.cols - 1}."
            )
        (height, width), (bottom, right, _) = self.cell, self.shape
        rows = slice(row * height, min((row + 1) * height, bottom))
        return Cell(row, col, (rows, slice(col * width, min((col + 1) * width, right))))

    @property
    def on_earth(self) -> bool:
        """Whether its cells have a longitude and latitude."""
        return bool(self.place and self.place.crs)

    def lonlat(self, cell: CellLike) -> tuple[float, float]:
        """The longitude and latitude of a cell's centre, in WGS 84 degrees."""
        row, col = ((side.start + side.stop) / 2 for side in self.at(cell).window)
        return earth_place(self).to_lonlat(row=row, col=col)

    def locate(self, *, lon: float, lat: float) -> Cell:
        """The cell that holds a point. A point off the grid is refused."""
        place, (height, width, _) = earth_place(self), self.shape
        for swapped, (x, y) in enumerate([(lon, lat), (lat, lon)]):
            row, col = place.from_lonlat(lon=x, lat=y)
            if 0 <= row < height and 0 <= col < width:
                if not swapped:
                    return self.at((int(row) // self.cell[0], int(col) // self.cell[1]))
                raise InputError(
                    f"lon {lon}, lat {lat} is off the grid, but lon {lat}, lat {lon} is on it; "
                    "the two seem to be swapped."
                )
        x, y = place.to_lonlat(row=height / 2, col=width / 2)
        raise InputError(
            f"lon {lon}, lat {lat} is off the grid, whose middle is at lon {x:.4f}, lat {y:.4f}; "
            "give decimal degrees, negative for west and south."
        )

    @property
    def metres(self) -> tuple[float, float] | None:
        """A cell's height and width on the ground, in the middle of a grid that is on the Earth."""
        if not (self.place and self.place.metres):
            return None
        return self.cell[0] * self.place.metres[0], self.cell[1] * self.place.metres[1]

    def distance(self, origin: Cell, rows: Any, cols: Any) -> Any:
        """From `origin` to cells, in kilometres on the Earth, and otherwise in cell widths."""
        tall, wide = self.cell[0] / self.cell[1], 1.0
        if self.metres:
            tall, wide = np.divide(self.metres, 1000)
        return np.hypot(tall * (rows - origin.row), wide * (cols - origin.col))

    def means(self, pixels: NDArray[Any]) -> NDArray[np.float64]:
        """Average (height, width, ...) over each cell, giving (rows, cols, ...)."""
        result = pixels
        for axis, side in enumerate(self.cell):
            starts = np.arange(0, self.shape[axis], side)
            sums = np.add.reduceat(result, starts, axis=axis, dtype=np.float64)
            counts = np.diff(starts, append=self.shape[axis])
            result = sums / counts.reshape(-1, *[1] * (sums.ndim - axis - 1))
        return result


def earth_place(grid: Grid) -> Place:
    """Its `place`, for a job that needs longitude and latitude."""
    if not (grid.place and grid.place.crs):
        raise InputError(
            "This grid has no longitude and latitude; make the search from an area, or from a "
            "GeoTIFF that has a coordinate system."
        )
    return grid.place


def to_numpy(values: Any) -> NDArray[Any]:
    """Also from a torch tensor, wherever it is."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def check_channels_last(name: object, shape: Sequence[int], remedy: str) -> None:
    if len(shape) == 3 and shape[0] <= 4 and min(shape[1:]) > 16:
        raise InputError(
            f"{name} is {tuple(shape)}, so its channels seem to come first, and not last; {remedy}."
        )
