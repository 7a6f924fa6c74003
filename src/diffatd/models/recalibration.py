"""How much target is left, from a stack that has been tested on this search.

Most of the total lies in the many places that are each thought unlikely. So what matters is the
error that they share, and the stack's record shows how large that may be.
"""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit, logit, softmax

from diffatd.base.arrays import Floats, Mask
from diffatd.models.forecaster import Forecaster
from diffatd.models.totals import DRAWS, Total, total_of
from diffatd.models.tuning import Recalibration

LOGITS = np.linspace(-14, 8, 89)
STEPS = np.linspace(-3, 3, 25)  # Of an error, in standard deviations.


def recalibrated(forecaster: Forecaster, doubtful: Mask) -> tuple[Floats, Floats, Total]:
    """As a `Remainder`."""
    maps, units, tuning = forecaster.maps(), forecaster.units, forecaster.tuning
    own = tuning.recalibration_beside_process if forecaster.models.process else tuning.recalibration
    curves, weights = _curves(*forecaster.models.stack.record(), own)
    said = maps.expected.ravel().clip(1e-6, 1 - 1e-6)
    logits = logit(said)
    expected = np.interp(logits, LOGITS, weights @ curves)
    # How large an outcome is, if there is one, stays as the models had it.
    doubt = (np.square(maps.sd.ravel()) / (said * (1 - said))).clip(0, 1)
    sd = np.sqrt(doubt * expected * (1 - expected))
    nearest = np.rint(np.interp(logits[doubtful], LOGITS, np.arange(len(LOGITS)))).astype(np.intp)
    sums = curves @ np.bincount(nearest, minlength=len(LOGITS))
    floor, whole = units.floor * np.count_nonzero(doubtful), float(expected[doubtful].sum())
    total = Total(0, 0, 0)
    if whole:
        order = np.argsort(sums)
        shares = np.interp(np.arange(0.5, DRAWS) / DRAWS, weights[order].cumsum(), sums[order])
        shares /= weights @ sums
        together = _together((sd * doubtful).reshape(maps.sd.shape), own.reach)
        total = total_of(whole, whole * shares, together * shares, 1, tuning.widening)
    total = Total(*(floor + units.rate * end for end in total))
    return units.floor + units.rate * expected, units.rate * sd, total


def _curves(said: Floats, outcomes: Floats, tuning: Recalibration) -> tuple[Floats, Floats]:
    """What the outcome may really be at each of `LOGITS`, and each such curve's weight."""
    levels, slopes = (grid.reshape(-1, 1) for grid in np.meshgrid(STEPS, STEPS))

    def moved(logits: Floats) -> Floats:
        unlikely, rarity = expit(-logits), np.minimum(np.logaddexp(0, -logits), 8)
        shift = (tuning.level + tuning.level_doubt * levels) * unlikely
        return logits + shift - (tuning.slope + tuning.slope_doubt * slopes) * rarity

    tested = moved(said)
    fit = (outcomes * tested - np.logaddexp(0, tested)).sum(1) * tuning.evidence
    return expit(moved(LOGITS)), softmax(fit - (levels**2 + slopes**2)[:, 0] / 2)


def _together(sd: Floats, reach: float) -> float:
    """The variance of a sum of cells that err with their neighbours. Sites in a list have none."""
    if sd.ndim == 1:
        return float(np.square(sd).sum())
    return float((sd * gaussian_filter(sd, reach, mode="constant")).sum() * 2 * np.pi * reach**2)
