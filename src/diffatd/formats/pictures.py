"""PNG, JPEG and other pictures, through Pillow."""

import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from diffatd.formats.rasters import Raster, world_place
from diffatd.formats.scene import COLOURS, Band, Scene

FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP"]
DRIVERS = {"TIFF": "GTiff", "MPO": "JPEG"}  # GDAL's names, where they differ from Pillow's.


def open_picture(path: Path, stored: bool) -> Scene:
    """Upright, with palettes and CMYK as RGB. Alpha is no channel: clear pixels are no-data."""
    with (
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        Image.open(path, formats=FORMATS) as file,
    ):
        bands, kind = len(file.getbands()), str(file.format)
        if kind == "PNG" and bands > 1 and ";16" in str(file.tile[0][3]):
            return Raster(path, "PNG")  # Pillow would drop the low byte of each colour.
        place = world_place(path, DRIVERS.get(kind, kind))
        # A world file places the pixels as they are stored.
        image = file.copy() if place else ImageOps.exif_transpose(file)
    if bands == 1 and image.mode != "P":
        pixels, clear = np.asarray(image), image.info.get("transparency")
        scene = Scene(path, pixels, None if clear is None else pixels != clear)
    else:
        pixels = np.asarray(image if image.mode == "LA" else image.convert("RGBA"))
        if stored and image.mode == "P":
            scene = Scene(path, np.asarray(image), pixels[..., -1] > 0, [Band(labels=True)])
        else:
            scene = Scene(path, pixels[..., :-1], pixels[..., -1] > 0, COLOURS)
    scene.place = place
    return scene


def declared_values(path: Path) -> int:
    """At least how many values a picture holds, from its header alone. 0 for any other file."""
    with (
        suppress(Exception),  # Reading it will name the fault.
        warnings.catch_warnings(action="ignore"),
        Image.open(path, formats=FORMATS) as stored,
    ):
        return stored.width * stored.height * (3 if len(stored.getbands()) > 2 else 1)
    return 0
