"""How far each model and the hint are trusted before any outcome is known."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.linalg import block_diag

from diffatd.beliefs.stacking import Stacking

SHARES = {"general": 1.0, "adapted": 1.2, "gaussian": 0.15, "particles": 0.5}
GAUSSIAN_SHARES = {"components": 8.0, "layout": 0.4}
"""The Gaussian's share instead, if the prior has this part and so knows where things lie."""
DOUBT, TOTAL_DOUBT, LEVEL_DOUBT = 0.25, 0.15, 0.3

HINT = np.array([0.95, 0.2])  # As given, and blurred.
HINT_LEVEL = -2.0
BESIDE_HINT = 0.4  # The models' total beside a sound hint, which says much of what they would.
HINT_DOUBT = 0.35


def first_trust(names: Sequence[str], parts: Collection[str], hinted: bool) -> Stacking:
    """The prior on the weights of the models, of the hint's terms if any, and of the level."""
    gaussian = next((GAUSSIAN_SHARES[p] for p in parts if p in GAUSSIAN_SHARES), SHARES["gaussian"])
    shares = np.array([gaussian if name == "gaussian" else SHARES[name] for name in names])
    shares, count = shares / shares.sum(), len(names)
    # Weight moves more freely between the models than into or out of them all.
    models = DOUBT**2 * (np.eye(count) - 1 / count) + TOTAL_DOUBT**2 * np.outer(shares, shares)
    if not hinted:
        mean, covariance = np.append(shares, 0), block_diag(models, LEVEL_DOUBT**2)
    else:
        # The chief doubt is along the line from no hint to a sound one, so that what a failing
        # hint loses goes back to the models.
        mean = np.concatenate([BESIDE_HINT * shares, HINT, [HINT_LEVEL]])
        line = mean - np.concatenate([shares, [0, 0, 0]])
        covariance = block_diag(models / 2, 0.15**2 * np.eye(2), 1.2**2)
        covariance += HINT_DOUBT**2 * np.outer(line, line)
    return Stacking(mean, covariance, floor=np.append(np.zeros(len(mean) - 1), -20))
