"""Scenes and maps from image files of any supported format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.disk.files import PathLike
from diffatd.errors import DiffATDError, FileError, InputError
from diffatd.formats.medical import open_dicom, open_nifti
from diffatd.formats.pictures import open_numpy, open_picture, open_tiff
from diffatd.formats.rasters import Raster
from diffatd.formats.scene import WHOLE, Scene, choose_slice
from diffatd.grid import Grid

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".npy", ".dcm", ".nii", ".nii.gz"),
)


def read_scene(path: PathLike, *, slice: int | None = None) -> Scene:
    """Open a PNG, JPEG, TIFF, GeoTIFF, NumPy, DICOM or NIfTI file. `slice` picks from a stack."""
    path = Path(path)
    if not path.is_file():
        raise FileError(f"There is no file {path}; check the path.")
    try:
        with path.open("rb") as file:
            start = file.read(132)
        if start.startswith(b"\x93NUMPY"):
            return open_numpy(path, slice)
        if start[128:] == b"DICM":
            return open_dicom(path, slice)
        if start[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
            return open_tiff(path, slice)
        if path.name.lower().endswith((".nii", ".nii.gz")):
            return open_nifti(path, slice)
        choose_slice(path, 1, slice)
        return open_picture(path)
    except DiffATDError:
        raise
    except Exception as error:  # The decoders fail on damaged files in every way there is.
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise FileError(f"Cannot read {path} as an image ({cause}); export it again.") from error


def read_image(path: PathLike, *, slice: int | None = None) -> NDArray[Any]:
    """All of a scene's pixels, as (height, width, channels)."""
    return read_scene(path, slice=slice)[WHOLE]


def read_map(path: PathLike, grid: Grid, *, how: str = "average") -> NDArray[np.float64]:
    """A one-band image for `hint`, `cost` or `exclude`, with NaN for no-data.

    A GeoTIFF is laid onto a grid that is on the Earth, by each cell's `average` or `max`. Any other
    image must have a value for each cell or each pixel.
    """
    try:
        scene = read_scene(path)
    except InputError:
        raise InputError(f"{path} is a stack; save the one slice that is the map.") from None
    sample = scene[:: max(1, scene.shape[0] // 256), :: max(1, scene.shape[1] // 256)]
    if how == "average" and (sample != sample[..., :1]).any():
        raise InputError(
            f"{path} has several bands or colours; give a map with one band of values."
        )
    if isinstance(scene, Raster) and scene.place and scene.place.crs and grid.on_earth:
        return scene.on_grid(grid, how)
    if scene.shape[:2] not in ((grid.rows, grid.cols), grid.shape[:2]):
        raise InputError(
            f"{path} is {scene.shape[0]}x{scene.shape[1]}; give one value for each cell "
            f"({grid.rows}x{grid.cols}) or each pixel ({grid.shape[0]}x{grid.shape[1]})."
        )
    pixels, valid = scene.read()
    return np.where(valid, pixels.max(2).astype(np.float64), np.nan)


def image_files(folder: PathLike) -> list[Path]:
    """The images in a folder and the folders below it, by name. Hidden files are passed over."""
    folder = Path(folder)
    if not folder.is_dir():
        raise FileError(f"There is no folder {folder}; check the path.")
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.name.lower().endswith(SUFFIXES)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not files:
        raise InputError(f"The folder {folder} holds no images; add {', '.join(SUFFIXES)} files.")
    return files


def read_images(source: PathLike, slice: int | None = None) -> Iterator[tuple[str, NDArray[Any]]]:
    """Names and pixels from a folder, one image, or a .npy stack of shape (n, height, width...)."""
    source = Path(source)
    if source.suffix.lower() == ".npy":
        read_scene(source, slice=0)  # Refuses what is not a stack.
        for index, image in enumerate(np.load(source, mmap_mode="r")):
            yield f"image {index} of {source}", np.asarray(image)
    else:
        for path in [source] if source.is_file() else image_files(source):
            yield str(path), read_image(path, slice=slice)
