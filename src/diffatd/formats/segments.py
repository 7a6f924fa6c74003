"""Segments as files: named polygons in, and out for a GIS, a GPS receiver or Google Earth."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

from diffatd.base.checks import chance, positive, text
from diffatd.base.errors import InputError, naming
from diffatd.base.extras import need
from diffatd.formats.polygons import features_in, parts_of, repaired
from diffatd.formats.tracks import polygons_in
from diffatd.formats.waypoints import KML, add_text, document, gpx_root, position

NAMES = "segment", "name", "title", "label", "id"
Areas = Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]]
"""Each is a GeoJSON geometry, and a row that has its name as `segment`."""


class Drawn(NamedTuple):
    name: str
    geometry: dict[str, Any]
    effort: float | None
    detection: float | None


def read_segments(source: Any) -> list[Drawn]:
    """The polygons of a file or of GeoJSON, or a dict of names and shapes."""
    if isinstance(source, Mapping) and "type" not in source:
        features = [
            (shape, about | {"segment": name})
            for name, given in source.items()
            for shape, about in features_in(given)
        ]
    else:
        features = features_in(source)
    has_polygons = any(shape.area for shape, _ in features)
    drawn: list[Drawn] = []
    for shape, properties in features:
        if (polygons := polygons_in(shape)).is_empty or (has_polygons and not shape.area):
            continue
        about = {str(key).strip().lower(): v for key, v in properties.items() if _is_given(v)}
        name = str(next((about[key] for key in NAMES if key in about), len(drawn) + 1)).strip()
        effort, detection = about.get("effort"), about.get("detection", about.get("pod"))
        with naming(f"Segment {text('A name', name)}"):
            effort = None if effort is None else positive("effort", _number(effort))
            detection = None if detection is None else chance("detection", _number(detection))
        geometry = json.loads(need("shapely").to_geojson(polygons))
        drawn.append(Drawn(name, geometry, effort, detection))
    if not drawn:
        raise InputError("It holds no polygon; draw each segment as one.")
    return drawn


def geojson(areas: Areas) -> bytes:
    shapely, features = need("shapely"), []
    for geometry, row in areas:
        parts = _polygons(geometry)
        shape = shapely.orient_polygons(shapely.MultiPolygon(parts) if parts[1:] else parts[0])
        named = {"name": row["segment"], "title": row["segment"], **row}
        features.append(
            {"type": "Feature", "geometry": shape.__geo_interface__, "properties": named}
        )
    return json.dumps({"type": "FeatureCollection", "features": features}, indent=1).encode()


def gpx(areas: Areas) -> bytes:
    """GPX has no polygons, so each is a closed track."""
    root = gpx_root()
    for geometry, row in areas:
        add_text(track := SubElement(root, "trk"), "name", row["segment"])
        add_text(track, "desc", _description(row))
        for ring in (ring for polygon in _polygons(geometry) for ring in _rings(polygon)):
            points = (position({"lon": lon, "lat": lat}) for lon, lat in ring)
            SubElement(track, "trkseg").extend(Element("trkpt", point) for point in points)
    return document(root)


def kml(areas: Areas) -> bytes:
    folder = SubElement(root := Element("kml", xmlns=KML), "Document")
    for geometry, row in areas:
        add_text(mark := SubElement(folder, "Placemark"), "name", row["segment"])
        # Viewers show a description as HTML, and fill a polygon with white unless told not to.
        add_text(mark, "description", _description(row).replace("&", "&amp;").replace("<", "&lt;"))
        add_text(SubElement(SubElement(mark, "Style"), "PolyStyle"), "fill", "0")
        parts = SubElement(mark, "MultiGeometry")
        for polygon in _polygons(geometry):
            element = SubElement(parts, "Polygon")
            for number, ring in enumerate(_rings(polygon)):
                edge = SubElement(element, "innerBoundaryIs" if number else "outerBoundaryIs")
                corners = " ".join(f"{lon:.7f},{lat:.7f}" for lon, lat in ring)
                add_text(SubElement(edge, "LinearRing"), "coordinates", corners)
    return document(root)


WRITERS = {".gpx": gpx, ".kml": kml, ".geojson": geojson}


def _polygons(geometry: Mapping[str, Any]) -> list[Any]:
    parts = parts_of(repaired(need("shapely.geometry").shape(geometry), in_degrees=True))
    return [part for part in parts if part.area]


def _rings(polygon: Any) -> Iterator[Any]:
    return (ring.coords for ring in (polygon.exterior, *polygon.interiors))


def _description(row: Mapping[str, Any]) -> str:
    said = "rank {rank}, chance {chance:.1%}, detection {detection:.0%}, effort {effort:.4g}"
    return f"team {row['team']}, " * bool(row["team"]) + said.format(**row)


def _is_given(value: Any) -> bool:
    return value is not None and value == value and str(value).strip() != ""


def _number(value: Any) -> Any:
    """KML holds its properties as text."""
    if not isinstance(value, str):
        return value
    try:
        return float(value.strip().removesuffix("%")) / (100 if "%" in value else 1)
    except ValueError:
        return value
