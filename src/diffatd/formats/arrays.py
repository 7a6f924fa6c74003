"""NumPy files and HDF5 data sets."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from diffatd.base.errors import FileError
from diffatd.base.extras import need
from diffatd.formats.scene import Band, Scene, Slice, check_size, choose_slice
from diffatd.space.grid import check_channels_last


def open_numpy(path: Path, index: Slice) -> Scene:
    pixels = np.load(path, mmap_mode="r")
    if index is ...:
        return Scene(path, pixels)
    if pixels.ndim == 4 or index is not None:
        pixels = pixels[choose_slice(path, len(pixels) if pixels.ndim > 2 else 0, index)]
    else:
        remedy = "save it as (height, width, channels), or choose one with --slice"
        check_channels_last(f"The shape of {path}", pixels.shape, remedy)
    return Scene(path, pixels)


def open_hdf5(path: Path, name: str | None, index: Slice) -> Scene:
    """The last two axes are the image, unless the last is short enough to be its colours."""
    with need("h5py").File(path, "r") as file:
        data = _data_set(path, file, name)
        if index is ...:
            check_size(path, data.shape)
            pixels = data[()].squeeze() if data.ndim > 3 else data[()]
        else:
            stack = data.shape[: -3 if data.ndim > 2 and data.shape[-1] <= 4 else -2]
            check_size(path, data.shape[len(stack) :])
            pixels = data[np.unravel_index(choose_slice(path, math.prod(stack), index), stack)]
        # The names are those of the CF conventions, which netCDF follows.
        scale, offset, fill = (
            np.ravel(data.attrs.get(key, default))[0]
            for key, default in (("scale_factor", 1), ("add_offset", 0), ("_FillValue", np.nan))
        )
    pixels = np.atleast_3d(pixels)
    bands = [Band(scale=float(scale), offset=float(offset))] * pixels.shape[2]
    return Scene(path, pixels, pixels != fill, bands)


def _data_set(path: Path, file: Any, name: str | None) -> Any:
    def is_image(item: Any) -> bool:
        shape = getattr(item, "shape", None) or ()
        return sum(side > 1 for side in shape) > 1 and item.dtype.kind in "buif"

    if name and is_image(chosen := file.get(name)):
        return chosen
    names: list[str] = []
    file.visititems(lambda key, item: names.append(key) if is_image(item) else None)
    if not names:
        raise FileError(f"{path} holds no data set of numbers with two or more axes.")
    if name or len(names) > 1:
        listed = ", ".join(f"{key} ({'x'.join(map(str, file[key].shape))})" for key in names[:20])
        raise FileError(f"{path} holds the images {listed}; choose one, as in {path}::{names[0]}.")
    return file[names[0]]
