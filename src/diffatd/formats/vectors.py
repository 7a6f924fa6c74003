"""Vector files of any format, zipped or not, as layers of shapes. GDAL reads them."""

import json
import re
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import FileError, InputError
from diffatd.base.extras import need
from diffatd.base.files import PathLike, file_and_part, read_whole
from diffatd.base.remarks import remark
from diffatd.base.text import read_text
from diffatd.formats.kinds import check_not_search

JSON = (".geojson", ".json", ".topojson")
SUFFIXES = (*JSON, ".gpkg", ".shp", ".kml", ".gpx", ".gml", ".fgb", ".gdb", ".mif", ".geojsonl")
ZIPPED = (".zip", ".kmz", ".shz")
MAX_BYTES = 2**29
MAX_UNPACKED = 2**32
REPEATED = ("route_points", "track_points")  # GDAL gives a GPX file's lines again as points.
# pyogrio takes a path with ! or ; for a URL, unless it is in one of GDAL's own file systems.
_AS_IT_IS = "/vsisubfile/0_0,"
_KML_SHAPE = re.compile(
    rb"<(Polygon|LinearRing|LineString|GroundOverlay|PhotoOverlay)\b[^>]*(?<!/)>.*?(?:</\1>|\Z)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Layer:
    name: str
    shapes: NDArray[np.object_]
    """For each feature a shapely geometry, or None."""
    crs: str | None
    fields: dict[str, Any]
    """For each property a sequence, with a value for each feature."""
    guessed: bool = False
    """Whether it is a shapefile that does not state its encoding, and so was read as Western."""


def is_vector(name: PathLike) -> bool:
    """By its name, or by the names inside it if it is a zip file."""
    path = Path(str(name).partition("::")[0])
    if path.suffix.lower() != ".zip":
        return path.suffix.lower() in SUFFIXES + ZIPPED
    try:
        with zipfile.ZipFile(path) as archive:
            members = [Path(member) for member in archive.namelist()]
    except (OSError, zipfile.BadZipFile):
        return False
    inside = {part.suffix.lower() for member in members for part in (member, member.parent)}
    if inside & {".csv", ".tsv", ".txt"}:  # A download of records may come with its search area.
        inside -= {*JSON, ".kml"}
    return bool(inside & {*SUFFIXES})


def read_vector(
    name: PathLike, with_fields: bool = False, encoding: str | None = None
) -> list[Layer]:
    """The layers that have features, or the one that `FILE::LAYER` names."""
    path, part = file_and_part(name)
    check_not_search(path, "a file of shapes")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            layers = [
                layer
                for file in _unpacked(path, Path(scratch))
                for layer in _layers(file, Path(scratch), with_fields, encoding)
                if len(layer.shapes)
            ]
        except InputError as error:
            raise FileError(f"{path}: {error}") from error
        except (RuntimeError, OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            cause = str(error).partition("; It might help")[0].replace(_AS_IT_IS, "")
            raise FileError(
                f"Cannot read shapes from {path} ({cause}); export it again."
            ) from error
    chosen = [layer for layer in layers if not part or layer.name == part]
    if part and not chosen:
        raise InputError(f"{path} has no layer {part}; it has {listed(layers) or 'none'}.")
    return chosen


def listed(layers: list[Layer]) -> str:
    return ", ".join(layer.name for layer in layers[:20]) + ", ..." * (len(layers) > 20)


def read_json(path: PathLike) -> Any:
    try:
        return json.loads(read_text(path, MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is not valid JSON ({error}); export it again.") from error


def geojson_layer(data: Any, name: str = "") -> Layer:
    """Its properties stay as they were typed, whereas GDAL would give each column one type."""
    try:
        features = data.get("features", [data])
        geometries = [feature.get("geometry", feature) for feature in features]
        rows = [dict(feature.get("properties") or {}) for feature in features]
        crs = (data.get("crs") or {}).get("properties", {}).get("name")  # Before RFC 7946.
        bare = [{"type": "Feature", "geometry": geometry} for geometry in geometries]
        text = json.dumps(
            {"type": "FeatureCollection", "features": bare}, default=lambda array: array.tolist()
        )
        shapes, complaints = _read(text.encode(), 0, False)[1:3]
        # GDAL passes over what it cannot read, which would leave a closed area open.
        for given, shape in zip(geometries, shapes, strict=True):
            if complaints or (given and shape is None and given.get("coordinates") != []):
                raise ValueError(complaints[0] if complaints else f"{given!r:.60} is no shape")
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"The shapes are not valid GeoJSON ({error!s:.200}); export them again."
        ) from error
    keys = dict.fromkeys(key for row in rows for key in row)
    fields = {key: [row.get(key) for row in rows] for key in keys}
    return Layer(name, _shapes(shapes, name), crs and str(crs), fields)


def _unpacked(path: Path, scratch: Path) -> list[Path]:
    """GDAL looks only at the top of a zip file, and people often zip a folder."""
    if path.suffix.lower() not in ZIPPED:
        return [path]
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED >> 30} GB")
        archive.extractall(scratch)
    files = [file for file in sorted(scratch.rglob("[!.]*")) if file.suffix.lower() in SUFFIXES]
    if not files:
        raise ValueError(f"it holds no {', '.join(SUFFIXES)} file")
    return [file for file in files if file.suffix.lower() != ".json"] or files


def _layers(path: Path, scratch: Path, with_fields: bool, encoding: str | None) -> Iterator[Layer]:
    if path.suffix.lower() in JSON:
        data = read_json(path)
        # Esri's JSON and TopoJSON have these keys.
        if not (isinstance(data, dict) and {"geometryType", "spatialReference", "arcs"} & {*data}):
            yield geojson_layer(data, path.stem)
            return
    if path.suffix.lower() == ".kml":
        text, path = read_whole(path, MAX_BYTES), Path(tempfile.mkdtemp(dir=scratch), path.name)
        path.write_bytes(_KML_SHAPE.sub(_for_gdal, text))
    source = _AS_IT_IS * bool(re.search("[!;?#]", str(path.absolute()))) + str(path.absolute())
    with warnings.catch_warnings(action="ignore"):
        names = need("pyogrio").list_layers(source)
    shapefile = path.suffix.lower() == ".shp"
    guessed = shapefile and not (encoding or path.with_suffix(".cpg").exists())
    for number, (name, kind) in enumerate(names):
        if kind is not None and name not in REPEATED:
            about, shapes, _, values = _read(
                source, number, with_fields, encoding if shapefile else None
            )
            fields = dict(zip(about["fields"], values, strict=True))
            yield Layer(name, _shapes(shapes, name), about["crs"], fields, guessed)


def _for_gdal(shape: re.Match[bytes]) -> bytes:
    """It would lose a bare ring or a path of one point, and take a picture's frame for an area."""
    if shape[1] == b"LinearRing":
        return b"<Polygon><outerBoundaryIs>%b</outerBoundaryIs></Polygon>" % shape[0]
    if shape[1] == b"LineString" and re.search(rb"<coordinates>\s*[^\s<]+\s*<", shape[0]):
        return shape[0].replace(b"LineString", b"Point")
    return b"" if shape[1].endswith(b"Overlay") else shape[0]


def _read(
    source: str | bytes, layer: int, with_fields: bool, encoding: str | None = None
) -> tuple[Any, Any, list[str], Any]:
    """What GDAL says of a layer, its shapes as WKB, GDAL's complaints, and the fields' values."""
    with warnings.catch_warnings(record=True, action="always") as said:
        about, _, shapes, values = need("pyogrio.raw").read(
            source,
            layer=layer,
            encoding=encoding,
            columns=None if with_fields else [],
            force_2d=True,
            datetime_as_string=True,
        )
    faults = [str(one.message) for one in said or () if "invalid" in str(one.message).lower()]
    return about, shapes, faults, values


def _shapes(wkb: Any, layer: str) -> NDArray[np.object_]:
    with np.errstate(invalid="ignore"):
        shapes = need("shapely").from_wkb(wkb, on_invalid="fix")
    pairs = zip(wkb, shapes, strict=True)
    if lost := sum(given is not None and shape is None for given, shape in pairs):
        remark(f"{lost} shape(s) of {layer or 'the area'} have too few points, and are left out.")
    return shapes
