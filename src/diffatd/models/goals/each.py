"""Seeing as many kinds as possible. One model serves, however many kinds there are.

Nothing can be learnt of a kind that was never seen. But a place that holds kinds which few others
hold would have added the most, had it come last, and places like it should too (Good, 1953).
"""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.special import gammaincinv

from diffatd.base.arrays import Floats
from diffatd.campaign.values import Value
from diffatd.campaign.words import COVERAGE
from diffatd.models.goals.models import Models
from diffatd.models.model import Forecast, Model
from diffatd.models.totals import Total

LEAST_RARITY = 0.05


def rarity_model(models: Models) -> Model:
    """Of each place's kinds, each of which counts for less the more places hold it."""
    seen = {index: models.kind.seen(results) for index, results in models.outcomes.items()}
    holders = Counter(name for names in seen.values() for name in names)
    problem = replace(models.problem, outcome=Value(), prior=None, asked=lambda number: True)
    model = Model(problem, 0, replace(models.tuning, growth=0), models.features)
    for index, told in {told.cell.index: told for told in models.told}.items():
        rarity = sum(sorted(1 / holders[name] for name in seen[index]))
        model.update(replace(told, outcome=rarity, effort=None, detection=None))
    return model


def worth(model: Model, forecast: Forecast) -> Floats:
    """How rare a place's kinds should be, times how unlike the measured places it is."""
    expected = model.fit.link.outcome(forecast.mean, forecast.sd)[0]
    return np.nan_to_num(expected, nan=1).clip(LEAST_RARITY) * forecast.deviation.astype(float) ** 2


def unseen(models: Models, more: int) -> Total:
    """The kinds that so many `more` places would add, from those that only one or two places hold
    (Chao and others, 2014). It is never more than the named kinds that are left."""
    kind, count = models.kind, len(models.outcomes)
    holders = Counter(name for results in models.outcomes.values() for name in kind.seen(results))
    most = sum(one.adds_up for one in kind.kinds.values()) - len(holders)
    if count < 2 or not more:
        return Total(*np.array([0.5, 0, 1]) * most * bool(more))
    often, rng = Counter(holders.values()), np.random.default_rng(0)
    once, twice = (gammaincinv(often[n] + 0.5, rng.random(4000)) + 1e-9 for n in (1, 2))
    hidden = (count - 1) / count * once**2 / (2 * twice)
    added = hidden * -np.expm1(more * np.log1p(-once / (count * hidden + once)))
    low, high = np.quantile(
        rng.poisson(added).clip(0, most), [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    )
    estimate = min(float(np.median(added)), most)
    return Total(estimate, min(float(low), estimate), max(float(high), estimate))
