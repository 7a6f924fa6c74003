"""Thresholds and ranges on several outcomes, which a place must all meet."""

from collections.abc import Mapping

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.models.goals.models import Models
from diffatd.models.model import Forecast
from diffatd.models.results.links import between, towards

Forecasts = Mapping[str, Forecast]
"""Of each outcome that has a goal, at the same places."""


def chance_of_passing(models: Models, forecasts: Forecasts, optimism: float = 0) -> Floats:
    """The doubts are independent, so between them they share the `optimism`, in deviations."""
    chance = np.ones(next(iter(forecasts.values())).mean.shape)
    for name, aim in models.kind.aims.items():
        if aim.span:
            forecast, fit = forecasts[name], models.of(name).fit
            ends, by = fit.link.ends(aim.span), optimism / len(forecasts) ** 0.5
            own = between(ends, towards(ends, forecast.mean, by * forecast.deviation), forecast.sd)
            if fit.misses and not aim.worth(0):
                own = fit.misses.presence(forecast.index, own)
            chance *= own
    return chance
