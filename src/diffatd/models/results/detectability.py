"""Visits that can miss the target, and learning how often (MacKenzie and others, 2002)."""

import numpy as np
from scipy.special import ndtr, softmax

from diffatd.base.arrays import Floats, Ints
from diffatd.campaign.events import Measurement

CHANCES = (np.arange(40) + 0.5) / 40
SHIFTS = np.linspace(-4, 4, 41)  # Of every place's probit. Its prior is a standard normal.
PRIOR = 2.5  # Both parameters of a beta distribution.
MOST_PLACES = 1000


class Misses:
    """How likely each place's visits were to miss. An unknown detection is one of `CHANCES`."""

    def __init__(self, size: int, detection: Floats | None) -> None:
        self.detection, self.seen = detection, np.zeros(size, bool)
        self._missed = np.ones(size, np.float32)  # By the visits of known detection.
        self._sightings, self._blanks = np.zeros((2, size), np.float32)  # The effort of the others.
        self._uneven = np.zeros(len(CHANCES))  # What sightings of unusual effort say of each.
        self._weights, self._shifts = np.ones(len(CHANCES)) / len(CHANCES), 0 * CHANCES

    def add(self, told: Measurement) -> None:
        index = told.cell.index
        self.seen[index] |= bool(told.outcome)
        if told.sight is not None:
            self._missed[index] *= 1 - told.sight
        elif not told.outcome:
            self._blanks[index] += told.effort or 1
        elif told.effort:
            self._uneven += np.log1p(-((1 - CHANCES) ** told.effort))
        else:
            self._sightings[index] += 1

    def missed(self, index: Ints, more: int = 0) -> Floats:
        """The chance that a place's visits, and `more` of unknown detection, would all miss."""
        blanks = self._blanks[index] + more
        efforts = np.unique(np.append(blanks[blanks > more], more))
        table = self._weights @ (1 - CHANCES[:, None]) ** efforts
        return self._missed[index] * table[np.searchsorted(efforts, blanks)]

    def presence(self, index: Ints, chance: Floats) -> Floats:
        """From each place's `chance` of holding target, but for its own visits."""
        return np.where(self.seen[index], 1, _after_blanks(chance, self.missed(index)))

    def next_detection(self, index: Ints) -> Floats:
        """Of one more visit to each place. An unknown one seems lower after each blank."""
        if self.detection is not None:
            return self.detection.flat[index]
        return 1 - self.missed(index, 1) / (self.missed(index) + 1e-300)

    def drawn(self, index: Ints, probits: Floats, rng: np.random.Generator) -> Floats:
        """As `presence`, for (draws, places) of unseen places, with a detection for each draw."""
        which = rng.choice(len(CHANCES), (len(probits), 1), p=self._weights)
        missed = self._missed[index] * (1 - CHANCES[which]) ** self._blanks[index]
        shifts = self._shifts[which] * np.sqrt(1 + probits.var(0).mean())
        return _after_blanks(ndtr(probits + shifts), missed)

    def learn(self, index: Ints, probit: float) -> None:
        """From the visited places, as if all had this probit. The model's own would bias it low,
        as blanks that spoil a pattern which it has imagined would count as misses.

        Rare and easy to see looks like common and hard to see, until places are visited again. So
        how common the target is stays open too, as a shift of every place's probit.
        """
        seen, stride = self.seen[index], len(index) // MOST_PLACES + 1
        present, blank = ndtr(probit + SHIFTS[:, None]), index[~seen][::stride]
        caught = 1 - self._missed[blank] * (1 - CHANCES[:, None, None]) ** self._blanks[blank]
        fit = stride * np.log1p(-present * caught.clip(0, 1 - 1e-9)).sum(2)
        fit += seen.sum() * np.log(present[:, 0]) - SHIFTS**2 / 2
        fit += (self._sightings[index].sum() + PRIOR - 1) * np.log(CHANCES)[:, None]
        fit += (self._blanks[index[seen]].sum() + PRIOR - 1) * np.log1p(-CHANCES)[:, None]
        fit += self._uneven[:, None]
        self._weights, shifts = softmax(fit).sum(1), softmax(fit, axis=1) @ SHIFTS
        self._shifts = shifts - self._weights @ shifts

    def learnt(self) -> tuple[float, float, float] | None:
        """An unknown detection's mean, and the ends of a 90% interval."""
        low, high = np.interp([0.05, 0.95], np.cumsum(self._weights), CHANCES + CHANCES[0]).tolist()
        return (float(self._weights @ CHANCES), low, high) if self.detection is None else None


def _after_blanks(presence: Floats, missed: Floats) -> Floats:
    """Bayes's rule, for visits that would all have missed the target with a chance `missed`."""
    presence = presence.clip(1e-6, 1 - 1e-6)
    return presence * missed / (1 - presence + presence * missed)
