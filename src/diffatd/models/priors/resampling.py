"""Carrying pixels and spectra from one size to another."""

from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray


@lru_cache(maxsize=64)
def averaging(old: int, new: int) -> NDArray[np.float64]:
    """The (new, old) matrix that resamples by area."""
    edges = np.arange(new + 1)[:, None] * old / new
    overlap = np.minimum(edges[1:], np.arange(old) + 1) - np.maximum(edges[:-1], np.arange(old))
    return overlap.clip(0) * new / old


def resize_spectrum(
    power: NDArray[np.floating], size: tuple[int, ...], kept: tuple[int, ...] | None = None
) -> NDArray[np.floating]:
    """The power (colours, height, width) at the first `kept` frequencies of a scene of `size`."""
    log_power = np.log(power)
    for axis, new, count in zip((1, 2), size, kept or size, strict=True):
        old = np.arange(power.shape[axis])
        wanted = np.arange(count) * len(old) / new
        log_power = np.apply_along_axis(partial(np.interp, wanted, old), axis, log_power)
    return np.exp(log_power)
