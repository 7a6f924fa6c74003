"""The worth of several outcomes, against simulation and brute force."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from diffatd import Search, Sites
from diffatd.campaign.front import undominated
from diffatd.models.goals.best import MARGIN, Objectives
from diffatd.models.goals.passing import chance_of_passing
from diffatd.policies.auto import default_models


def fitted(rng, values, **settings):
    x, names = rng.random((30, 2)), "abc"[: len(values(np.zeros((1, 2))))]
    search = Search(sites=Sites(features=x), budget=12, **settings)
    for n, row in enumerate(np.transpose(values(x))[:12]):
        search.tell(n, outcome=dict(zip(names, row, strict=True)))
    models = default_models(search._record.state(), 0)
    return models, {name: models.of(name).predict(np.arange(12, 30)) for name in names}


def drawn(models, forecasts, name, rng, count):
    """Values, from the model's own forecast of the latent ones."""
    link, own = models.of(name).fit.link, forecasts[name]
    latent = own.mean + own.sd * rng.standard_normal((count, len(own.mean)))
    return link.sign * np.interp(latent, link.knots, link.values)


def test_the_front_is_what_nothing_dominates(rng):
    points = rng.integers(6, size=(200, 3))
    beaten = [((points >= one).all(1) & (points > one).any(1)).any() for one in points]
    assert sorted(undominated(points)) == np.flatnonzero(~np.array(beaten)).tolist()


def test_the_chance_of_passing_is_that_of_the_draws(rng):
    aims = {"goal": {"a": "low", "b": (0.3, 0.8)}, "threshold": {"a": 0.5}}
    models, forecasts = fitted(rng, np.transpose, outcomes=dict.fromkeys("ab", "value"), **aims)
    a, b = (drawn(models, forecasts, name, rng, 40_000) for name in "ab")
    passed = ((a <= 0.5) & (b >= 0.3) & (b <= 0.8)).mean(0)
    assert chance_of_passing(models, forecasts) == pytest.approx(passed, abs=0.01)


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_the_gain_in_hypervolume_is_that_of_the_draws(names, rng):
    def values(x):
        return [x[:, 0], 50 * (x[:, 0] - x[:, 1] / 2), np.sin(5 * x[:, 1])][: len(names)]

    goal = dict(zip(names, ["high", "low", "high"], strict=False))
    models, forecasts = fitted(rng, values, outcomes=dict.fromkeys(names, "value"), goal=goal)
    objectives = Objectives(models)
    corner = objectives.worst - MARGIN * objectives.range
    # The volume is counted by random points that the front does not cover.
    spots = 2 * rng.random((20_000, len(names)))
    front = (objectives.passing - corner) / objectives.range
    spots = spots[~(front[:, None] >= spots).all(2).any(0)]
    draws = np.stack([drawn(models, forecasts, name, rng, 300) for name in names], -1)
    draws = (draws * objectives.signs - corner) / objectives.range
    gains = [(one[:, None] >= spots).all(2).sum(1).mean() for one in draws.swapaxes(0, 1)]
    gains = np.array(gains) * 2 ** len(names) / 20_000
    worth = objectives.worth(forecasts, 0, objectives.passing[:0], np.ones(18))
    assert worth.sum() == pytest.approx(gains.sum(), rel=0.2)
    assert spearmanr(worth, gains).statistic > 0.9
