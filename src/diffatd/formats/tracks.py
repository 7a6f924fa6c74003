"""Tracks and polygons that teams bring back, laid on a grid."""

import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.errors import FileError, InputError
from diffatd.base.extras import need
from diffatd.base.files import PathLike, file_and_part, read_whole
from diffatd.base.remarks import remark
from diffatd.formats.polygons import burn, in_pixels, parts_of, read_shapes, shapes_of
from diffatd.formats.vectors import MAX_BYTES
from diffatd.space.coverage import Patch, Track, areas, extent
from diffatd.space.grid import Grid
from diffatd.space.place import Place

LEAST_GAP, GAP_INTERVALS = 120, 5  # A pause in a log is so many seconds, and usual intervals.
BREAK = [np.nan] * 3


def name_of(source: Any) -> str | None:
    """Of a file. Anything else has none."""
    return Path(source).name if isinstance(source, str | os.PathLike) else None


def read_track(source: Any, grid: Grid) -> Track:
    """From a file, GeoJSON or shapely lines, or a list of (row, col)."""
    name = name_of(source)
    if not (name or _is_shape(source)):
        points = _points(source, 2)
        return _checked(Track(points, np.full(len(points), np.nan), None))
    if name and Path(name).suffix.lower() in (".gpx", ".kml", ".kmz"):
        grid.check_on_earth()
    if not len(fixes := _logged(source) if name else []):
        parts = parts_of(read_shapes(source) if name else shapes_of(source))
        lines = (np.array(part.coords)[:, :2] for part in parts if part.length and not part.area)
        fixes = [fix for xy in lines for fix in (np.c_[xy, np.full(len(xy), np.nan)], [BREAK])]
    x, y, stamps = _without_pauses(np.concatenate([*fixes, [BREAK]])).T
    track = _checked(Track(_in_cells(x, y, grid), stamps, name))
    if not _touches(track.points, grid) and _touches(_in_cells(y, x, grid), grid):
        raise InputError(
            "The track lies outside the area, but would fit with its coordinates swapped; give x "
            "or longitude first."
        )
    return track


def read_patch(source: Any, grid: Grid) -> Patch:
    """The same for polygons."""
    shapely = need("shapely")
    if name_of(source) or _is_shape(source):
        return patch_of(read_shapes(source) if name_of(source) else shapes_of(source), grid)
    if np.isnan(corners := _points(source, 3)).any():
        raise InputError("A polygon's corners must all be numbers.")
    return _laid(shapely.make_valid(shapely.Polygon(corners[:, ::-1])), grid)


def patch_of(shapes: Any, grid: Grid) -> Patch:
    pixels = in_pixels(polygons_in(shapes), grid)
    return _laid(need("shapely").transform(pixels, lambda xy: xy / grid.cell[::-1]), grid)


def polygons_in(shapes: Any) -> Any:
    """GPX has no polygons, so where there are none, a closed line stands for one."""
    shapely, parts = need("shapely"), parts_of(shapes)
    rings = parts[shapely.is_closed(parts) & (shapely.get_num_points(parts) > 3)]
    polygons = list(parts[shapely.get_type_id(parts) == shapely.GeometryType.POLYGON])
    return shapely.MultiPolygon(polygons or [shapely.Polygon(ring.coords) for ring in rings])


def _laid(shapes: Any, grid: Grid) -> Patch:
    """From shapes whose x and y are in cells."""
    shapely, (tall, wide) = need("shapely"), extent(grid)
    parts = parts_of(shapes)
    if not (whole := shapely.union_all(parts[shapely.area(parts) > 0])).area:
        raise InputError("It holds no polygon; for a track, give its `width` and no `detection`.")
    if not (inside := whole.intersection(shapely.box(0, 0, wide, tall))).area:
        raise InputError("The polygon lies outside the area; check that it is of this search.")
    left, top, right, bottom = np.add(inside.bounds, [0, 0, 1, 1]).astype(int)
    near, size = (
        shapely.transform(inside, lambda xy: xy - (left, top)),
        (bottom - top, right - left),
    )
    rings = shapely.get_rings(parts_of(near))
    shares = 1.0 * burn(parts_of(near)[shapely.area(parts_of(near)) > 0], size, touched=False)
    row, col = np.nonzero(burn(rings, size, touched=True))
    shares[row, col] = shapely.area(
        shapely.intersection(shapely.box(col, row, col + 1, row + 1), near)
    )
    row, col = np.nonzero(shares[: grid.rows - top, : grid.cols - left] > 1e-6)
    if not len(index := (row + top) * grid.cols + col + left):
        raise InputError("The polygon covers next to nothing of any cell; check its units.")
    lines = [xy for ring in rings for xy in (np.add(ring.coords, (left, top)), [BREAK[:2]])]
    outline = np.concatenate(lines)[:, ::-1].astype(np.float32)
    return Patch(index, (shares[row, col] / areas(grid, index)).clip(max=1), outline)


def _is_shape(source: Any) -> bool:
    return isinstance(source, Mapping) or hasattr(source, "__geo_interface__")


def _points(given: Any, least: int) -> Floats:
    try:
        points = np.array([tuple(point) for point in given], float)
    except (TypeError, ValueError):
        points = np.zeros(0)
    if points.shape[1:] != (2,) or len(points) < least or (abs(points) > 1e9).any():
        raise InputError(
            f"Give a file, GeoJSON, or at least {least} points as (row, col), not {given!r:.60}."
        )
    return points


def _checked(track: Track) -> Track:
    if not len(track.legs()[0]):
        raise InputError("It holds no line; for a polygon, give its `detection` and no `width`.")
    return track


def _in_cells(x: Floats, y: Floats, grid: Grid) -> Floats:
    place = grid.place or Place((1, 0, 0, 0, 1, 0))
    at = place.from_lonlat(lon=x, lat=y) if place.crs else place.from_map(x=x, y=y)
    return np.nan_to_num(np.column_stack(at), nan=np.nan, posinf=np.nan, neginf=np.nan) / grid.cell


def _touches(points: Floats, grid: Grid) -> bool:
    known = points[~np.isnan(points).any(1)]
    return bool(len(known) and ((known.max(0) >= 0) & (known.min(0) <= extent(grid))).all())


def _without_pauses(fixes: Floats) -> Floats:
    """Where a team went while its receiver was off is not known."""
    intervals = np.diff(fixes[:, 2])
    if not (intervals > 0).any():
        return fixes
    usual = np.quantile(intervals[intervals > 0], 0.5, method="lower")
    longest = max(LEAST_GAP, GAP_INTERVALS * float(usual))
    if len(pauses := np.flatnonzero((intervals > longest) | (intervals < 0))):
        remark(f"The log has {len(pauses):,} gap(s), across which no ground counts as swept.")
    return np.insert(fixes, pauses + 1, np.nan, axis=0)


def _logged(name: PathLike) -> list[Any]:
    """Lines of longitude, latitude and seconds. GDAL's lines lack the times of their points."""
    path, part = file_and_part(name)
    if part or path.suffix.lower() not in (".gpx", ".kml"):
        return []
    data = read_whole(path, MAX_BYTES)
    if path.suffix.lower() == ".kml" and b"Track>" not in data:
        return []
    try:
        root = fromstring(data.lstrip())
        lines = [[*_gpx_fixes(one), BREAK] for one in root.iterfind(".//{*}trkseg")]
        lines += [[*_kml_fixes(one), BREAK] for one in root.iterfind(".//{*}Track")]
    except (ParseError, LookupError, ValueError) as error:
        raise FileError(f"Cannot read a track from {path} ({error}); export it again.") from error
    fixes = np.reshape([fix for line in lines if len(line) > 2 for fix in line], (-1, 3))
    fixes[(fixes[:, :2] == 0).all(1)] = np.nan  # What a receiver logs when it has no fix.
    return [fixes] * bool(len(fixes))


def _gpx_fixes(segment: Element) -> Iterator[list[float]]:
    space = segment.tag.removesuffix("trkseg")
    for point in segment.iter(f"{space}trkpt"):
        lon, lat = point.attrib["lon"], point.attrib["lat"]
        yield [float(lon), float(lat), _seconds(point.findtext(f"{space}time"))]


def _kml_fixes(track: Element) -> Iterator[list[float]]:
    times = (when.text for when in track.iterfind("{*}when"))
    for point in track.iterfind("{*}coord"):
        lon, lat, *_ = (point.text or "").replace(",", " ").split() or BREAK
        yield [float(lon), float(lat), _seconds(next(times, None))]


def _seconds(text: str | None) -> float:
    if not (text and text.strip()):
        return np.nan
    moment = datetime.fromisoformat(text.strip())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
