"""An image from an HDF5 file."""

import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from diffatd.base.errors import FileError
from diffatd.base.extras import need
from diffatd.formats.hdf5.contents import data_set
from diffatd.formats.hdf5.links import Frames, written
from diffatd.formats.hdf5.nexus import stage_of
from diffatd.formats.scene import Band, Scene, Slice, check_size, choose_slice

SIGNATURE = b"\x89HDF\r\n\x1a\n"


def is_hdf5(file: BinaryIO) -> bool:
    """A block of the user's own, such as MATLAB's header, may come first."""
    size = file.seek(0, 2)
    starts = [0, *(2**power for power in range(9, size.bit_length()))]
    return any(file.seek(start) == start and file.read(8) == SIGNATURE for start in starts)


def open_hdf5(path: Path, name: str | None, index: Slice) -> Scene:
    """The last two axes are the image, unless the last is short enough to be its colours."""
    with _opened(path) as file:
        data, group = data_set(path, file, name)
        stack = data.shape[: -3 if data.ndim > 2 and data.shape[-1] <= 4 else -2]
        at = (
            ()
            if index is ...
            else np.unravel_index(choose_slice(path, math.prod(stack), index), stack)
        )
        check_size(path, data.shape[len(at) :])
        pixels, valid = data.read(at) if isinstance(data, Frames) else written(path, data, at)
        if index is ... and data.ndim > 3:
            pixels, valid = pixels.squeeze(), valid.squeeze()
        # The names are those of the CF conventions, which netCDF follows.
        scale, offset, fill = (
            np.ravel(data.attrs.get(key, default))[0]
            for key, default in (("scale_factor", 1), ("add_offset", 0), ("_FillValue", np.nan))
        )
        stage = stage_of(path, group, data, len(stack)) if group and index is not ... else None
    bands = [Band(scale=float(scale), offset=float(offset))] * np.atleast_3d(pixels).shape[2]
    scene = Scene(path, pixels, valid & (pixels != fill), bands)
    scene.stage = stage
    return scene


def _opened(path: Path) -> Any:
    h5py = need("h5py")
    need("hdf5plugin")  # Importing it registers detectors' filters, such as bitshuffle and LZ4.
    try:
        return h5py.File(path, "r")
    except OSError as error:
        if not isinstance(error, BlockingIOError) and "already open" not in str(error):
            raise
    try:
        return h5py.File(path, "r", swmr=True)
    except OSError as error:
        raise FileError(
            f"Another program is writing {path}, or stopped while it did; wait until it is closed, "
            "or have it written in SWMR mode. After a crash, run h5clear -s on it."
        ) from error
