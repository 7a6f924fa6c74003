"""The default policy's scores for one target: the chance that a visit finds it.

To take the best each time is optimal (Chew, 1967).
"""

import numpy as np

from diffatd.base.arrays import NOWHERE, Floats, Ints, highest
from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem
from diffatd.models.single import SingleTarget
from diffatd.policies.state import SearchState, model_of, sizes, unclosed

STRIDE = 1024  # Places by which the list of the likeliest grows.


def chances_of_success(state: SearchState, index: Ints) -> Floats:
    target = model_of(state, SingleTarget)
    return target.chances_at(index) * target.gains[index]


class Likeliest:
    """The open places that a first visit does best at. A chance falls only where there is one."""

    def __init__(self, problem: Problem) -> None:
        self._first: Floats | None = None
        self._key, self._index = (0, 0), NOWHERE

    def update(self, measurement: Measurement) -> None:
        pass

    def of(self, state: SearchState) -> Ints:
        first, (measured, pending, closings) = (
            model_of(state, SingleTarget).first_visit,
            sizes(state),
        )
        key = min(STRIDE * ((measured + pending) // STRIDE + 2), len(first)), closings
        if first is not self._first or key != self._key:
            # Shuffled, or in a flat map they would all lie along the top.
            places = np.random.default_rng(0).permutation(np.flatnonzero(unclosed(state)))
            best = places[highest(first[places], key[0])] if len(places) > key[0] else places
            self._first, self._key, self._index = first, key, np.sort(best)
        return self._index
