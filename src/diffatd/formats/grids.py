"""Grids that lie on a map: over a GeoTIFF, or over an area."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from diffatd.base.errors import InputError
from diffatd.base.extras import need
from diffatd.formats.polygons import MAX_COORDINATE, repaired, shapes_of
from diffatd.formats.scene import Scene
from diffatd.space.grid import Grid
from diffatd.space.place import LONLAT, Place, converter

METRES = {"m": 1, "km": 1000, "ft": 0.3048, "mi": 1609.344, "nmi": 1852}
MAX_DEGREES = 120  # Beyond this no flat map keeps distances even roughly.


def metres(size: str) -> float:
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(m|km|ft|mi|nmi)\s*", str(size).lower())
    if not match or not float(match[1]):
        raise InputError(f"{size!r} is not a length; write it with a unit, like 500m or 2.5km.")
    return float(match[1]) * METRES[match[2]]


def scene_grid(scene: Scene, cell: int | Sequence[int] | str = 1) -> Grid:
    """The grid over a scene. If it has a scale, `cell` may be a length, rounded to whole pixels."""
    if isinstance(cell, str) and not scene.stage:
        if not (scene.place and scene.place.metres):
            raise InputError(
                f"{scene.path} has no scale on the ground or a stage; give the cell in pixels, "
                "or the size of one with --pixel."
            )
        cell = [round(metres(cell) / side) for side in scene.place.metres]
        if not all(cell):
            raise InputError(
                f"The pixels of {scene.path} are {max(scene.place.metres):.4g} m across; choose a "
                "cell at least that large."
            )
    return Grid(scene.shape, cell, scene.place, scene.stage)


def area_grid(area: Sequence[float] | Any, cell: str) -> Grid:
    """Square cells of a length such as `"500m"`, on an equal-area map centred on the area.

    `area` is (west, south, east, north) in degrees, or GeoJSON or shapely polygons.
    """
    size, (lon, lat) = metres(cell), need("shapely").get_coordinates(outline(area)).T
    if np.abs(lat).max() > 90 or np.abs(lon).max() > 360:
        raise InputError(
            f"The area reaches longitude {max(lon, key=abs):g} and latitude {max(lat, key=abs):g}; "
            "give degrees, with longitude first."
        )
    lon = min(lon, lon % 360, key=np.ptp)  # The second is for an area across the date line.
    if max(np.ptp(lon), np.ptp(lat)) > MAX_DEGREES:
        raise InputError(
            f"The area spans more than {MAX_DEGREES} degrees; check that it is west, south, east, "
            "north, or search it in parts."
        )
    middle = f"+lon_0={(lon.min() + lon.max()) / 2:.6f} +lat_0={(lat.min() + lat.max()) / 2:.6f}"
    crs = f"+proj=laea {middle} +datum=WGS84 +units=m"
    x, y = converter(LONLAT, crs).transform(lon, lat)
    shape = [max(1, math.ceil(np.ptp(side) / size)) for side in (y, x)]
    left = float(x.min() + x.max() - shape[1] * size) / 2
    top = float(y.min() + y.max() + shape[0] * size) / 2
    return Grid(shape, 1, Place((size, 0, left, 0, -size, top), crs, (size, size)))


def outline(area: Sequence[float] | Any) -> Any:
    """An area as shapely polygons, with enough corners to follow a projection's curves."""
    shapely = need("shapely")
    if isinstance(area, Sequence):
        if len(area) != 4:
            raise InputError(f"{tuple(area)} is not an area; give west, south, east, north.")
        area = box(*area)
    parts = repaired(shapes_of(area), in_degrees=True)
    shapes = shapely.GeometryCollection(list(parts[shapely.area(parts) > 0]))
    if shapes.is_empty:
        raise InputError("The area is empty; give polygons, not points or lines.")
    return shapely.segmentize(shapes, shapes.length / 200)


def box(west: float, south: float, east: float, north: float) -> Any:
    """It runs eastward from `west`, across 180 degrees if need be."""
    if not (np.abs([west, south, east, north]) < MAX_COORDINATE).all():
        raise InputError("The box has a coordinate that is on no map; correct it.")
    if south >= north or west == east:
        raise InputError(f"{west, south, east, north} is no box; give west, south, east, north.")
    shape = need("shapely").box(west, south, east + 360 * (east < west), north)
    return shape.segmentize(max(90, shape.length / 8))  # So that a wide one is not turned about.
