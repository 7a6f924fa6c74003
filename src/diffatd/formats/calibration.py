"""The pixel size and stage position that ImageJ and OME keep in a TIFF."""

from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring

from diffatd.space.stage import Stage, convert


def stage_of(file: Any) -> Stage | None:
    """Of an open `TiffFile`. A calibration that makes no sense is none, as the pixels are sound."""
    with suppress(ArithmeticError, LookupError, ParseError, TypeError, ValueError):
        return _ome(file) if file.is_ome else _imagej(file) if file.is_imagej else None
    return None


def _ome(file: Any) -> Stage | None:
    if (pixels := fromstring(file.ome_metadata).find(".//{*}Pixels")) is None:
        return None
    unit, plane = pixels.get("PhysicalSizeXUnit", "um"), pixels.find("{*}Plane")

    def length(tag: Any, name: str) -> float:
        return convert(float(tag.get(name)), tag.get(f"{name}Unit", "um"), unit)

    origin = 0.0, 0.0
    with suppress(AttributeError, TypeError, ValueError):  # None, or one in a vendor's own steps.
        origin = length(plane, "PositionX"), length(plane, "PositionY")
    return Stage((length(pixels, "PhysicalSizeX"), length(pixels, "PhysicalSizeY")), origin, unit)


def _imagej(file: Any) -> Stage | None:
    about = file.imagej_metadata
    # ImageJ writes a letter outside ASCII as its escape.
    unit, down = (
        about.get(key, about["unit"]).encode("ascii", "backslashreplace").decode("unicode_escape")
        for key in ("unit", "yunit")
    )
    if unit in ("pixel", "pixels"):
        return None
    x, y = (1 / density for density in file.pages.first.resolution)
    y = convert(y, down, unit)
    return Stage((x, y), (-about.get("xorigin", 0) * x, -about.get("yorigin", 0) * y), unit)
