"""What a file is, for when it is given in the place of another kind."""

from pathlib import Path

from diffatd.base.errors import FileError

KINDS = {
    ".gpx": "a GPX file of waypoints",
    ".kml": "a KML file",
    ".kmz": "a KML file",
    ".geojson": "a GeoJSON file",
    ".gpkg": "a GeoPackage",
    ".prior": "a prior",
}


def check_not_search(path: Path, wanted: str) -> None:
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(72)
        if start.startswith(b"SQLite") and start[68:] == b"dATD":
            raise FileError(f"{path} is a search file; give {wanted} here.")


def check_not_binary(path: Path, wanted: str) -> None:
    """Before text is decoded, so that the encoding is not blamed."""
    check_not_search(path, wanted)
    if path.suffix.lower() in (".gpkg", ".prior"):
        check_not_misplaced(path, wanted)


def check_not_misplaced(path: Path, wanted: str) -> None:
    """Call this once reading has failed, as a suffix alone proves nothing."""
    check_not_search(path, wanted)
    if kind := KINDS.get(path.suffix.lower()):
        raise FileError(f"{path} is {kind}; give {wanted} here.")
