"""A scene's values, brought onto the cells of a grid. Gaps are left out of every cell."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError
from diffatd.base.extras import need
from diffatd.formats.rasters import affine
from diffatd.formats.scene import Scene, Window
from diffatd.space.grid import Grid, earth_place
from diffatd.space.place import LONLAT, Place, converter, nearest_turn

BLOCK = 2**23
"""How many values are read at a time."""


def warped(scene: Scene, grid: Grid, how: str, bands: slice, dtype: type) -> Floats:
    """(bands, rows, cols): the `average`, `max`, `mode` or `sum` of a mapped scene in each cell."""
    own, place = cast(Place, scene.place), earth_place(grid)
    rasterio, count = need("rasterio"), len(scene.bands[bands])
    source = own if own.crs == place.crs else _unbroken(own, scene.shape[1])
    laid: Floats = np.full((count, *grid.map_shape), np.nan, dtype)
    blocks = list(_blocks(scene, grid, np.s_[0 : grid.rows, 0 : grid.cols], count))
    if not blocks:
        raise InputError(f"{scene.path} has no data anywhere on the grid, which it misses.")
    for cells, pixels in blocks:
        block = laid[:, cells[0], cells[1]].copy()
        need("rasterio.warp").reproject(
            np.moveaxis(scene.values(pixels, bands, dtype), 2, 0).copy(),
            block,
            src_transform=affine(source, pixels),
            src_crs=source.crs,
            dst_transform=affine(place, cells, grid.cell),
            dst_crs=place.crs,
            src_nodata=np.nan,
            dst_nodata=np.nan,
            resampling=rasterio.enums.Resampling[how],
            UNIFIED_SRC_NODATA="NO",
        )
        laid[:, cells[0], cells[1]] = block
    return laid


def first_window(scene: Scene, grid: Grid) -> Window:
    """As many of a mapped scene's pixels under the grid as are read at a time."""
    blocks = _blocks(scene, grid, np.s_[0 : grid.rows, 0 : grid.cols], 1)
    return next((pixels for _, pixels in blocks), np.s_[:1, :1])


def stretched(values: Floats, grid: Grid, labels: bool) -> Floats:
    """(rows, cols): each cell's average, or commonest label, of an image in the scene's frame."""
    if not labels:
        known = _sums(~np.isnan(values), grid)
        return _sums(np.nan_to_num(values), grid) / np.where(known > 1e-6, known, np.nan)
    commonest, most = np.full(grid.map_shape, np.nan), np.full(grid.map_shape, 1e-6)
    for label in np.unique(values[~np.isnan(values)]):
        area = _sums(values == label, grid)
        commonest[area > most], most = label, np.maximum(most, area)
    return commonest


def _sums(values: Any, grid: Grid) -> Floats:
    """Over each cell, with a pixel that it cuts counted by its share."""
    from scipy.sparse import csr_array

    for length, cell in zip(grid.shape[:2], grid.cell, strict=True):
        edges = np.append(np.arange(0, length, cell), length) * len(values) / length
        cuts = np.union1d(edges, np.arange(len(values)))
        cells, pixels = np.searchsorted(edges, cuts[:-1], "right") - 1, cuts[:-1].astype(int)
        values = (csr_array((np.diff(cuts), (cells, pixels))) @ values).T
    return values


def _blocks(scene: Scene, grid: Grid, cells: Window, bands: int) -> Iterator[tuple[Window, Window]]:
    """Blocks of cells with the pixels under them, few enough of each to hold."""
    assert scene.place
    rows, cols = np.meshgrid(
        *(np.linspace(s.start, s.stop, 33) * size for s, size in zip(cells, grid.cell, strict=True))
    )
    lon, lat = earth_place(grid).to_lonlat(row=rows, col=cols)
    under = np.array(scene.place.from_lonlat(lon=lon, lat=lat)).reshape(2, -1)
    under = under[:, np.isfinite(under).all(0)]
    if not under.size:
        return
    margin = 2 + np.ptp(under, axis=1) / 32  # For what lies between the points that were tried.
    first = np.clip(under.min(1) - margin, 0, scene.shape[:2]).astype(int)
    last = np.clip(under.max(1) + margin, 0, scene.shape[:2]).astype(int)
    if (first >= last).any():
        return
    tall, wide = (side.stop - side.start for side in cells)
    if tall * wide == 1 or max((last - first).prod(), tall * wide) * bands <= BLOCK:
        yield cells, np.s_[int(first[0]) : int(last[0]), int(first[1]) : int(last[1])]
        return
    side = cells[wide > tall]
    middle = (side.start + side.stop) // 2
    for half in (slice(side.start, middle), slice(middle, side.stop)):
        yield from _blocks(
            scene, grid, (cells[0], half) if wide > tall else (half, cells[1]), bands
        )


def _unbroken(place: Place, width: int) -> Place:
    """A Mercator map that runs past 180 degrees, about its own meridian: GDAL would cut it."""
    pyproj = need("pyproj")
    with warnings.catch_warnings(action="ignore"):  # That a datum's name is lost.
        crs = pyproj.CRS(place.crs).to_dict()
    if crs.get("proj") not in ("merc", "webmerc", "eqc", "cea"):
        return place
    corners = place.to_map(row=0, col=np.array([0, width]))
    edges = converter(place.crs, LONLAT).transform(*corners)[0]
    if np.abs(edges - crs.get("lon_0", 0)).max() < 180.001:
        return place
    a, b, c, *rest = place.transform
    turned = crs | {"lon_0": nearest_turn(place.meridian, 0), "x_0": 0}
    return replace(
        place, transform=(a, b, c - place.middle, *rest), crs=pyproj.CRS(turned).to_wkt()
    )
