"""Which of an HDF5 file's data sets is the image."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from diffatd.base.errors import FileError
from diffatd.formats.hdf5.links import Frames, check_linked
from diffatd.formats.hdf5.nexus import default_group, is_plot, signal_name


def data_set(path: Path, file: Any, name: str | None) -> tuple[Any, Any]:
    """The one that is named, that NeXus marks, or that is alone; and its NXdata group, if any."""
    items = dict(_walk(file, "", set()))
    groups = [item for item in items.values() if is_plot(item)]
    if name:
        check_linked(path, file, name)
        chosen = file.get(name)
        for group in groups if _is_image(chosen) else ():
            if group.get(signal_name(group) or ".") == chosen:
                return chosen, group
        if _is_image(chosen):
            return chosen, None
        groups = [chosen] if is_plot(chosen) else []
    elif marked := default_group(file):
        groups = [marked]
    plotted = [(data, group) for group in groups if _is_image(data := _signal(path, group))]
    if len(plotted) == 1:
        return plotted[0]
    names = [key for key, item in items.items() if _is_image(item)]
    if len(names) < 2 and not name:  # What is left may be only a calibration.
        for key in items:
            check_linked(path, file, key)
    if not names:
        raise FileError(f"{path} holds no data set of numbers with two or more axes.")
    if name or len(names) > 1:
        listed = ", ".join(f"{key} ({'x'.join(map(str, items[key].shape))})" for key in names[:20])
        raise FileError(f"{path} holds the images {listed}; choose one, as in {path}::{names[0]}.")
    return data_set(path, file, names[0])


def _signal(path: Path, group: Any) -> Any:
    if (name := signal_name(group)) is None:
        return Frames.of(path, group)
    check_linked(path, group, name)
    return group.get(name)


def _is_image(item: Any) -> bool:
    shape = getattr(item, "shape", None) or ()
    return sum(side > 1 for side in shape) > 1 and item.dtype.kind in "buif"


def _walk(group: Any, prefix: str, seen: set[Any]) -> Iterator[tuple[str, Any]]:
    """Each item once. Unlike h5py's visit it follows links, and a broken one gives None."""
    for key in group:
        if (item := group.get(key)) is None or item.id not in seen:
            yield prefix + key, item
            if item is not None:
                seen.add(item.id)
            if hasattr(item, "keys"):
                yield from _walk(item, f"{prefix}{key}/", seen)
