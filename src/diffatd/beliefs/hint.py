"""A user's map of where the target is likelier, as terms of a logit."""

import numpy as np
from scipy.ndimage import gaussian_filter

from diffatd.boed.kriging import Array

FLOOR = 0.2  # Of the hint's mean. A zero in the hint makes a cell unlikely, never impossible.


def hint_terms(hint: Array | None, shape: tuple[int, int]) -> Array:
    """log(hint / its mean), as given and blurred: (2, rows, cols). NaN counts as the mean.

    A hint that is the same everywhere has no terms.
    """
    if hint is None or np.isnan(hint).all() or np.nanmin(hint) == np.nanmax(hint):
        return np.zeros((0, *shape), np.float32)
    ratio = np.nan_to_num(hint / np.nanmean(hint), nan=1).astype(np.float32)
    return np.log((np.stack([ratio, gaussian_filter(ratio, 1.0)]) + FLOOR) / (1 + FLOOR))
