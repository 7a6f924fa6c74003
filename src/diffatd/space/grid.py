"""The grid that hides a scene, and its cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats, Index, Ints
from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError
from diffatd.space.place import Place
from diffatd.space.stage import Stage

MAX_CELLS = 2**24


@dataclass(frozen=True)
class Cell:
    """A place on the grid, counted from 0. `scene[cell.window]` is its pixels."""

    row: int
    col: int
    window: tuple[slice, slice] = field(compare=False, repr=False)
    index: int = field(compare=False, repr=False)
    """`row * cols + col`: its place in a flattened map."""
    position: tuple[float, float] | None = field(default=None, compare=False, repr=False)
    """The x and y of its centre, if the grid has a `Stage`."""
    visit: int | None = field(default=None, compare=False, repr=False)
    """If visits can miss and it came from `ask`, which visit is asked for. `tell` reads it."""

    def __iter__(self) -> Iterator[int]:
        return iter((self.row, self.col))

    def __str__(self) -> str:
        return f"({self.row}, {self.col})"


CellLike = Cell | tuple[int, int]
Region = tuple[slice, slice]


@dataclass(frozen=True, init=False)
class Grid:
    """Cells of `cell` pixels over a scene of `shape`. The last row and column may be smaller."""

    shape: tuple[int, int, int]
    """Height and width in pixels, and channels."""
    cell: tuple[int, int]
    place: Place | None
    """Where it lies on a map. `scene_grid` and `area_grid` give grids that have one."""
    stage: Stage | None
    """Where it lies under an instrument. With one, `cell` may be a length such as `"2um"`."""

    spacing: ClassVar[float] = 1
    noun: ClassVar[str] = "cell"
    layer_noun: ClassVar[str] = "layer"
    has_ground: ClassVar[bool] = True

    def __init__(
        self,
        shape: Sequence[int],
        cell: int | Sequence[int] | str = 1,
        place: Place | None = None,
        stage: Stage | None = None,
    ) -> None:
        if np.ndim(shape) != 1 or len(shape) not in (2, 3):
            raise InputError(
                f"shape must be (height, width) or (height, width, channels), not {shape!r}."
            )
        if stage is not None and (not isinstance(stage, Stage) or (place and place.crs)):
            raise InputError("stage must be a Stage, and is for a grid that is not on the Earth.")
        if isinstance(cell, str):
            if stage is None:
                raise InputError(
                    f"A cell of {cell:.40} needs the size of a pixel; give Grid(shape, cell, "
                    "stage=Stage(pixel)), or the cell in pixels."
                )
            cell = stage.pixels(cell)
        sides: Any = cell if np.ndim(cell) else (cell, cell)
        if len(sides) != 2:
            raise InputError(f"cell must be one number of pixels or two, not {cell!r}.")
        shape = tuple(whole_number("Each side of shape", side) for side in (*shape, 1)[:3])
        cell = tuple(whole_number("cell", side) for side in sides)
        object.__setattr__(self, "shape", shape)
        object.__setattr__(self, "cell", (min(cell[0], shape[0]), min(cell[1], shape[1])))
        object.__setattr__(self, "place", place)
        object.__setattr__(self, "stage", stage)
        if self.size > MAX_CELLS:
            raise InputError(
                f"The grid would have {self.size:,} cells, and the limit is {MAX_CELLS:,}; "
                "use larger cells, or search a part of the scene."
            )

    @cached_property
    def rows(self) -> int:
        return -(-self.shape[0] // self.cell[0])

    @cached_property
    def cols(self) -> int:
        return -(-self.shape[1] // self.cell[1])

    @cached_property
    def size(self) -> int:
        """The number of cells."""
        return self.rows * self.cols

    @property
    def map_shape(self) -> tuple[int, int]:
        """(rows, cols)."""
        return self.rows, self.cols

    def at(self, cell: CellLike) -> Cell:
        """The cell at `(row, col)`. One off the grid is refused."""
        try:
            row, col = cell
            row, col = whole_number("A row", row, least=0), whole_number("A column", col, least=0)
        except (TypeError, ValueError):
            row = col = MAX_CELLS
        if row >= self.rows or col >= self.cols:
            raise InputError(
                f"Cell {cell} is not on the grid; give a row from 0 to {self.rows - 1} and a "
                f"column from 0 to {self.cols - 1}."
            )
        return self.from_index(row * self.cols + col)

    def from_index(self, index: int) -> Cell:
        row, col = divmod(index, self.cols)
        (height, width), (bottom, right, _) = self.cell, self.shape
        rows = slice(row * height, min((row + 1) * height, bottom))
        cols = slice(col * width, min((col + 1) * width, right))
        middle = (rows.start + rows.stop) / 2, (cols.start + cols.stop) / 2
        return Cell(
            row, col, (rows, cols), index, self.stage.position(*middle) if self.stage else None
        )

    def describe(self, cell: Cell) -> dict[str, Any]:
        row: dict[str, Any] = {"row": cell.row, "col": cell.col}
        if self.on_earth:
            row["lon"], row["lat"] = (round(degrees, 7) for degrees in self.lonlat(cell))
        elif cell.position:
            row["x"], row["y"] = cell.position
        return row

    def key(self, cell: Cell) -> tuple[int, int]:
        return cell.row, cell.col

    def extent(self) -> dict[str, int]:
        return {"rows": self.rows, "cols": self.cols}

    def own_features(self) -> None:
        return None

    def check_on_earth(self) -> None:
        earth_place(self)

    def coordinates(self, index: Ints) -> Floats:
        """The row and column of each, as (cells, 2)."""
        return np.stack(np.divmod(index, self.cols), axis=-1).astype(np.float64)

    def near(self, index: int, radius: float) -> Ints:
        """The cells within `radius` rows and columns of one, all by their `Cell.index`."""
        return self.within(around(self.from_index(index), int(radius), self.map_shape))

    def nearest(self, among: Ints) -> Ints:
        from scipy.ndimage import distance_transform_edt

        slots = np.full(self.map_shape, -1, np.int32)
        slots.flat[among] = np.arange(len(among))
        rows, cols = distance_transform_edt(slots < 0, return_distances=False, return_indices=True)
        return slots[rows, cols].ravel()

    def within(self, region: Region) -> Ints:
        rows, cols = region
        starts = np.arange(rows.start * self.cols, rows.stop * self.cols, self.cols)
        return (starts[:, None] + np.arange(cols.start, cols.stop)).ravel()

    @property
    def on_earth(self) -> bool:
        """Whether its cells have a longitude and latitude."""
        return bool(self.place and self.place.crs)

    def lonlat(self, cell: CellLike) -> tuple[float, float]:
        """The longitude and latitude of a cell's centre, in WGS 84 degrees."""
        row, col = ((side.start + side.stop) / 2 for side in self.at(cell).window)
        return earth_place(self).to_lonlat(row=row, col=col)

    def locate(
        self,
        *,
        lon: float | None = None,
        lat: float | None = None,
        x: float | None = None,
        y: float | None = None,
    ) -> Cell:
        """The cell that holds a point on the Earth, or on the stage. One off it is refused."""
        if lon is not None and lat is not None and x is None and y is None:
            return self._on_map(lon, lat)
        if x is None or y is None or lon is not None or lat is not None:
            raise InputError("Give a point as lon and lat, or as x and y.")
        if self.stage is None:
            raise InputError("This grid has no stage coordinates; give the row and the column.")
        (row, col), (height, width, _) = self.stage.pixel_at(x, y), self.shape
        if not (0 <= row < height and 0 <= col < width):
            (left, top), (right, bottom) = self.stage.origin, self.stage.position(height, width)
            raise InputError(
                f"x {x}, y {y} is off the grid, where x runs from {left:g} to {right:g} and y "
                f"from {top:g} to {bottom:g} {self.stage.unit}."
            )
        return self.at((int(row) // self.cell[0], int(col) // self.cell[1]))

    def _on_map(self, lon: float, lat: float) -> Cell:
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

    def distances(self, origin: int, index: Index, axes: Sequence[float] = ()) -> Floats:
        start, whole = self.from_index(origin), isinstance(index, slice)
        rows, cols = (
            np.ogrid[: self.rows, : self.cols]
            if isinstance(index, slice)
            else divmod(index, self.cols)
        )
        if axes:
            pixel = self.stage.pixel if self.stage else (1 / self.cell[1],) * 2
            wide, tall = np.multiply(axes, pixel) * self.cell[::-1]
            lengths = np.hypot(tall * (rows - start.row), wide * (cols - start.col))
        else:
            lengths = self.distance(start, rows, cols)
        return lengths.ravel()[index] if whole else lengths

    def means(self, pixels: NDArray[Any]) -> NDArray[np.float64]:
        """Average (height, width, ...) over each cell, giving (rows, cols, ...)."""
        sizes = (
            np.diff(np.arange(0, length, side), append=length)
            for length, side in zip(self.shape, self.cell, strict=False)
        )
        return self.sums(pixels) / np.outer(*sizes).reshape(
            *self.map_shape, *[1] * (pixels.ndim - 2)
        )

    def sums(self, pixels: NDArray[Any]) -> NDArray[np.float64]:
        for axis, side in enumerate(self.cell):
            pixels = np.add.reduceat(pixels, np.arange(0, self.shape[axis], side), axis, np.float64)
        return pixels


def around(cell: Cell, radius: int, shape: tuple[int, ...]) -> Region:
    """The cells within `radius` rows and columns of `cell`, as far as a map of `shape` goes."""
    return (
        slice(max(cell.row - radius, 0), min(cell.row + radius + 1, shape[0])),
        slice(max(cell.col - radius, 0), min(cell.col + radius + 1, shape[1])),
    )


def earth_place(grid: Grid) -> Place:
    """Its `place`, for a job that needs longitude and latitude."""
    if not (grid.place and grid.place.crs):
        raise InputError(
            "This grid has no longitude and latitude; make the search from an area, or from a "
            "GeoTIFF that has a coordinate system."
        )
    return grid.place


def check_channels_last(name: object, shape: Sequence[int], remedy: str) -> None:
    if len(shape) == 3 and shape[0] <= 4 and min(shape[1:]) > 16:
        raise InputError(
            f"{name} is {tuple(shape)}, so its channels seem to come first, and not last; {remedy}."
        )
