"""The pixel size and stage position that ImageJ and OME keep in a TIFF."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring

from diffatd.space.stage import Stage, convert


def stage_of(file: Any, series: Any, plane: Mapping[str, int]) -> Stage | None:
    """Of one plane, such as `{"Z": 2}`, of a series of an open `TiffFile`.

    A calibration that makes no sense is none, as the pixels are sound.
    """
    with suppress(ArithmeticError, LookupError, ParseError, TypeError, ValueError):
        return (
            _ome(file, series, plane) if file.is_ome else _imagej(file) if file.is_imagej else None
        )
    return None


def _ome(file: Any, series: Any, plane: Mapping[str, int]) -> Stage | None:
    images = fromstring(file.ome_metadata).findall("{*}Image")
    if series.kind == "mmstack":  # Micro-Manager's positions are an axis of one series.
        image = images[plane.get("R", 0)]
    elif len(images) == len(file.series):
        image = images[next(n for n, one in enumerate(file.series) if one is series)]
    else:  # The others are in files that are not here.
        named = [image for image in images if image.get("Name") == series.name]
        (image,) = named or images
    if (pixels := image.find("{*}Pixels")) is None:
        return None
    unit = pixels.get("PhysicalSizeXUnit", "um")

    def length(tag: Any, name: str) -> float:
        return convert(float(tag.get(name)), tag.get(f"{name}Unit", "um"), unit)

    def is_other(tag: Any) -> bool:
        return any(int(tag.get(f"The{axis}", 0)) != plane.get(axis, 0) for axis in "ZT")

    planes = [(tag, "Position") for tag in sorted(pixels.findall("{*}Plane"), key=is_other)]
    origin = 0.0, 0.0
    for tag, prefix in [*planes, (image.find("{*}StageLabel"), "")]:
        with suppress(AttributeError, TypeError, ValueError):  # None, or in a vendor's own steps.
            origin = length(tag, f"{prefix}X"), length(tag, f"{prefix}Y")
            break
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
