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


def to_numpy(values: Any) -> NDArray[Any]:
    """Also from a torch tensor, wherever it is."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
