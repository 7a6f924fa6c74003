"""GeoTIFF: read by window, laid onto a grid, and written."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.disk.files import PathLike, write_whole
from diffatd.errors import FileError, InputError
from diffatd.extras import need
from diffatd.formats.scene import WHOLE, Scene, Window, check_size
from diffatd.grid import Grid
from diffatd.place import Place

MAX_PIXELS = 2**36
CACHE_MB = 128  # GDAL's own default is a twentieth of the machine's memory.


class Raster(Scene):
    """Only its header is read at first. An alpha band is no channel: it marks no-data."""

    def __init__(self, path: Path, driver: str) -> None:
        self.path, self.driver = path, driver
        with self._open() as file:
            self.bands = [n for n, kind in enumerate(file.colorinterp, 1) if kind.name != "alpha"]
            self._false_alpha = len(self.bands) < file.count and not _is_coverage(file)
            if self._false_alpha:
                self.bands = list(file.indexes)
            self.shape = (file.height, file.width, len(self.bands))
            if file.height * file.width > MAX_PIXELS:
                raise FileError(f"{path} has more than {MAX_PIXELS:,} pixels; crop or reduce it.")
            if not file.transform.is_identity:
                crs = file.crs.to_wkt() if file.crs else None
                self.place = Place.measured(tuple(file.transform)[:6], crs, self.shape)

    def read(self, window: Window = WHOLE) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        rows, cols = (range(size)[side] for side, size in zip(window, self.shape, strict=False))
        shape = (len(self.bands), len(rows), len(cols))
        check_size(self.path, shape)
        part = {"window": ((rows.start, rows.stop), (cols.start, cols.stop)), "out_shape": shape}
        with self._open() as file:
            pixels = file.read(self.bands, **part).transpose(1, 2, 0)
            if self._false_alpha:
                valid = (pixels != file.nodata).any(2)
            else:
                valid = file.read_masks(self.bands, **part).any(0)
        return pixels, valid & np.isfinite(pixels).all(2)

    def on_grid(self, grid: Grid, how: str) -> NDArray[np.float64]:
        """The `average` or `max` over each cell, of the highest band; NaN where it has no data."""
        assert grid.place is not None
        rasterio, bands = need("rasterio"), self.bands if how == "max" else self.bands[:1]
        laid = np.full((len(bands), grid.rows, grid.cols), np.nan)
        with self._open() as file:
            undeclared = file.nodata is None and file.dtypes[0].startswith("float")
            need("rasterio.warp").reproject(
                rasterio.band(file, bands),
                laid,
                src_alpha=next((n for n in file.indexes if n not in self.bands), 0),
                dst_transform=_cell_transform(grid),
                dst_crs=grid.place.crs,
                # Otherwise one NaN that is not declared as no-data would void its whole cell.
                src_nodata=np.nan if undeclared else file.nodata,
                dst_nodata=np.nan,
                resampling=rasterio.enums.Resampling[how],
            )
        values = np.fmax.reduce(laid)
        if np.isnan(values).all():
            raise InputError(f"{self.path} has no data anywhere on the grid; check its area.")
        return values

    @contextmanager
    def _open(self) -> Iterator[Any]:
        rasterio = need("rasterio")
        try:
            # One driver, so that a file cannot turn out to be a pointer to other files or hosts.
            with (
                warnings.catch_warnings(action="ignore", category=UserWarning),
                rasterio.Env(GDAL_CACHEMAX=CACHE_MB * 2**20),
                rasterio.open(self.path.absolute(), driver=self.driver) as file,
            ):
                yield file
        except (rasterio.errors.RasterioError, OSError) as error:
            cause = error.__cause__ or error
            raise FileError(
                f"Cannot read {self.path} ({cause}); copy or export it again."
            ) from error


def write_geotiff(path: PathLike, grid: Grid, bands: dict[str, NDArray[Any]]) -> None:
    """Named maps with one pixel for each cell. NaN is no-data."""
    profile = {"height": grid.rows, "width": grid.cols, "count": len(bands), "dtype": "float32"}
    if grid.place:
        profile |= {"transform": _cell_transform(grid), "crs": grid.place.crs}
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        need("rasterio").MemoryFile() as memory,
    ):
        with memory.open(driver="GTiff", nodata=np.nan, compress="deflate", **profile) as file:
            file.write(np.array(list(bands.values()), np.float32))
            file.descriptions = tuple(bands)
        write_whole(path, memory.read())


def _is_coverage(file: Any) -> bool:
    """GDAL calls any fourth 8-bit band alpha, even infrared. Real alpha is mostly on or off."""
    if file.driver != "GTiff":
        return True
    height, width = min(file.height, 256), min(file.width, 256)
    top, left = (file.height - height) // 2, (file.width - width) // 2
    alpha = file.read(file.count, window=((top, top + height), (left, left + width)))
    return bool(np.isin(alpha, (0, alpha.max())).mean() > 0.5)


def _cell_transform(grid: Grid) -> Any:
    assert grid.place is not None
    (a, b, c, d, e, f), (tall, wide) = grid.place.transform, grid.cell
    return need("rasterio").Affine(a * wide, b * tall, c, d * wide, e * tall, f)
