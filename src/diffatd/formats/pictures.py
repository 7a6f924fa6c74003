"""PNG, JPEG, plain TIFF and NumPy files."""

import logging
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageOps

from diffatd.formats.rasters import Raster
from diffatd.formats.scene import Scene, check_size, choose_slice
from diffatd.grid import check_channels_last

FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP"]
PILLOW_PIXELS = 2**27  # Pillow refuses images not much larger.
REDUCED, MASK = tifffile.FILETYPE.REDUCEDIMAGE, tifffile.FILETYPE.MASK
GEO_TAGS = (33550, 33922, 34264, 34735, 42113)  # Scale, tie points, transform, CRS, no-data.

# tifffile complains on standard error about tags that only GDAL needs to understand.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def open_numpy(path: Path, index: int | None) -> Scene:
    pixels = np.load(path, mmap_mode="r")
    if pixels.ndim == 4 or index is not None:
        pixels = pixels[choose_slice(path, len(pixels) if pixels.ndim > 2 else 0, index)]
    else:
        remedy = "save it as (height, width, channels), or choose one with --slice"
        check_channels_last(f"The shape of {path}", pixels.shape, remedy)
    return Scene(path, pixels)


def open_picture(path: Path) -> Scene:
    """Upright, with palettes and CMYK as RGB. Alpha is no channel: clear pixels are no-data."""
    with (
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        Image.open(path, formats=FORMATS) as stored,
    ):
        bands = len(stored.getbands())
        if stored.format == "PNG" and bands > 1 and ";16" in str(stored.tile[0][3]):
            return Raster(path, "PNG")  # Pillow would drop the low byte of each colour.
        image, clear = ImageOps.exif_transpose(stored), stored.info.get("transparency")
    if bands == 1 and image.mode != "P":
        pixels = np.asarray(image)
        return Scene(path, pixels, None if clear is None else pixels != clear)
    pixels = np.asarray(image if image.mode == "LA" else image.convert("RGBA"))
    return Scene(path, pixels[..., :-1], pixels[..., -1] > 0)


def declared_values(path: Path) -> int:
    """At least how many values a picture holds, from its header alone. 0 for any other file."""
    with (
        suppress(Exception),  # Reading it will name the fault.
        warnings.catch_warnings(action="ignore"),
        Image.open(path, formats=FORMATS) as stored,
    ):
        return stored.width * stored.height * (3 if len(stored.getbands()) > 2 else 1)
    return 0


def open_tiff(path: Path, index: int | None) -> Scene:
    """The channels of a microscope's stack stay together; its other axes count as slices."""
    with tifffile.TiffFile(path) as file:
        page, series = file.pages.first, file.series[0]
        sizes = dict(zip(series.axes, series.shape, strict=True))
        stacked = [axis for axis in sizes if axis not in "YXSC"]
        images = sum(not other.aspage().subfiletype & (REDUCED | MASK) for other in file.pages)
        if images == 1 and not stacked and "C" not in sizes:
            choose_slice(path, 1, index)
            sidecars = (path.with_suffix(".tfw"), Path(f"{path}.aux.xml"))
            mapped = any(tag in page.tags for tag in GEO_TAGS) or any(map(Path.exists, sidecars))
            if mapped or len(file.pages) > 1 or page.size > PILLOW_PIXELS:
                return Raster(path, "GTiff")
            if page.bitspersample <= 8 and (page.photometric > 1 or page.samplesperpixel == 1):
                return open_picture(path)
            if page.samplesperpixel == 1 and page.dtype in (np.uint16, np.float32):
                return open_picture(path)  # It needs no extra codecs.
        # Pages saved one at a time each make a series of their own.
        alike = [other for other in file.series if other.shape == series.shape]
        each = int(np.prod([sizes[axis] for axis in stacked]))
        which, within = divmod(choose_slice(path, len(alike) * each, index), each)
        check_size(path, series.shape)
        pixels = alike[which].asarray()
    order = [*stacked, "Y", "X", *(axis for axis in "CS" if axis in sizes)]
    pixels = pixels.transpose([series.axes.index(axis) for axis in order])
    return Scene(path, pixels.reshape(each, sizes["Y"], sizes["X"], -1)[within])
