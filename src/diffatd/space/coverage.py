"""How much of each cell a track sweeps. Points are (row, col), in cells from the grid's corner."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.space.grid import Grid

NARROW = 2  # A sweep of up to so many cells reaches no neighbour's centre.
CHUNK = 2**15  # Pieces at a time, which then stay in the processor's cache.


class Track(NamedTuple):
    points: Floats
    """A row of NaN breaks the line."""
    stamps: Floats
    """When each point was logged, in seconds since 1970, or NaN."""
    name: str | None
    """Of its file."""

    def legs(self) -> tuple[Floats, Floats, Floats]:
        """The starts, ends and stamps of those that have a length."""
        starts, ends = self.points[:-1], self.points[1:]
        some = abs(ends - starts).sum(1) > 0
        return starts[some], ends[some], (self.stamps[:-1] + self.stamps[1:])[some] / 2


class Patch(NamedTuple):
    """A polygon on the grid."""

    index: Ints  # type: ignore[assignment]
    shares: Floats
    """How much of each of those cells it covers."""
    outline: Floats
    """Its rings, with a row of NaN after each."""


def extent(grid: Grid) -> Floats:
    """In cells. The last row and column may be less than whole."""
    return np.divide(grid.shape[:2], grid.cell)


def aspect(grid: Grid) -> float:
    """A cell's height over its width."""
    tall, wide = grid.metres or grid.cell
    return tall / wide


def lengths(grid: Grid, starts: Floats, ends: Floats) -> Floats:
    """Of some legs, in cell widths."""
    return np.hypot(*((ends - starts) * (aspect(grid), 1)).T)


def areas(grid: Grid, index: Ints) -> Floats:
    """Of some cells, as shares of a whole one."""
    return (extent(grid) - grid.coordinates(index)).clip(max=1).prod(1)


def coverage(grid: Grid, starts: Floats, ends: Floats, width: float) -> tuple[Ints, Floats]:
    """The cells that some legs sweep, and for each, width x length / area (Koopman, 1946).

    The width is in cell widths. A wide sweep is shared among parallel lines, at most a cell apart.
    """
    length, tall = lengths(grid, starts, ends), aspect(grid)
    across = width / min(tall, 1)
    count = math.ceil(across) if across > NARROW else 1
    aside = (ends - starts)[:, ::-1] * (1 / tall, -tall) / length[:, None]
    swept = np.zeros(grid.size)
    for offset in ((np.arange(count) + 0.5) / count - 0.5) * width:
        for index, part in _pieces(grid, starts + offset * aside, ends + offset * aside, length):
            np.add.at(swept, index, part)
    index = np.flatnonzero(swept > 1e-9)
    return index, swept[index] * (width / count) / (tall * areas(grid, index))


def _pieces(
    grid: Grid, starts: Floats, ends: Floats, length: Floats
) -> Iterator[tuple[Ints, Floats]]:
    """Cells, and the length in each. In one step along its main axis, a leg meets at most two."""
    starts, ends, length = _on_grid(extent(grid), starts, ends, length)
    main = abs(ends - starts).argmax(1)
    for axis, strides in enumerate([(grid.cols, 1), (1, grid.cols)]):
        (a, u), (b, v) = (p[main == axis][:, [axis, 1 - axis]].T for p in (starts, ends))
        low, high, slope = np.minimum(a, b), np.maximum(a, b), (v - u) / (b - a)
        rate, counts = length[main == axis] / (high - low), (np.ceil(high) - low // 1).astype(int)
        chunks = np.flatnonzero(np.diff(np.cumsum(counts) // CHUNK)) + 1
        for some in np.split(np.arange(len(counts)), chunks):
            own = counts[some]
            leg = np.repeat(some, own)
            step = np.arange(len(leg)) + np.repeat(low[some] // 1 - np.cumsum(own) + own, own)
            enters, leaves = np.maximum(low[leg], step), np.minimum(high[leg], step + 1)
            rise = slope[leg] * (leaves - enters)
            least = u[leg] + slope[leg] * (enters - a[leg]) + np.minimum(rise, 0)
            last, whole = grid.map_shape[1 - axis] - 1, rate[leg] * (leaves - enters)
            first = np.floor(least).clip(0, last)
            over = whole * ((least + abs(rise) - first - 1) / (abs(rise) + 1e-300)).clip(0, 1)
            index = (step * strides[0] + first * strides[1]).astype(np.intp)
            yield index, whole - over
            yield index + strides[1] * (first < last), over


def _on_grid(
    size: Floats, starts: Floats, ends: Floats, length: Floats
) -> tuple[Floats, Floats, Floats]:
    """Those parts of the legs that lie on it (Liang and Barsky, 1984)."""
    way = ends - starts
    within = (starts >= 0) & (starts <= size)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        edges = np.sort([-starts / way, (size - starts) / way], axis=0)
    enters = np.where(way == 0, ~within, edges[0]).max(1, initial=0)
    leaves = np.where(way == 0, within, edges[1]).min(1, initial=1)
    on = (leaves - enters) * length > 1e-9
    a, b = ((starts[on] + at[on, None] * way[on]).clip(0, size) for at in (enters, leaves))
    return a, b, (length * (leaves - enters))[on]
