"""The features of a vector file as a table, with a longitude and latitude for each."""

from pathlib import Path
from typing import Any

import numpy as np

from diffatd.base.errors import InputError
from diffatd.base.extras import need
from diffatd.base.files import PathLike
from diffatd.base.text import check_western
from diffatd.formats.tables.columns import Columns, as_column, as_text, check_size
from diffatd.formats.tables.delimited import plain
from diffatd.formats.vectors import listed, read_vector
from diffatd.space.place import LONLAT, converter, nearest_turn

KML_STYLE = ("tessellate", "extrude", "visibility", "drawOrder", "altitudeMode")


def vector_columns(path: PathLike, encoding: str | None) -> Columns:
    shapely, layers = need("shapely"), read_vector(path, with_fields=True, encoding=encoding)
    points = [layer for layer in layers if not shapely.get_dimensions(layer.shapes).max()]
    if not layers:
        raise InputError(f"{path} holds no features; add a point for each site.")
    if len(layers := points or layers) > 1:
        raise InputError(
            f"{path} has the layers {listed(layers)}; choose one, as in {path}::{layers[0].name}."
        )
    layer = layers[0]
    check_size(path, len(layer.shapes), len(layer.fields))
    columns = {name: as_column(values) for name, values in layer.fields.items()}
    if layer.guessed:
        texts = (text for column in columns.values() if column.dtype == object for text in column)
        check_western(path, "\n".join(texts))
    # GDAL gives a GPX or KML file every field that the format has.
    if Path(path).suffix.lower() in (".gpx", ".kml", ".kmz"):
        columns = {
            name: column
            for name, column in columns.items()
            if name not in KML_STYLE and any(map(as_text, column))
        }
    return Columns(str(path), with_points(columns, layer.shapes, layer.crs))


def with_points(columns: dict[str, Any], shapes: Any, crs: str | None) -> dict[str, Any]:
    """A site that is a polygon or a line is placed at a point on it."""
    shapely = need("shapely")
    with np.errstate(all="ignore"):
        lon, lat = shapely.bounds(shapely.point_on_surface(shapes)).T[:2]
    if np.isnan(lon).all():
        return columns
    if crs:
        lon, lat = converter(crs, LONLAT).transform(lon, lat)
    if np.nanmax(np.abs(lat)) > 90 or np.nanmax(np.abs(lon)) > 360:
        raise InputError("The sites are not in degrees; export them with their coordinate system.")
    others = {name: column for name, column in columns.items() if plain(name) not in ("lon", "lat")}
    return others | {"lon": nearest_turn(lon, 0), "lat": lat}
