"""Cells as waypoints for a GPS receiver, Google Earth or a GIS."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import count, product
from string import ascii_uppercase
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

Points = Sequence[Mapping[str, Any]]
"""Each has `order`, `lon`, `lat`, and an `id` or a `row` and `col`, and perhaps more."""

Lines = Mapping[str | None, Points]
"""Each team's path. Its points need only `lon` and `lat`."""

KML = "http://www.opengis.net/kml/2.2"
# What XML 1.0 cannot hold, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def gpx_root() -> Element:
    return Element(
        "gpx", version="1.1", creator="diffatd", xmlns="http://www.topografix.com/GPX/1/1"
    )


def gpx(points: Points, lines: Lines | None = None) -> bytes:
    root = gpx_root()
    for point in points:
        waypoint = SubElement(root, "wpt", position(point))
        add_text(waypoint, "name", point["name"])
        add_text(waypoint, "desc", _description(point))
    for team, line in (lines or {}).items():
        # A track, since receivers cut a route short at a few hundred points, or lay it along roads.
        add_text(track := SubElement(root, "trk"), "name", _path_name(team))
        SubElement(track, "trkseg").extend(Element("trkpt", position(point)) for point in line)
    return document(root)


def kml(points: Points, lines: Lines | None = None) -> bytes:
    root = Element("kml", xmlns=KML)
    folder = SubElement(root, "Document")
    for point in points:
        mark = SubElement(folder, "Placemark")
        add_text(mark, "name", point["name"])
        # Viewers show a description as HTML, so it is escaped for that as well as for XML.
        add_text(
            mark, "description", _description(point).replace("&", "&amp;").replace("<", "&lt;")
        )
        add_text(SubElement(mark, "Point"), "coordinates", _coordinates(point))
    for team, line in (lines or {}).items():
        add_text(mark := SubElement(folder, "Placemark"), "name", _path_name(team))
        add_text(string := SubElement(mark, "LineString"), "tessellate", "1")
        add_text(string, "coordinates", " ".join(map(_coordinates, line)))
    return document(root)


def geojson(points: Points, lines: Lines | None = None) -> bytes:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [point["lon"], point["lat"]]},
            "properties": dict(point),
        }
        for point in points
    ] + [
        {
            "type": "Feature",
            "geometry": {"type": "LineString", "coordinates": [[p["lon"], p["lat"]] for p in line]},
            "properties": {"name": _path_name(team), "team": team},
        }
        for team, line in (lines or {}).items()
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, indent=1).encode()


WRITERS = {".gpx": gpx, ".kml": kml, ".geojson": geojson}


def named(points: Points, teams: Sequence[str]) -> Points:
    """Each with a `name`, which starts with the letter of its team among `teams`, and its order.

    Receivers sort by name, some keep only six characters, and a twin replaces a waypoint.
    """
    letters = (
        "".join(word) for length in count(1) for word in product(ascii_uppercase, repeat=length)
    )
    initials = dict(zip(teams, letters, strict=False))

    def name(point: Mapping[str, Any]) -> str:
        place = point["id"] if "id" in point else f"r{point['row']}c{point['col']}"
        return f"{initials.get(point.get('team', ''), '')}{point['order']:03d} {place}"

    return [{"name": name(point), **point} for point in points]


def _path_name(team: str | None) -> str:
    return f"Path of {team}" if team else "Path"


def position(point: Mapping[str, Any]) -> dict[str, str]:
    lon = (round(point["lon"], 7) + 180) % 360 - 180  # GPX has -180, but not 180.
    return {"lat": f"{point['lat']:.7f}", "lon": f"{lon:.7f}"}


def _coordinates(point: Mapping[str, Any]) -> str:
    return f"{point['lon']:.7f},{point['lat']:.7f}"


def _description(point: Mapping[str, Any]) -> str:
    shown = (
        key
        for key in point
        if key not in ("name", "order", "lon", "lat") and point[key] is not None
    )
    return ", ".join(f"{key} {point[key]}" for key in shown)


def add_text(parent: Element, tag: str, text: str) -> None:
    SubElement(parent, tag).text = _FORBIDDEN.sub("\N{REPLACEMENT CHARACTER}", text)


def document(root: Element) -> bytes:
    indent(root)
    return tostring(root, "UTF-8", xml_declaration=True)
