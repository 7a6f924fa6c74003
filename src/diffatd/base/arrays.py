"""The kinds of array that floors hand each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Index = Ints | slice
"""Some places. A slice is quicker where they are in a row."""

EVERYWHERE = slice(None)
NOWHERE: Ints = np.zeros(0, np.intp)


def indices(index: Index, size: int) -> Ints:
    return np.arange(*index.indices(size)) if isinstance(index, slice) else index


def distinct(index: Ints) -> Ints:
    """Sorted. `np.unique` hashes, which is many times slower."""
    index = np.sort(index)
    return np.concatenate([index[:1], index[1:][index[1:] != index[:-1]]])


def highest(values: Floats, count: int) -> Ints:
    """Where the `count` highest are, in no order. Of equal ones, the first are taken."""
    if len(values) <= count:
        return np.arange(len(values))
    rivals = values
    if len(values) > 128 * count:  # The best of a sample set a bar that few others reach.
        rivals = values[values >= np.partition(values[::17], -count)[-count]]
    bar = np.partition(rivals, -count)[-count]
    above = np.flatnonzero(values > bar)
    return np.concatenate([above, np.flatnonzero(values == bar)[: count - len(above)]])


def to_numpy(values: Any) -> NDArray[Any]:
    """Also from a torch tensor, wherever it is."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def finite(value: Any) -> float | None:
    """For a table or JSON, where what is not known is left blank."""
    return float(value) if np.isfinite(value) else None
