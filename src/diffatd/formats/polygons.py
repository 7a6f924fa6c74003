"""Vector shapes, repaired and laid on a grid.

On a grid that is on the Earth they are in longitude and latitude. On one that has only a transform
they are in its units, and otherwise in pixels, with x across and y down.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError, naming
from diffatd.base.extras import need
from diffatd.base.files import PathLike
from diffatd.base.remarks import remark
from diffatd.formats.vectors import Layer, geojson_layer, listed, read_vector
from diffatd.space.grid import Grid
from diffatd.space.place import LONLAT, Place, converter, nearest_turn

MAX_COORDINATE = 1e9  # Beyond any map of the Earth, in feet.


def read_shapes(path: PathLike) -> Any:
    """A shapely collection of everything in a GeoJSON, GeoPackage, shapefile, KML or GPX file.

    It may be zipped. `FILE::LAYER` picks one layer.
    """
    return _joined(path, read_vector(path))


def read_presences(path: PathLike) -> Any:
    """The same, less those of a search's own waypoints at which nothing has been found."""
    layers = read_vector(path, with_fields=True)
    for layer in layers:
        if {"row", "col", "outcome"} <= layer.fields.keys():
            layer.shapes[[value in (0, None) for value in layer.fields["outcome"]]] = None
        for key in {"desc", "description", "Description"} & layer.fields.keys():
            layer.shapes[list(map(_is_empty_waypoint, layer.fields[key]))] = None
    return _joined(path, layers)


def read_classes(path: PathLike, classes: Sequence[str]) -> Any:
    """Only the features with a property among `classes`, if any are given."""
    layers = read_vector(path, with_fields=bool(classes))
    for layer in layers if classes else ():
        for number in range(len(layer.shapes)):
            if not any(str(values[number]) in classes for values in layer.fields.values()):
                layer.shapes[number] = None
    if classes and not any(any(layer.shapes) for layer in layers):
        raise InputError(f"{path}: No feature has the property value {', '.join(classes)}.")
    return _joined(path, layers)


def features_in(source: Any) -> list[tuple[Any, dict[str, Any]]]:
    """Each feature of a file or of GeoJSON, as a shapely collection and its properties."""
    if isinstance(source, str | os.PathLike):
        layers = read_vector(source, with_fields=True)
    else:
        layers = [geojson_layer(getattr(source, "__geo_interface__", source))]
    return [
        (
            _collected([Layer("", layer.shapes[n : n + 1], layer.crs, {})]),
            {key: values[n] for key, values in layer.fields.items()},
        )
        for layer in layers
        for n in range(len(layer.shapes))
    ]


def shapes_of(source: Any) -> Any:
    """A shapely collection from GeoJSON, or from anything else with a `__geo_interface__`."""
    if isinstance(source, need("shapely").Geometry):
        return _collected([Layer("", np.array([source], object), None, {})])
    return _collected([geojson_layer(getattr(source, "__geo_interface__", source))])


def cells_under(source: Mapping[str, Any] | Any, grid: Grid) -> NDArray[np.bool_]:
    """(rows, cols), true where a shape covers any of a cell. Sharing an edge does not count."""
    shapes = in_pixels(shapes_of(source), grid)
    in_cells = need("shapely").transform(shapes, lambda xy: xy / grid.cell[::-1])
    shrunk = [part.buffer(-1e-4) if part.area else part for part in parts_of(in_cells)]
    return burn(shrunk, (grid.rows, grid.cols), touched=True)


def in_pixels(shapes: Any, grid: Grid) -> Any:
    """The shapes with x and y in the grid's pixels. Shapes that miss it altogether are refused."""
    shapely, place = need("shapely"), grid.place or Place((1, 0, 0, 0, 1, 0))

    def to_pixels(xy: Floats) -> Floats:
        x, y = xy.T
        row, col = place.from_lonlat(lon=x, lat=y) if place.crs else place.from_map(x=x, y=y)
        return np.stack([col, row], axis=1)

    def on_grid(shapes: Any) -> Any:
        parts = repaired(shapes, grid.on_earth)
        parts = shapely.transform(_clipped(parts, grid) if place.crs else parts, to_pixels)
        if np.isfinite(shapely.get_coordinates(parts)).all():
            parts = repaired(parts, False)
            if shapely.intersects(parts, shapely.box(0, 0, grid.shape[1], grid.shape[0])).any():
                return shapely.GeometryCollection(list(parts))
        return None

    if shapes.is_empty:
        return shapes
    if (moved := on_grid(shapes)) is not None:
        return moved
    if on_grid(shapely.transform(shapes, lambda xy: xy[:, ::-1])) is not None:
        raise InputError(
            "The shapes miss the grid, but would fit with their coordinates swapped; give x or "
            "longitude first."
        )
    units = "longitude and latitude" if place.crs else "map units" if grid.place else "pixels"
    raise InputError(f"The shapes miss the grid; give them in {units}.")


def repaired(shapes: Any, in_degrees: bool) -> Any:
    """Single valid parts. In degrees, one that crosses 180 runs on past it."""
    shapely, parts = need("shapely"), parts_of(shapes)
    if in_degrees:
        west, south, east, north = shapely.bounds(parts).T
        # A frame around the whole world is tall as well as wide, or has corners all along it.
        for n in np.flatnonzero((east - west > 300) & (north - south < 120) & (west < 0)):
            turned = shapely.transform(parts[n], lambda xy: xy + (360, 0) * (xy[:, :1] < 0))
            if 0 < turned.bounds[2] - turned.bounds[0] < 180:
                parts[n] = turned
    broken = ~shapely.is_valid(parts)
    parts[broken] = shapely.make_valid(parts[broken], method="structure")
    return parts_of(parts)


def parts_of(shapes: Any) -> Any:
    """Single points, lines and polygons, out of collections of any depth."""
    shapely = need("shapely")
    parts = shapely.get_parts(np.array(shapes, dtype=object))
    if (shapely.get_type_id(parts) > 3).any():
        return parts_of(parts)
    return parts[~shapely.is_empty(parts)]


def burn(shapes: Any, size: tuple[int, int], touched: bool) -> NDArray[np.bool_]:
    """Pixels whose centre a shape covers or, if `touched`, any part."""
    if not (parts := list(parts_of(shapes))):
        return np.zeros(size, bool)
    return need("rasterio.features").rasterize(parts, size, all_touched=touched, dtype="uint8") > 0


def _joined(path: PathLike, layers: list[Layer]) -> Any:
    if len(layers) > 1:
        remark(
            f"All layers of {path} are used: {listed(layers)}. To use one alone, name it as in "
            f"{path}::{layers[0].name}."
        )
    with naming(path):
        shapes = _collected(layers)
    if shapes.is_empty:
        remark(f"{path} holds no shapes to use.")
    return shapes


def _collected(layers: list[Layer]) -> Any:
    shapely, collected = need("shapely"), []
    for layer in layers:
        shapes = layer.shapes[~shapely.is_missing(layer.shapes)]
        if not (np.abs(shapely.get_coordinates(shapes)) < MAX_COORDINATE).all():
            raise InputError("The shapes have a coordinate that is on no map; export them again.")
        collected += list(_in_degrees(shapes, layer.crs) if layer.crs else shapes)
    return shapely.GeometryCollection(collected)


def _in_degrees(shapes: Any, crs: str) -> Any:
    shapely, convert = need("shapely"), converter(crs, LONLAT)
    if convert.source_crs.is_projected:  # A straight edge there is a curve in degrees.
        long = shapely.is_valid(shapes) & (shapely.length(shapes) > 0)
        shapes[long] = shapely.segmentize(shapes[long], shapely.length(shapes[long]) / 64)
    shapes = shapely.transform(shapes, lambda xy: np.stack(convert.transform(*xy.T), axis=1))
    if not np.isfinite(shapely.get_coordinates(shapes)).all():
        raise InputError("The shapes lie outside the system that they declare; export them again.")
    return shapes


def _clipped(parts: Any, grid: Grid) -> Any:
    """Only what is near the grid, since a projection tears or folds what is far from it."""
    shapely, (west, south, east, north) = need("shapely"), _footprint(grid)
    near = []
    for turn in (-360, 0, 360):
        frame = shapely.box(west + turn, south, east + turn, north)
        inside = shapely.intersection(parts[shapely.intersects(parts, frame)], frame)
        near += list(parts_of(inside))
    # A straight edge in degrees is a curve on the grid.
    return shapely.segmentize(np.array(near, object), max(east - west, north - south) / 500)


def _footprint(grid: Grid) -> tuple[float, float, float, float]:
    """West, south, east and north, with a margin. It may run past 180."""
    assert grid.place
    place, size = grid.place, grid.shape[:2]
    rows, cols = np.meshgrid(*(np.linspace(0, side, 33) for side in size))
    with np.errstate(invalid="ignore"):
        lon, lat = place.to_lonlat(row=rows, col=cols)
    known = np.isfinite(lon)
    lon, lat = nearest_turn(lon[known] - place.meridian, 0), lat[known]
    for pole in (-90, 90):
        row, col = place.from_lonlat(lon=place.meridian, lat=pole)
        if 0 < row < size[0] and 0 < col < size[1]:
            lon, lat = np.array([-180, 180]), np.append(lat, pole)
    west, east = np.clip(_widened(lon), -180 + 1e-9, 180 - 1e-9) + place.meridian
    south, north = np.clip(_widened(lat), -90, 90)
    return west, south, east, north


def _widened(values: Floats) -> Floats:
    return np.array([values.min(), values.max()]) + np.ptp(values) * np.array([-0.1, 0.1])


def _is_empty_waypoint(description: object) -> bool:
    ours = re.match(r"row \d+, col \d+(?:.*?, outcome ([^,]+))?", str(description), re.DOTALL)
    return bool(ours and ours[1] in (None, "0", "0.0"))
