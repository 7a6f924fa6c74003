"""Users' arrays as checked tensors, seeded randomness, and the size of a block of work."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError
from diffatd.nets.networks import generator

BLOCK = 2**18
"""Values in one block of a table. Blocks bound the memory, and this many stay in the cache."""


def tensor(name: str, value: Any, dtype: torch.dtype | None = None) -> Tensor:
    """A finite tensor. Python's floats have no precision of their own, so they take `dtype`."""
    try:
        if _has_precision(value):
            value = torch.stack([tensor(name, part) for part in value])
        elif isinstance(value, list | tuple | range | float | int):
            whole = np.asarray(value).dtype.kind in "biu"
            value = torch.tensor(value, dtype=None if whole else dtype)
        elif not isinstance(value, Tensor):
            value = torch.from_numpy(np.array(value, order="C"))
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers ({error}).") from error
    # A finite sum settles it far faster than looking at each value.
    if not value.sum().isfinite() and len(broken := (~value.isfinite()).nonzero()):
        place = f" at {broken[0].tolist()}" if value.ndim else ""
        raise InputError(f"{name} must be finite, but has {value[tuple(broken[0])].item()}{place}.")
    return value


def real(name: str, value: Any, dtype: torch.dtype | None = None) -> Tensor:
    """As `precise`, with whole numbers made floats, on a device that has double precision."""
    value = precise(name, value, dtype)
    value = value.cpu() if lacks_double(value.device) else value
    return value if value.is_floating_point() else narrowed(value.double(), dtype)


def precise(name: str, value: Any, dtype: torch.dtype | None = None) -> Tensor:
    """As `tensor`, but Python's floats stay in double precision if `dtype` would lose them."""
    if isinstance(value, list | tuple | float) and not _has_precision(value):
        value = tensor(name, value, torch.float64)
        return narrowed(value, dtype) if value.is_floating_point() else value
    return tensor(name, value, dtype)


def narrowed(values: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """In `dtype`, unless that changes a large number, or blurs rows that lie close together."""
    narrow = values.to(dtype or torch.get_default_dtype())
    if not values.numel():
        return narrow
    error = (narrow - values).abs()
    span = values.amax(0) - values.amin(0) if values.ndim else values * 0
    lost = (values.abs() > 2**24) | ((error > 1e-4 * span) & (span > 1e-12 * values.abs()))
    return values if (lost & (error > 0)).any() else narrow


def lacks_double(device: torch.device) -> bool:
    """As Apple's GPUs do."""
    return device.type == "mps"


def _has_precision(value: Any) -> bool:
    return (
        isinstance(value, list | tuple)
        and bool(value)
        and isinstance(value[0], Tensor | np.ndarray)
    )


def rows(values: Tensor) -> Tensor:
    """(n, ...) to (n, values in each)."""
    return values.reshape(len(values), values.shape[1:].numel())


def sizes(total: int, most: int) -> Iterator[int]:
    """Split a count into nearly equal parts of at most `most`."""
    parts = -(-total // max(most, 1))
    return (total // parts + (n < total % parts) for n in range(parts))


def resampled(weights: Tensor, count: int) -> Tensor:
    """The positions of `count` draws by weight. Systematic, which adds the least noise."""
    marks = (torch.arange(count).to(weights) + torch.rand(())) / count
    return torch.searchsorted(weights.cumsum(0), marks).clamp_max(len(weights) - 1)


def subseed(*key: int) -> int:
    """An independent seed for each key, such as a seed and a step number."""
    key = tuple(whole_number("seed", part, least=0) for part in key)
    return generator(*key).initial_seed()


@contextmanager
def seeded(*key: int) -> Iterator[None]:
    """torch.distributions draw from the global generator, so seed it and put it back afterwards."""
    used = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    with torch.random.fork_rng(used):
        torch.default_generator.manual_seed(seed := subseed(*key))
        if used:
            torch.cuda.manual_seed_all(seed)
        before = np.random.get_state()  # noqa: NPY002  (A user's simulator may draw from it.)
        try:
            np.random.seed(seed)  # noqa: NPY002
            yield
        finally:
            np.random.set_state(before)  # noqa: NPY002
