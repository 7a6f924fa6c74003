"""A user's map of where the target is likelier, as terms of a logit."""

import numpy as np
from scipy.ndimage import gaussian_filter

from diffatd.beliefs.kriging import Array

FLOOR = 0.2  # Of the hint's mean. A zero in the hint makes a cell unlikely, never impossible.


def hint_terms(hint: Array) -> Array:
    """(2, rows, cols): log(hint / its mean), as given and blurred. NaN counts as the mean."""
    known = ~np.isnan(hint)
    mean = hint[known].mean() if known.any() else 0
    if not mean:
        return np.zeros((2, *hint.shape), np.float32)
    ratio = np.where(known, hint / mean, 1).astype(np.float32)
    return np.log((np.stack([ratio, gaussian_filter(ratio, 1.0)]) + FLOOR) / (1 + FLOOR))
