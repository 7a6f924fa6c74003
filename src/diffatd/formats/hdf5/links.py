"""Data that lie in other files, which HDF5 passes over in silence if they are missing."""

import re
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import FileError
from diffatd.base.extras import need
from diffatd.base.remarks import remark

Read = tuple[NDArray[Any], NDArray[np.bool_]]
"""Pixels, and which of them hold data."""


class Frames:
    """An Eiger detector's frames, which its master file links in numbered blocks, as one stack."""

    def __init__(self, path: Path, blocks: list[Any]) -> None:
        self._path, self._blocks = path, blocks
        self.shape = (sum(map(len, blocks)), *blocks[0].shape[1:])
        self.ndim, self.dtype, self.attrs = 3, blocks[0].dtype, blocks[0].attrs

    @classmethod
    def of(cls, path: Path, group: Any) -> Self | None:
        names = sorted(name for name in group if re.fullmatch(r"data_\d{6}", name))
        blocks = [group.get(name) for name in names]
        # A run that was cut short has links to blocks that it never wrote.
        count = max((n + 1 for n, block in enumerate(blocks) if block is not None), default=1)
        for name in names[:count]:
            check_linked(path, group, name)
        if not names or any(getattr(block, "ndim", 0) != 3 for block in blocks[:count]):
            return None
        for name in names[count : count + 1]:
            remark(f"The frames of {path} stop short, as {_target(group, name)} is missing.")
        return cls(path, blocks[:count])

    def read(self, at: tuple[Any, ...]) -> Read:
        """The largest number marks the gaps between the detector's modules, and dead pixels."""
        if at:
            starts = np.cumsum([0, *map(len, self._blocks)])
            block = np.searchsorted(starts, at[0], "right") - 1
            pixels = self._blocks[block][at[0] - starts[block]]
        else:
            pixels = np.concatenate([block[()] for block in self._blocks])
        return pixels, pixels != (np.iinfo(self.dtype).max if self.dtype.kind == "u" else np.nan)


def check_linked(path: Path, group: Any, name: str) -> None:
    if (target := _target(group, name)) and group.get(name) is None:
        raise _missing(path, target)


def written(path: Path, data: Any, at: tuple[Any, ...]) -> Read:
    """A slice. What no source of a virtual data set covers is a gap, and not its fill value."""
    pixels = data[at]
    valid = np.full(pixels.shape, not data.is_virtual)
    for source in data.virtual_sources() if data.is_virtual else ():
        try:
            spans = list(zip(*source.vspace.get_select_bounds(), strict=True))
        except (RuntimeError, TypeError, ValueError):  # It grows with its source.
            spans = [(0, side - 1) for side in data.shape]
        if all(low <= n <= high for n, (low, high) in zip(at, spans, strict=False)):
            _check_source(path, Path(data.file.filename), source)
            valid[tuple(slice(low, high + 1) for low, high in spans[len(at) :])] = True
    return pixels, valid


def _check_source(path: Path, holder: Path, source: Any) -> None:
    """It is sought where HDF5 seeks it."""
    if "%b" in source.file_name + source.dset_name:  # As many as there are.
        return
    named = holder.absolute() if source.file_name == "." else Path(source.file_name)
    places = holder.parent / named, holder.parent / named.name, named, Path(named.name)
    if (found := next(filter(Path.is_file, places), None)) is None:
        raise _missing(path, source.file_name)
    try:
        with need("h5py").File(found, "r") as file:
            if source.dset_name not in file:
                raise _missing(path, f"{found}::{source.dset_name}")
    except OSError as error:
        if not isinstance(error, BlockingIOError) and not re.search(
            "already open|SWMR", str(error)
        ):
            raise _missing(path, source.file_name) from error


def _target(group: Any, name: str) -> str | None:
    """The file that a link leads to."""
    return getattr(group.get(name, getlink=True), "filename", None)


def _missing(path: Path, name: str) -> FileError:
    return FileError(
        f"{path} keeps its data in {name}, which is missing or unreadable; put that beside it."
    )
