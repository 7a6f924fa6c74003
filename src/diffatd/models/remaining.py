"""How much target is left, with an interval."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import gammaincinv

from diffatd.base.arrays import Floats
from diffatd.models.tuning import TUNING, Tuning

COVERAGE = 0.9


def total(
    expected: Floats, sd: Floats, unit: float = 1, tuning: Tuning = TUNING
) -> tuple[float, float, float]:
    """The sum of `expected`, and the ends of an interval around it, from a gamma distribution.

    Cells err together, with their neighbours and across the whole scene. `unit` is about the
    most that one cell holds.
    """
    mean, reach = float(expected.sum(dtype=np.float64)), tuning.error_reach
    if not mean:
        return 0.0, 0.0, 0.0
    sd = sd.astype(np.float64)
    # Sites in a list are no neighbours, and have only the error that all share.
    together = (
        np.square(sd).sum()
        if sd.ndim == 1
        else (sd * gaussian_filter(sd, reach, mode="constant")).sum() * 2 * np.pi * reach**2
    )
    shape = 1 / (together / mean**2 + tuning.scene_doubt**2)
    low, high = mean / shape * gammaincinv(shape, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
    # A gamma is never 0, but a search often has found all there is.
    return mean, float(low) if low > 0.5 * unit else 0.0, max(float(high), mean)
