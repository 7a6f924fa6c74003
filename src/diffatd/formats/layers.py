"""What is known of every place, from images and rasters: layers, and maps of one band."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError
from diffatd.base.files import PathLike, file_and_part
from diffatd.base.remarks import remark
from diffatd.formats.images import open_image
from diffatd.formats.rasters import COLOUR_NAMES, Raster
from diffatd.formats.resampling import BLOCK, first_window, stretched, warped
from diffatd.formats.scene import WHOLE, Scene, Window, check_size
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites

Layers = tuple[dict[str, NDArray[np.float32]], list[str]]
"""By name, with NaN for gaps; and the names of those that are categorical."""

MAX_BY_PIXEL = 2**28  # Values. With more, even an image of the scene's size is given by cell.
MAX_CLASSES = 32  # In a raster that does not say that it holds classes.


def layers_in(
    paths: Sequence[PathLike],
    space: Grid | Sites,
    nodata: float | None = None,
    categorical: Collection[str] = (),
) -> Layers:
    """Of several files. A name that an earlier file has taken gets the file's number.

    `categorical` names layers whose numbers are labels, and so must not be averaged.
    """
    layers, labelled = dict[str, NDArray[np.float32]](), []
    for number, path in enumerate(paths, 1):
        renamed = {name: f"{name} ({number})" for name in layers}
        labels = {
            name for name in {*categorical, *layers} if renamed.get(name, name) in categorical
        }
        found, classes = (
            read_layers(path, space, nodata=nodata, categorical=labels)
            if isinstance(space, Grid)
            else sample_layers(path, space, nodata=nodata)
        )
        for name, values in found.items():
            if np.isnan(values).all():
                remark(f"The band {name} of {path} has only gaps here, and is left out.")
                continue
            layers[renamed.get(name, name)] = values
            labelled += [renamed.get(name, name)] * (name in classes)
    return layers, labelled


def read_layers(
    path: PathLike, grid: Grid, *, nodata: float | None = None, categorical: Collection[str] = ()
) -> Layers:
    """A layer for each band, as (rows, cols). A cell takes the average, or the commonest class.

    An image with the scene's own frame and pixels is given as (height, width), for its texture.
    """
    scene = open_image(path, ..., stored=True)
    mapped = _both_mapped(scene, grid)
    if not mapped:
        scene = _in_frame(scene, grid)
    scene.nodata, names = nodata, _names(path, scene)
    labels = [b.labels or name in categorical for name, b in zip(names, scene.bands, strict=True)]
    if labels == [False] and _holds_classes(scene, first_window(scene, grid) if mapped else WHOLE):
        remark(f"{path} is read as classes. If its numbers are amounts, save them as floats.")
        labels = [True]
    scene.bands = [replace(b, labels=own) for b, own in zip(scene.bands, labels, strict=True)]
    by_pixel = scene.shape[:2] == grid.shape[:2] and np.prod(scene.shape) <= MAX_BY_PIXEL
    if mapped and not (by_pixel and scene.place == grid.place):
        check_size(scene.path, (*grid.map_shape, scene.shape[2]))
        arrays = warped(scene, grid, "mode" if all(labels) else "average", slice(None), np.float32)
        for n in [] if all(labels) else np.flatnonzero(labels).tolist():
            arrays[n] = warped(scene, grid, "mode", slice(n, n + 1), np.float32)[0]
    else:
        as_is = by_pixel or scene.shape[:2] == grid.map_shape
        shape = (scene.shape[2], *(scene.shape[:2] if as_is else grid.map_shape))
        check_size(scene.path, shape)
        arrays = np.empty(shape, np.float32)
        step = max(1, BLOCK // (scene.shape[0] * scene.shape[1]))
        for first in range(0, len(arrays), step):
            values = scene.values(WHOLE, slice(first, first + step), np.float32)
            for number, band in enumerate(np.moveaxis(values, 2, 0), first):
                arrays[number] = band if as_is else stretched(band, grid, labels[number])
    return _named(path, scene, arrays, "anywhere on the grid")


def sample_layers(path: PathLike, sites: Sites, *, nodata: float | None = None) -> Layers:
    """Each band of a mapped raster at the sites, as (n,). Those off the raster get NaN.

    Sites that are not on the Earth are taken to have the raster's own x and y.
    """
    scene = open_image(path, ..., stored=True)
    if sites.positions is None or len(sites.axes) < 2:
        raise InputError(f"To be sampled from {path}, the sites need two coordinates.")
    (x, y), place, scene.nodata = sites.positions.T[:2], scene.place, nodata
    if place and place.crs and sites.on_earth:
        at = np.stack(place.from_lonlat(lon=x, lat=y))
    elif place and not sites.on_earth:
        at = np.stack(place.from_map(x=x, y=y))
    elif scene.stage and not sites.on_earth:
        at = np.stack(scene.stage.pixel_at(x, y))
    else:
        raise InputError(f"{path} has no place on the Earth; give a GeoTIFF, or a world file.")
    inside = np.flatnonzero(((at.T >= 0) & np.less(at.T, scene.shape[:2])).all(1))
    if not len(inside):
        raise InputError(f"None of the sites lies on {path}; check its area, and their positions.")
    check_size(scene.path, (scene.shape[2], at.shape[1]))
    arrays = np.full((scene.shape[2], at.shape[1]), np.nan, np.float32)
    rows, cols = at[:, inside].astype(int)
    side = max(1, int((BLOCK / scene.shape[2]) ** 0.5))
    tiles = rows // side * scene.shape[1] + cols // side
    order = np.argsort(tiles)
    for group in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
        row, col = rows[group], cols[group]
        window = np.s_[row.min() : row.max() + 1, col.min() : col.max() + 1]
        values = scene.values(window, dtype=np.float32)
        arrays[:, inside[group]] = values[row - row.min(), col - col.min()].T
    return _named(path, scene, arrays, "at any of the sites")


def read_map(
    path: PathLike, grid: Grid, *, how: str = "average", nodata: float | None = None
) -> NDArray[np.float64]:
    """A one-band image for `hint`, `cost` or `exclude`, with NaN for no-data.

    A GeoTIFF is laid onto a grid that is on the Earth, by each cell's `average`, `max` or `sum`.
    Any other image must have a value for each cell or each pixel. Scale and offset are applied.
    `nodata` is a value that marks gaps, for a file that does not declare it.
    """
    return map_of(open_map(path, how, nodata), grid, how)


def open_map(path: PathLike, how: str, nodata: float | None) -> Scene:
    try:
        scene = open_image(path, stored=True)
    except InputError:
        raise InputError(f"{path} is a stack; save the one slice that is the map.") from None
    if how != "max" and scene.bands[0].labels:
        # Amounts are in a palette's greys, whatever their order. Two colours make a mask.
        shown = open_image(path)
        if not _has_colours(shown) or len(np.unique(scene[WHOLE])) > 2:
            scene = shown
    scene.nodata = nodata
    if how != "max" and _has_colours(scene):
        raise InputError(
            f"{path} has several bands or colours; give a map with one band of values."
        )
    return scene


def map_of(scene: Scene, grid: Grid, how: str) -> Any:
    """Of several bands, the highest."""
    if _both_mapped(scene, grid):
        bands = slice(None if how == "max" else 1)
        values = np.fmax.reduce(warped(scene, grid, how, bands, np.float64))
        if np.isnan(values).all():
            raise InputError(f"{scene.path} has no data anywhere on the grid; check its area.")
        return values
    if scene.shape[:2] not in (grid.map_shape, grid.shape[:2]):
        raise InputError(
            f"{scene.path} is {scene.shape[0]}x{scene.shape[1]}; give one value for each cell "
            f"({grid.rows}x{grid.cols}) or each pixel ({grid.shape[0]}x{grid.shape[1]})."
        )
    return np.fmax.reduce(scene.values(), axis=2)


def _has_colours(scene: Scene) -> bool:
    if scene.shape[2] == 1:
        return False
    sample = scene[:: max(1, scene.shape[0] // 256), :: max(1, scene.shape[1] // 256)]
    return bool((sample != sample[..., :1]).any())


def _both_mapped(scene: Scene, grid: Grid) -> bool:
    return bool(scene.place and scene.place.crs and grid.on_earth)


def _in_frame(scene: Scene, grid: Grid) -> Scene:
    """An image with no place of its own must cover the scene, and so have its proportions."""

    def fit(tall: int, wide: int) -> int:
        height, width, _ = grid.shape
        if (tall, wide) in (grid.map_shape, (height, width)):
            return 2
        # A reduced copy has its sides rounded to whole pixels.
        return abs(tall * width - wide * height) < max(height, width, tall, wide)

    own = fit(*scene.shape[:2])
    if scene.shape[2] > 4 and fit(*scene.shape[1:]) > own and not isinstance(scene, Raster):
        return scene.channels_moved_last()
    if not own:
        raise InputError(
            f"{scene.path} is {scene.shape[0]}x{scene.shape[1]}, which cannot cover a scene of "
            f"{grid.shape[0]}x{grid.shape[1]}; give an image of the same proportions, or one value "
            f"for each cell ({grid.rows}x{grid.cols})."
        )
    return scene


def _holds_classes(scene: Scene, window: Window) -> bool:
    """Whether it has a few whole numbers that lie far apart, as codes do and counts do not."""
    if scene[:1, :1].dtype.kind not in "iu" or scene.bands[0].scale != 1:
        return False
    values = scene.values(window, dtype=np.float32)
    known = values[~np.isnan(values)]
    codes = np.unique(known)
    few = 2 < len(codes) <= min(MAX_CLASSES, len(known) / 20)
    return bool(few and np.ptp(codes) > 2 * len(codes) and 1 not in codes)


def _named(path: PathLike, scene: Scene, arrays: Floats, where: str) -> Layers:
    if all(np.isnan(array).all() for array in arrays):
        raise InputError(f"{path} has only gaps, and no data {where}; check its area.")
    names = _names(path, scene)
    categorical = [name for name, band in zip(names, scene.bands, strict=True) if band.labels]
    return dict(zip(names, arrays, strict=True)), categorical


def _names(path: PathLike, scene: Scene) -> list[str]:
    file, part = file_and_part(path)
    stem = part.rpartition("/")[2] if part else file.stem.removesuffix(".ome").removesuffix(".nii")
    given = Counter(band.name for band in scene.bands)
    names = []
    for number, band in enumerate(scene.bands, 1):
        if band.name in COLOUR_NAMES and given[band.name] == 1:
            names.append(f"{stem}.{band.name}")
        elif band.name and given[band.name] == 1:
            names.append(band.name)
        else:
            names.append(f"{stem}.{number}" if len(scene.bands) > 1 else stem)
    return names
