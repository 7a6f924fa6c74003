"""Learning the chance of detection from repeat visits (MacKenzie and others, 2002)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

from diffatd.base.arrays import Floats, Ints

CHANCES = (np.arange(40) + 0.5) / 40
SHIFTS = np.linspace(-4, 4, 41)  # Of every place's probit.
PRIOR = 2.5, 2.5  # A beta distribution.
SHIFT_DOUBT = 1.0
MOST_PLACES = 1000


@dataclass(frozen=True, eq=False)
class Detectability:
    """A posterior on `CHANCES`.

    Rare and easy to see looks like common and hard to see, until places are visited again. So how
    common the target is stays open too, as a shift of every place's probit.
    """

    weights: Floats
    shifts: Floats
    """The mean shift that goes with each chance, less its overall mean."""

    @classmethod
    def fit(
        cls, sightings: int, misses: int, seen: Floats, unseen: Floats, blanks: Ints, missed: Floats
    ) -> "Detectability":
        """`seen` and `unseen` are the probits of the visited places, from all the others.

        Places that were seen had so many `sightings` and `misses` in all. Each of the others had
        so many `blanks`, and a chance of being `missed` by its visits of known detection.
        """
        stride = len(unseen) // MOST_PLACES + 1
        present = ndtr(unseen[::stride] + SHIFTS[:, None])
        fit = np.array(
            [
                stride
                * np.log1p(
                    -present * (1 - missed * (1 - chance) ** blanks)[::stride].clip(max=1 - 1e-9)
                ).sum(1)
                for chance in CHANCES
            ]
        )
        fit += np.log(ndtr(seen + SHIFTS[:, None]) + 1e-12).sum(1) - (SHIFTS / SHIFT_DOUBT) ** 2 / 2
        fit += (sightings + PRIOR[0] - 1) * np.log(CHANCES)[:, None]
        fit += (misses + PRIOR[1] - 1) * np.log1p(-CHANCES)[:, None]
        weights, shifts = softmax(fit).sum(1), softmax(fit, axis=1) @ SHIFTS
        return cls(weights, shifts - weights @ shifts)

    def missed(self, blanks: Ints) -> Floats:
        """The chance that so many visits all miss."""
        counts = np.arange(blanks.max(initial=0) + 1)
        return (self.weights @ (1 - CHANCES[:, None]) ** counts).take(blanks)

    def summary(self) -> tuple[float, float, float]:
        """The mean, and the ends of a 90% interval."""
        low, high = np.interp([0.05, 0.95], np.cumsum(self.weights), CHANCES + CHANCES[0])
        return float(self.weights @ CHANCES), float(low), float(high)
