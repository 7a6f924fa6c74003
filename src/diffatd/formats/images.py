"""Scenes from image files of any supported format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import DiffATDError, FileError, InputError
from diffatd.base.files import PathLike, file_and_part
from diffatd.formats.arrays import open_numpy
from diffatd.formats.hdf5.reading import is_hdf5, open_hdf5
from diffatd.formats.kinds import check_not_misplaced
from diffatd.formats.medical import open_dicom, open_nifti
from diffatd.formats.pictures import open_picture
from diffatd.formats.rasters import Raster
from diffatd.formats.scene import WHOLE, Scene, Slice, choose_slice
from diffatd.formats.tiffs import open_tiff

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".npy", ".dcm", ".nii", ".nii.gz"),
)
DRIVERS = {".asc": "AAIGrid", ".img": "HFA", ".bil": "EHdr", ".jp2": "JP2OpenJPEG"}


def read_scene(path: PathLike, *, slice: int | None = None, nodata: float | None = None) -> Scene:
    """Open a PNG, JPEG, TIFF, GeoTIFF, NumPy, HDF5, DICOM or NIfTI file.

    `slice` picks from a stack, and `FILE::NAME` among the data sets of an HDF5 file. `nodata` is a
    value that marks gaps, for a file that does not declare it.
    """
    scene = open_image(path, slice)
    scene.nodata = nodata
    return scene


def open_image(name: PathLike, index: Slice = None, *, stored: bool = False) -> Scene:
    """With `stored`, a palette gives its indices and not its colours, as masks and labels need."""
    path, part = file_and_part(name)
    try:
        with path.open("rb") as file:
            start, hdf5 = file.read(132), is_hdf5(file)
        if hdf5:
            return open_hdf5(path, part, index)
        if part:
            raise FileError(f"{path} has no data sets to choose from; leave out ::{part}.")
        if start.startswith(b"\x93NUMPY"):
            return open_numpy(path, index)
        if start[128:132] == b"DICM":
            return open_dicom(path, index)
        if start[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
            return open_tiff(path, index, stored)
        if path.name.lower().endswith((".nii", ".nii.gz")):
            return open_nifti(path, index)
        choose_slice(path, 1, index)
        driver = DRIVERS.get(path.suffix.lower())
        return Raster(path, driver) if driver else open_picture(path, stored)
    except DiffATDError:
        raise
    except Exception as error:  # The decoders fail on damaged files in every way there is.
        check_not_misplaced(path, "an image")
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise FileError(f"Cannot read {path} as an image ({cause}); export it again.") from error


def is_image(name: PathLike) -> bool:
    """By its name alone."""
    others = (*DRIVERS, ".h5", ".hdf5", ".hdf", ".nxs", ".nx", ".nx5", ".emd", ".mat")
    return str(name).partition("::")[0].lower().endswith(SUFFIXES + others)


def read_image(path: PathLike, *, slice: int | None = None) -> NDArray[Any]:
    """All of a scene's pixels, as (height, width, channels)."""
    return read_scene(path, slice=slice)[WHOLE]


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
