"""The kinds of outcome, by name."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError
from diffatd.campaign.bounds import bounded, shared_side, side_of
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.values import Value
from diffatd.space.space import Space, grid_of


class Share(Outcome):
    name, about, most = "share", "shares from 0 to 1", 1
    remedy = (
        "a share between 0 and 1; give 35% as 0.35, or make the search with `outcomes` set to "
        "count or value (--outcomes count)"
    )

    def label(self, outcome: float) -> float:
        return outcome


class Detection(Share):
    """Whether a visit saw the target. A place counts once, however many did."""

    name, about = "detection", "1 if the target was seen, and 0 if not"
    remedy = "0 or 1; give 1 if any target was seen"
    can_miss = takes_effort = True

    def of_truth(self, truth: NDArray[Any], space: Space) -> Floats:
        return 1.0 * (super().of_truth(truth, space) > 0)

    def check(self, outcome: Any, place: object) -> float:
        if (value := super().check(outcome, place)) % 1 or side_of(value):
            raise InputError(f"Outcome {value:g} for {place} is not {self.remedy}.")
        return value

    def combine(self, visits: Sequence[float]) -> float:
        return max(visits)

    def settles(self, outcome: float) -> bool:
        return bool(outcome)


class Count(Outcome):
    name, about, most = "count", "counts", 1e15
    remedy = f"a count between 0 and {most:g}; give how much target it holds"
    takes_effort = True

    def at_place(self, visits: Sequence[Measurement]) -> float:
        """For one usual visit, but never more than was counted."""
        return _per(visits, max(math.fsum(told.effort or 1 for told in visits), 1))

    def estimate(self, visits: Sequence[Measurement]) -> float:
        return _per(visits, exposure(visits))

    def of_truth(self, truth: NDArray[Any], space: Space) -> Floats:
        by_place = truth.shape == space.map_shape
        return truth.astype(np.float64) if by_place else grid_of(space).sums(truth)

    def label(self, outcome: float) -> float:
        return -math.expm1(-outcome)  # The chance of any, if this is a Poisson mean.


def exposure(visits: Sequence[Measurement]) -> float:
    """How many usual visits that miss nothing would be expected to count as much."""
    return math.fsum((told.effort or 1) * (told.detection or 1) for told in visits)


def _per(visits: Sequence[Measurement], effort: float) -> float:
    if len(counts := [told.outcome for told in visits]) == effort == 1:
        return counts[0]
    return bounded(math.fsum(counts) / effort, shared_side(counts))


OUTCOMES: dict[str, Outcome] = {kind.name: kind() for kind in (Share, Count, Value, Detection)}
