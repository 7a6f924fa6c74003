"""A user's map of where the target is likelier, as models that never change."""

import numpy as np
from scipy.ndimage import gaussian_filter

from diffatd.base.arrays import NOWHERE, Floats, Index, Ints
from diffatd.campaign.events import Measurement
from diffatd.models.model import Forecast
from diffatd.models.problem import Problem
from diffatd.models.tuning import Tuning


class FixedLogit:
    def __init__(self, logit: Floats) -> None:
        self.logit = logit.ravel()

    def update(self, measurement: Measurement) -> Ints:
        return NOWHERE

    def predict(self, index: Index) -> Forecast:
        return Forecast(self.logit[index])


def hint_level(problem: Problem, tuning: Tuning) -> Floats | None:
    """For a process that no stack weighs against the hint. It can unlearn that, from its layer."""
    if problem.hint is None or not problem.hinted:
        return None
    return tuning.hint_on_hidden * hint_models(problem.hint, tuning)[0].logit


def hint_models(hint: Floats, tuning: Tuning) -> list[FixedLogit]:
    """log(hint / its mean), as given and blurred. NaN counts as the mean."""
    ratio, floor = (
        np.nan_to_num(hint / np.nanmean(hint), nan=1).astype(np.float32),
        tuning.hint_floor,
    )
    both = (
        ratio,
        gaussian_filter(ratio, tuning.hint_blur * (hint.ndim - 1)),
    )  # A list has no neighbours.
    return [FixedLogit(np.log((one + floor) / (1 + floor))) for one in both]
