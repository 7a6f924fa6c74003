"""TIFF files: numbers through tifffile, maps through GDAL, and colours through Pillow."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from diffatd.formats.calibration import stage_of
from diffatd.formats.pictures import open_picture
from diffatd.formats.rasters import Raster, world_place
from diffatd.formats.scene import COLOURS, Band, Scene, Slice, check_size, choose_slice

WHOLE_PIXELS = 2**27  # A larger image is read by window.
REDUCED, MASK = tifffile.FILETYPE.REDUCEDIMAGE, tifffile.FILETYPE.MASK
GREY, RGB, PALETTE = (tifffile.PHOTOMETRIC[name] for name in ("MINISBLACK", "RGB", "PALETTE"))
GDAL_TAGS = (33550, 33922, 34264, 34735, 42113)  # Scale, tie points, transform, CRS, no-data.

# tifffile complains on standard error about tags that only GDAL needs to understand.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def open_tiff(path: Path, index: Slice, stored: bool) -> Scene:
    with tifffile.TiffFile(path) as file:
        images = sum(not page.aspage().subfiletype & (REDUCED | MASK) for page in file.pages)
        if images > 1 or set(file.series[0].axes) - set("YXS"):
            return _from_stack(path, file, index, stored)
        choose_slice(path, 1, index)
        scene = _single(path, file, stored)
        scene.stage = None if scene.place else stage_of(file, file.series[0], {})
    return scene


def _single(path: Path, file: Any, stored: bool) -> Scene:
    page = file.pages.first
    if _is_for_gdal(path, page, stored) or len(file.pages) > 1 or page.size > WHOLE_PIXELS:
        return Raster(path, "GTiff")
    if _shows_other_values(page, stored):
        return open_picture(path, stored)
    pixels, place = _pixels(path, file.series[0])[0], world_place(path, "GTiff")
    if page.samplesperpixel == 1 and not place:
        pixels = _upright(pixels, page.tags.valueof("Orientation", 1))
    scene = Scene(path, pixels, bands=_bands(page, stored))
    scene.place = place
    return scene


def _is_for_gdal(path: Path, page: Any, stored: bool) -> bool:
    scaled = stored and 'role="scale"' in str(page.tags.valueof("GDAL_METADATA"))
    sidecars = (path.with_suffix(".tfw"), Path(f"{path}.aux.xml"))
    return scaled or any(tag in page.tags for tag in GDAL_TAGS) or any(map(Path.exists, sidecars))


def _shows_other_values(page: Any, stored: bool) -> bool:
    """As CMYK does, or a palette, or a scan in which 0 is white."""
    if page.bitspersample > 8 or page.dtype.kind == "i":
        return False
    if page.samplesperpixel > 1:
        return page.photometric > GREY
    plain = page.photometric != PALETTE and page.dtype == bool
    return not (stored or plain or (page.photometric, page.bitspersample) == (GREY, 8))


def _from_stack(path: Path, file: Any, index: Slice, stored: bool) -> Scene:
    """Each scene of a microscope makes a series, and so do pages saved one at a time.

    A series' channels stay together, and its other axes count as slices.
    """
    first = file.series[0]
    series = [one for one in file.series if one.shape == first.shape or _is_scene(file, one)]
    if index is ... and first.axes == "QYX":  # Saved from an array, whose bands may come last.
        check_size(path, first.shape)
        return Scene(path, first.asarray())
    if index is ...:
        alike = [one for one in series if one.shape == first.shape]
        check_size(path, (len(alike), *first.shape))
        scene = Scene(path, np.dstack([plane for one in alike for plane in _pixels(path, one)]))
        scene.stage = stage_of(file, first, {})
        return scene
    counts = [math.prod(one.shape[n] for n in _stacked(one)) for one in series]
    slices = [(one, n) for one, count in zip(series, counts, strict=True) for n in range(count)]
    chosen, within = slices[choose_slice(path, len(slices), index)]
    scene = Scene(path, _pixels(path, chosen)[within], bands=_bands(chosen.keyframe, stored))
    axes = _stacked(chosen)
    at = np.unravel_index(within, [chosen.shape[n] for n in axes] or [1])
    scene.stage = stage_of(file, chosen, {chosen.axes[n]: int(at[k]) for k, n in enumerate(axes)})
    return scene


def _is_scene(file: Any, series: Any) -> bool:
    """And not a thumbnail, or the label of a slide."""
    if series.kind not in ("ome", "shaped", "generic") or series.keyframe.subfiletype & REDUCED:
        return False
    return series.kind == "ome" or series.keyframe.size * 16 > file.pages.first.size


def _stacked(series: Any) -> list[int]:
    return [n for n, axis in enumerate(series.axes) if axis not in "YXSC"]


def _pixels(path: Path, series: Any) -> NDArray[Any]:
    """(slices, height, width, channels)."""
    check_size(path, series.shape)
    own = [series.axes.index(axis) for axis in "YXCS" if axis in series.axes]
    pixels = series.asarray().transpose([*_stacked(series), *own])
    sides = [series.shape[n] for n in own]
    return pixels.reshape(-1, *sides[:2], math.prod(sides[2:]))


def _bands(page: Any, stored: bool) -> tuple[Band, ...]:
    if page.photometric == RGB:
        return COLOURS
    return (Band(labels=stored and page.photometric == PALETTE),)


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    mirrored = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}
    return np.flip(pixels, mirrored.get(orientation, ()))
