"""The kinds of outcome, by name."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.scales import CountScale, Scale
from diffatd.campaign.values import Value
from diffatd.space.space import Space, grid_of

DRIFT = 1.47  # The factor by which the typical count may move before models start again.
MOST_INDIVIDUALS = 10  # In a typical count. More would make a 0 seem surer than it is.


class Share(Outcome):
    name, about, most = "share", "shares from 0 to 1", 1
    remedy = (
        "a share between 0 and 1; give 35% as 0.35, or make the search with `outcomes` set to "
        "count or value (--outcomes count)"
    )

    def scale(self, seen: Sequence[float], current: Scale | None = None) -> Scale:
        return current or Scale()

    def label(self, outcome: float) -> float:
        return outcome


class Detection(Share):
    """Whether a visit saw the target. A place counts once, however many did."""

    name, about = "detection", "1 if the target was seen, and 0 if not"
    remedy = "0 or 1; give 1 if any target was seen"
    can_miss = True

    def of_truth(self, truth: NDArray[Any], space: Space) -> Floats:
        return 1.0 * (super().of_truth(truth, space) > 0)

    def check(self, outcome: Any, place: object) -> float:
        if (value := super().check(outcome, place)) % 1:
            raise InputError(f"Outcome {value:g} for {place} is not {self.remedy}.")
        return value

    def combine(self, visits: Sequence[float]) -> float:
        return max(visits)


class Count(Outcome):
    name, about, most = "count", "counts", 1e15
    remedy = f"a count between 0 and {most:g}; give how much target it holds"

    def of_truth(self, truth: NDArray[Any], space: Space) -> Floats:
        by_place = truth.shape == space.map_shape
        return truth.astype(np.float64) if by_place else grid_of(space).sums(truth)

    def scale(self, seen: Sequence[float], current: Scale | None = None) -> Scale:
        counts = np.array(seen, float)
        background = float(counts.min()) if len(counts) > 3 else 0.0
        # A mean that neither one huge count nor many tiny ones can move far.
        roots = (counts - background) ** 0.25
        typical = float((np.square(roots).sum() / roots.sum()) ** 4) if roots.any() else 0.0
        # Whatever the unit, the least step between counts stands for one individual.
        steps = np.diff(np.unique([background, *counts]))
        unit = max(float(steps.min(initial=typical)), typical / MOST_INDIVIDUALS)
        if isinstance(current, CountScale):
            moved = abs(background - current.background) > typical / 4
            pairs = (typical, current.typical), (unit, current.unit)
            if not moved and all(new / DRIFT <= old <= new * DRIFT for new, old in pairs):
                return current
        return CountScale(background, typical, unit)

    def label(self, outcome: float) -> float:
        return -math.expm1(-outcome)  # The chance of any, if this is a Poisson mean.


OUTCOMES: dict[str, Outcome] = {kind.name: kind() for kind in (Share, Count, Value, Detection)}
