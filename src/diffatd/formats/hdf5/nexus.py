"""What NeXus says of a file's main image and its axes (manual.nexusformat.org, NXdata)."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from diffatd.base.remarks import remark
from diffatd.space.stage import Stage, convert


def is_plot(item: Any) -> bool:
    return hasattr(item, "keys") and _words(item, "NX_class") == ["NXdata"]


def default_group(file: Any) -> Any:
    """The NXdata group at the end of the chain of `default` attributes, if there is one."""
    item = file
    for _ in range(9):  # A chain that loops must end.
        if item is not None and (name := _words(item, "default")) and not is_plot(item):
            item = item.get(name[0])
    return item if is_plot(item) else None


def signal_name(group: Any) -> str | None:
    """Older files mark the data set, and not the group."""
    marked = [key for key in group if _words(group.get(key), "signal") == ["1"]]
    return next(iter(_words(group, "signal") + marked + ["data"] * ("data" in list(group))), None)


def stage_of(path: Path, group: Any, data: Any, first: int) -> Stage | None:
    """From the axes of dimension `first`, the rows, and of the next. They may run either way."""
    names = dict(enumerate(_words(group, "axes") or _words(data, "axes")))
    for name in list(names.values()):
        if len(index := _words(group, f"{name}_indices")) == 1 and index[0].isdecimal():
            names[int(index[0])] = name
    down, across = (group.get(names.get(n, ".")) for n in (first, first + 1))
    if not all(
        getattr(axis, "ndim", 0) == 1 and axis.dtype.kind in "iuf" for axis in (down, across)
    ):
        return None
    unit, other = (" ".join(_words(axis, "units")) or "units" for axis in (across, down))
    lines = _line(across[()], data.shape[first + 1]), _line(down[()], data.shape[first])
    with suppress(ValueError):
        if lines[0] and lines[1]:
            (left, width), (top, height) = lines[0], (convert(n, other, unit) for n in lines[1])
            if re.search(r"(^|[\W_])x$", names[first], re.IGNORECASE):
                remark(f"x runs along the columns, so in {path} it is the axis {names[first + 1]}.")
            return Stage((width, height), (left, top), unit)
    remark(f"The axes of {path} are not even steps in one kind of unit, so it has no stage.")
    return None


def _line(values: Any, count: int) -> tuple[float, float] | None:
    """The first pixel's edge, and the step. An axis gives either centres or edges."""
    values = np.asarray(values, float)
    if len(values) not in (count, count + 1) or len(values) < 2 or not np.isfinite(values).all():
        return None
    step, start = np.polyfit(steps := np.arange(len(values)), values, 1)
    if np.abs(start + step * steps - values).max() >= abs(step) / 4:  # Encoders jitter a little.
        return None
    edge = start - step / 2 * (len(values) == count)
    return float(f"{edge:.12g}"), float(f"{step:.12g}")


def _words(item: Any, key: str) -> list[str]:
    """An attribute, which may be text or bytes, one or a list, or a list as `y:x`."""
    given = np.ravel(getattr(item, "attrs", {}).get(key, [])).tolist()
    # Older programs write the µ of a unit in Latin-1, which h5py keeps as an escape.
    texts = (
        one.decode(errors="surrogateescape") if isinstance(one, bytes) else str(one)
        for one in given
    )
    return [
        word for text in texts for word in re.split("[:,] *", text.replace("\udcb5", "µ")) if word
    ]
