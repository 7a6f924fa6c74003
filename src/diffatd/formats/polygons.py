"""Vector shapes, read from users' files and laid on a grid.

On a grid that is on the Earth they are in longitude and latitude. On one that has only a transform
they are in its units, and otherwise in pixels, with x across and y down.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.disk.files import PathLike, read_text
from diffatd.errors import FileError, InputError
from diffatd.extras import need
from diffatd.grid import Grid
from diffatd.place import LONLAT, Place, converter

SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".kml")
MAX_BYTES = 2**29
MAX_COORDINATE = 1e9  # Beyond any map of the Earth, in feet.


def read_json(path: PathLike) -> Any:
    try:
        return json.loads(read_text(path, MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is not valid JSON ({error}); export it again.") from error


def read_shapes(path: PathLike) -> Any:
    """A shapely collection of everything in a GeoJSON, GeoPackage, shapefile or KML."""
    if Path(path).suffix.lower() in (".geojson", ".json"):
        try:
            return shapes_of(read_json(path))
        except InputError as error:
            raise FileError(f"{path}: {error}") from error
    shapely, pyogrio, parts = need("shapely"), need("pyogrio"), []
    if not Path(path).is_file():
        raise FileError(f"There is no file {path}; check the path.")
    try:
        for layer, kind in pyogrio.list_layers(Path(path)):
            if kind is not None:
                about, _, geometry, _ = pyogrio.raw.read(Path(path), layer=layer, columns=[])
                parts += _to_lonlat(list(shapely.from_wkb(geometry)), about["crs"])
    except RuntimeError as error:
        raise FileError(f"Cannot read shapes from {path} ({error}); export it again.") from error
    return shapely.GeometryCollection(parts)


def shapes_of(source: Any, classes: Sequence[str] = ()) -> Any:
    """A shapely collection from GeoJSON, keeping the features with a property among `classes`."""
    shapely, data = need("shapely"), getattr(source, "__geo_interface__", source)
    try:
        features = data.get("features", [data])
        geometries = [
            feature.get("geometry", feature)
            for feature in features
            if not classes or set(classes) & set(map(str, (feature["properties"] or {}).values()))
        ]
        parts = [shapely.geometry.shape(geometry) for geometry in geometries if geometry]
        crs = (data.get("crs") or {}).get("properties", {}).get("name")  # Before RFC 7946.
    except (
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        shapely.errors.ShapelyError,
    ) as error:
        raise InputError(
            f"The shapes are not valid GeoJSON ({error!r}); export them again."
        ) from error
    if not (np.abs(shapely.get_coordinates(parts)) < MAX_COORDINATE).all():
        raise InputError("The shapes have a coordinate that is on no map; export them again.")
    return shapely.GeometryCollection(_to_lonlat(parts, crs))


def cells_under(source: Mapping[str, Any] | Any, grid: Grid) -> NDArray[np.bool_]:
    """(rows, cols), true where a shape covers any of a cell. Sharing an edge does not count."""
    shapes = in_pixels(shapes_of(source), grid)
    in_cells = need("shapely").transform(shapes, lambda xy: xy / grid.cell[::-1])
    shrunk = [part.buffer(-1e-4) if part.area else part for part in _parts(in_cells)]
    return burn(shrunk, (grid.rows, grid.cols), touched=True)


def in_pixels(shapes: Any, grid: Grid) -> Any:
    """The shapes with x and y in the grid's pixels. Shapes that miss it altogether are refused."""
    shapely, place = need("shapely"), grid.place or Place((1, 0, 0, 0, 1, 0))

    def to_pixels(xy: NDArray[np.float64]) -> NDArray[np.float64]:
        x, y = xy.T
        row, col = place.from_lonlat(lon=x, lat=y) if place.crs else place.from_map(x=x, y=y)
        return np.stack([col, row], axis=1)

    def meets_grid(move: Callable[[NDArray[np.float64]], NDArray[np.float64]]) -> Any:
        if np.isfinite(move(shapely.get_coordinates(shapes))).all():
            parts = shapely.make_valid(_parts(shapely.transform(shapes, move)))
            if shapely.intersects(parts, shapely.box(0, 0, grid.shape[1], grid.shape[0])).any():
                return shapely.GeometryCollection(list(parts))
        return None

    if shapes.is_empty:
        return shapes
    if place.crs and shapes.length:  # A straight edge in degrees is a curve on the grid.
        shapes = shapely.segmentize(shapes, max(shapes.length / 2000, 1e-4))
    if (moved := meets_grid(to_pixels)) is not None:
        return moved
    if meets_grid(lambda xy: to_pixels(xy[:, ::-1])) is not None:
        raise InputError(
            "The shapes miss the grid, but would fit with their coordinates swapped; give x or "
            "longitude first."
        )
    units = "longitude and latitude" if place.crs else "map units" if grid.place else "pixels"
    raise InputError(f"The shapes miss the grid; give them in {units}.")


def burn(shapes: Any, size: tuple[int, int], touched: bool) -> NDArray[np.bool_]:
    """Pixels whose centre a shape covers or, if `touched`, any part."""
    parts = [part for part in _parts(shapes) if not part.is_empty]
    if not parts:
        return np.zeros(size, bool)
    return need("rasterio.features").rasterize(parts, size, all_touched=touched, dtype="uint8") > 0


def _parts(shapes: Any) -> Any:
    """Single points, lines and polygons, out of collections of any depth."""
    shapely = need("shapely")
    parts = shapely.get_parts(np.array(shapes, dtype=object))
    return _parts(parts) if (shapely.get_type_id(parts) > 3).any() else parts


def _to_lonlat(parts: list[Any], crs: str | None) -> list[Any]:
    parts = [part for part in parts if part is not None]
    if not crs:
        return parts
    convert = converter(crs, LONLAT).transform
    return [
        need("shapely").transform(p, lambda xy: np.stack(convert(*xy.T), axis=1)) for p in parts
    ]
