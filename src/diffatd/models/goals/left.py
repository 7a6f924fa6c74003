"""How many places are left that meet several goals, or that would join the front."""

from dataclasses import replace

import numpy as np

from diffatd.base.arrays import Floats, Mask
from diffatd.models.goals.best import Objectives
from diffatd.models.goals.models import Models
from diffatd.models.goals.passing import Forecasts, chance_of_passing
from diffatd.models.totals import DRAWS, Total, sample_of, total_of


def unfound(models: Models, forecasts: Forecasts, doubtful: Mask) -> Total:
    forecasts = {name: forecast.at(doubtful) for name, forecast in forecasts.items()}
    expected, rng = chance_of_passing(models, forecasts), np.random.default_rng(0)
    if not expected.any():
        return Total(0, 0, 0)
    taken, weights = sample_of(expected)
    drawn = {}
    for name, forecast in forecasts.items():
        some = forecast.at(taken)
        latent = models.of(name).draw(some, DRAWS, rng)
        drawn[name] = replace(some, mean=latent, deviation=0 * latent)
    chances: Floats = chance_of_passing(models, drawn)
    whole = float(expected.sum())
    if models.kind.objectives:
        mean, sd = (objectives := Objectives(models)).moments(drawn)
        chances = chances * objectives.beat_the_front(mean + sd * rng.standard_normal(mean.shape))
        whole = float((chances @ weights).mean())
    # Each model errs in its form, and their errors may go together.
    error = models.tuning.total_error * len(forecasts) ** 0.5
    sums = chances @ weights * np.exp(error * rng.standard_normal(DRAWS))
    return total_of(whole, sums, chances * (1 - chances) @ weights, 1)
