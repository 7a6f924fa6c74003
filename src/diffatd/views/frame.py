"""Where places lie on a map, and what its axes and its scale bar say."""

import math
from dataclasses import dataclass

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.space.grid import Grid
from diffatd.space.place import nearest_turn
from diffatd.space.sites import EARTH_KM, Sites
from diffatd.space.space import Space

KNOTS = 17  # Along each side. A projection is as good as straight between them.


@dataclass(frozen=True, eq=False)
class Frame:
    """A map is `width` by `height` steps from its top left corner. On a grid, a step is a cell."""

    width: float
    height: float
    aspect: float
    """A step's height over its width."""
    names: tuple[str, str]
    values: Floats
    """(2, KNOTS, KNOTS): what the two axes read at even points, from the top left."""
    step: float | None
    unit: str
    """A step's width, if that means anything."""


def grid_frame(grid: Grid) -> Frame:
    down, across = np.meshgrid(*(np.linspace(0, n, KNOTS) for n in grid.map_shape), indexing="ij")
    row, col = down * grid.cell[0], across * grid.cell[1]
    size, aspect = (grid.cols, grid.rows), grid.cell[0] / grid.cell[1]
    if grid.place and grid.metres:
        lon, lat = grid.place.to_lonlat(row=row, col=col)
        if np.isfinite([lon, lat]).all():  # A map of the whole Earth may have empty corners.
            values = np.array([np.unwrap(lon, period=360), lat])
            values[0] += nearest_turn(values[0, :, :1], values[0, 0, 0]) - values[0, :, :1]
            names, (tall, wide) = ("Longitude", "Latitude"), grid.metres
            return Frame(*size, tall / wide, names, values, wide, "m")
    if stage := grid.stage:
        (left, top), (wide, tall) = stage.origin, stage.pixel
        names, values = (f"x, {stage.unit}", f"y, {stage.unit}"), np.array([col * wide, row * tall])
        values += np.array([left, top])[:, None, None]
        step = abs(wide) * grid.cell[1]
        return Frame(*size, aspect * abs(tall / wide), names, values, step, stage.unit)
    return Frame(*size, aspect, ("Column", "Row"), np.array([across, down]) - 0.5, None, "")


class SiteMap:
    """Sites by their first two coordinates, with y upwards. A step is about a gap between them."""

    def __init__(self, sites: Sites) -> None:
        assert sites.positions is not None
        self._xy = np.pad(sites.positions, ((0, 0), (0, 1)))[:, :2].astype(float)
        if sites.on_earth:  # They may lie on both sides of 180 degrees.
            self._xy[:, 0] = nearest_turn(self._xy[:, 0], self._xy[0, 0])
        low, high = self._xy.min(0), self._xy.max(0)
        squeeze = max(math.cos(math.radians((low[1] + high[1]) / 2)), 0.1) if sites.on_earth else 1
        step = ((high - low) * [squeeze, 1]).max() / np.clip(math.sqrt(sites.size), 14, 200) or 1
        self._steps = np.array([step / squeeze, -step])
        self._corner = np.array([low[0], high[1]]) - self._steps
        width, height = ((high - low) / abs(self._steps) + 2).tolist()
        knots = np.array(np.meshgrid(np.linspace(0, width, KNOTS), np.linspace(0, height, KNOTS)))
        values = self._corner[:, None, None] + self._steps[:, None, None] * knots
        names = ("Longitude", "Latitude") if sites.on_earth else (*sites.axes, "")[:2]
        metres = 1000 * EARTH_KM * math.radians(step)
        scale = (metres, "m") if sites.on_earth else (step, "")
        self.frame = Frame(width, height, 1, (names[0], names[1]), values, *scale)

    def steps(self, index: Ints) -> Floats:
        """(places, 2): across and down."""
        return (self._xy[index] - self._corner) / self._steps


class Layout:
    """Of a space whose places have positions."""

    def __init__(self, space: Space) -> None:
        self._space, self._sites = space, SiteMap(space) if isinstance(space, Sites) else None
        self.frame = grid_frame(space) if isinstance(space, Grid) else self._sites.frame  # type: ignore[union-attr]

    def steps(self, index: Ints) -> Floats:
        """(places, 2): across and down, to each one's centre."""
        if self._sites:
            return self._sites.steps(index)
        return np.column_stack(np.divmod(index, self._space.map_shape[1])[::-1]) + 0.5


def scale_bar(frame: Frame) -> tuple[float, str] | None:
    """A round length of at most a quarter of the map's width: in steps, and in words."""
    if frame.step is None:
        return None
    power = 10.0 ** math.floor(math.log10(most := frame.step * frame.width / 4))
    length = power * max(n for n in (1, 2, 5) if n * power <= most * (1 + 1e-9))
    in_km = frame.unit == "m" and length >= 1000
    text = f"{length / 1000:g} km" if in_km else f"{length:g} {frame.unit}"
    return length / frame.step, text.strip()
