"""The mixture's forecasts in the user's units, shares or counts."""

import math
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import gammaincinv

from diffatd.beliefs.mixture import Mixture
from diffatd.boed.kriging import Array
from diffatd.disk.arrays import Arrays
from diffatd.events import Measurement
from diffatd.state import SearchState

COVERAGE = 0.9
SCENE_DOUBT = 0.8  # The relative error that all cells share, set so that the interval covers.


class Outlook:
    """Counts enter the mixture as log2(1 + count) / bits, which brings them into [0, 1].

    A count too large for that doubles `bits` and starts the mixture again, which is rare.
    """

    def __init__(self, state: SearchState, particles: int) -> None:
        self.state, self.particles = state, particles
        self.mixture, self.bits = Mixture(state, particles), 1
        self._told: list[Measurement] = []

    def update(self, measurement: Measurement) -> None:
        self._told.append(measurement)
        if self.state.outcomes == "share":
            self.mixture.update(measurement)
            return
        if (needed := math.log2(1 + measurement.outcome)) > self.bits:
            self.bits = 2 ** math.ceil(math.log2(needed))
            self.mixture = Mixture(self.state, self.particles)
        for told in self._told[self.mixture.told :]:
            self.mixture.update(replace(told, outcome=math.log2(1 + told.outcome) / self.bits))

    def save(self) -> Arrays:
        return self.mixture.save() | {"bits": np.array(self.bits)}

    def load(self, arrays: Arrays) -> None:
        self.bits = int(arrays["bits"])
        self.mixture.load(arrays)

    def maps(self) -> tuple[Array, Array, Array]:
        """New arrays of the expected outcome, its standard deviation, and the discovery."""
        mean, square, discovery = self.mixture.maps()
        sd = np.sqrt(np.maximum(square - mean * mean, 0))
        if self.bits == 1:
            return mean.copy(), sd, discovery.copy()
        # Read as either nothing or one outcome of this size, a forecast converts by one factor.
        size = (square.astype(np.float64) + 1e-30) / (mean + 1e-30)
        factor = np.expm1(size * self.bits * math.log(2)) / size
        return mean * factor, sd * factor, discovery * factor


def total(expected: Array, sd: Array) -> tuple[float, float, float]:
    """The sum of `expected`, and the ends of an interval around it, from a gamma distribution.

    Cells err together, with their neighbours and across the whole scene.
    """
    mean = float(expected.sum(dtype=np.float64))
    if not mean:
        return 0.0, 0.0, 0.0
    sd = sd.astype(np.float64)
    together = (sd * gaussian_filter(sd, 1.3, mode="constant")).sum() * 2 * np.pi * 1.3**2
    shape = 1 / (together / mean**2 + SCENE_DOUBT**2)
    low, high = mean / shape * gammaincinv(shape, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
    # A gamma is never 0, but a search often has found all there is.
    return mean, float(low) if low > 0.5 else 0.0, max(float(high), mean)
