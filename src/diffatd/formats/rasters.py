"""Rasters that lie on a map, read by window and written through GDAL."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import DiffATDError, FileError
from diffatd.base.extras import need
from diffatd.base.files import PathLike, write_atomically
from diffatd.base.remarks import remark
from diffatd.base.text import read_text
from diffatd.formats.scene import COLOURS, WHOLE, Band, Scene, Window, check_size
from diffatd.space.grid import Grid
from diffatd.space.place import Place

COLOUR_NAMES = [band.name for band in COLOURS]
MAX_PIXELS = 2**36
CACHE_MB = 128  # GDAL's own default is a twentieth of the machine's memory.


class Raster(Scene):
    """Only its header is read at first. An alpha band is no channel: it marks no-data."""

    def __init__(self, path: Path, driver: str) -> None:
        self.path, self.driver = path, driver
        with _opened(path, driver) as file:
            kinds = [kind.name for kind in file.colorinterp]
            self._false_alpha = "alpha" in kinds and not _is_coverage(file)
            self._indexes = [
                n for n, kind in enumerate(kinds, 1) if kind != "alpha" or self._false_alpha
            ]
            bands = [
                Band(name or kind * (kind in COLOUR_NAMES), scale, offset, kind == "palette")
                for name, kind, scale, offset in zip(
                    file.descriptions, kinds, file.scales, file.offsets, strict=True
                )
            ]
            self.bands = [bands[n - 1] for n in self._indexes]
            self.shape = (file.height, file.width, len(self.bands))
            if file.height * file.width > MAX_PIXELS:
                raise FileError(f"{path} has more than {MAX_PIXELS:,} pixels; crop or reduce it.")
            self.place = _place(path, file)

    def _stored(self, window: Window, bands: slice) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        rows, cols = (range(size)[side] for side, size in zip(window, self.shape, strict=False))
        indexes = self._indexes[bands]
        shape = (len(indexes), len(rows), len(cols))
        check_size(self.path, shape)
        part = {"window": ((rows.start, rows.stop), (cols.start, cols.stop)), "out_shape": shape}
        with _opened(self.path, self.driver) as file:
            pixels = file.read(indexes, **part)
            if self._false_alpha and "alpha" in (flag.name for flag in file.mask_flag_enums[0]):
                valid = np.ones(shape, bool)
            else:
                valid = file.read_masks(indexes, **part) > 0
        return pixels.transpose(1, 2, 0), valid.transpose(1, 2, 0)


def world_place(path: Path, driver: str) -> Place | None:
    """Where a world file beside a picture puts it, if there is one."""
    kind = path.suffix[1:].lower()
    endings = (f"{kind[:1]}{kind[-1:]}w", f"{kind}w", "wld", f"{kind}.aux.xml")
    cases = (case for ending in endings for case in (ending, ending.upper()))
    if not any(path.with_name(f"{path.stem}.{ending}").exists() for ending in cases):
        return None
    try:
        with _opened(path, driver) as file:
            return _place(path, file)
    except DiffATDError as error:  # Its pixels are of use all the same.
        remark(f"{path} is read without its place on the map. {error}")
        return None


def write_geotiff(
    path: PathLike, grid: Grid, bands: dict[str, NDArray[Any]], overwrite: bool = False
) -> None:
    """Named maps with one pixel for each cell. NaN is no-data."""
    profile = {"height": grid.rows, "width": grid.cols, "count": len(bands), "dtype": "float32"}
    if grid.place:
        profile |= {"transform": affine(grid.place, WHOLE, grid.cell), "crs": grid.place.crs}
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        need("rasterio").MemoryFile() as memory,
    ):
        with memory.open(driver="GTiff", nodata=np.nan, compress="deflate", **profile) as file:
            file.write(np.array(list(bands.values()), np.float32))
            file.descriptions = tuple(bands)
        write_atomically(path, memory.read(), overwrite)


def affine(place: Place, window: Window, cell: tuple[int, int] = (1, 1)) -> Any:
    """GDAL's transform for a window, which is counted in cells of `cell` pixels."""
    (a, b, _, d, e, _), (tall, wide) = place.transform, cell
    x, y = place.to_map(row=(window[0].start or 0) * tall, col=(window[1].start or 0) * wide)
    return need("rasterio").Affine(a * wide, b * tall, x, d * wide, e * tall, y)


@contextmanager
def _opened(path: Path, driver: str) -> Iterator[Any]:
    rasterio = need("rasterio")
    try:
        # One driver, so that a file cannot turn out to be a pointer to other files or hosts.
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            rasterio.Env(GDAL_CACHEMAX=CACHE_MB * 2**20),
            rasterio.open(path.absolute(), driver=driver) as file,
        ):
            yield file
    except (rasterio.errors.RasterioError, OSError) as error:
        cause = error.__cause__ or error
        raise FileError(f"Cannot read {path} ({cause}); copy or export it again.") from error


def _place(path: Path, file: Any) -> Place | None:
    if file.transform.is_identity:
        return None
    crs = file.crs
    for beside in (path.with_suffix(".prj"), path.with_suffix(".PRJ")):
        if not crs and beside.exists():  # GDAL looks for one only beside some formats.
            with suppress(ValueError):
                crs = need("rasterio.crs").CRS.from_wkt(read_text(beside, 2**20))
    return Place.measured(tuple(file.transform)[:6], crs.to_wkt() if crs else None, file.shape)


def _is_coverage(file: Any) -> bool:
    """GDAL calls any fourth 8-bit band alpha, even infrared. Real alpha is mostly on or off."""
    if file.driver != "GTiff":
        return True
    height, width = min(file.height, 256), min(file.width, 256)
    top, left = (file.height - height) // 2, (file.width - width) // 2
    alpha = file.read(file.count, window=((top, top + height), (left, left + width)))
    return bool(np.isin(alpha, (0, alpha.max())).mean() > 0.5)
